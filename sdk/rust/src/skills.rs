//! The `skills` extension point: `SKILL.md` trees, rendered with a repository's settings.

pub use crate::bindings::skills::exports::towpath::skills::skills::{
    File, Guest as Skills, Repository,
};

impl File {
    /// In Markdown, it fills in `{{trunk}}`, `{{tracker}}`, `{{landing}}`, `{{runner}}` and `{{checks}}`.
    pub fn rendered(
        path: impl Into<String>,
        contents: &[u8],
        repository: Option<&Repository>,
    ) -> Self {
        let path = path.into();
        let Some(text) = str::from_utf8(contents).ok().filter(|_| path.ends_with(".md")) else {
            return Self { path, contents: contents.to_vec() };
        };
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut pieces = text.split("{{");
        let mut rendered = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece
                .split_once("}}")
                .and_then(|(name, rest)| Some((value(name, repository)?, rest)))
            {
                Some((value, rest)) => rendered.extend([&value, rest]),
                None => rendered.extend(["{{", piece]),
            }
        }
        Self { path, contents: rendered.into_bytes() }
    }
}

fn value(name: &str, repository: Option<&Repository>) -> Option<String> {
    // A command may hold backticks and line ends of its own.
    let code = |line: &String| match line.split_whitespace().collect::<Vec<_>>().join(" ") {
        line if line.contains('`') => format!("`` {line} ``"),
        line => format!("`{line}`"),
    };
    Some(match (name, repository) {
        ("trunk", Some(own)) => own.trunk.clone(),
        ("tracker", Some(own)) => own.tracker.clone(),
        ("landing", Some(own)) => own.landing.clone(),
        ("runner", Some(own)) => own.runner.clone(),
        ("checks", Some(own)) if !own.checks.is_empty() => {
            own.checks.iter().map(code).collect::<Vec<_>>().join(", ")
        }
        ("checks", _) => "the repository's checks".into(),
        ("trunk", None) => "TRUNK".into(),
        ("tracker" | "landing" | "runner", None) => format!("the configured {name}"),
        _ => return None,
    })
}

/// Makes a type that implements [`Skills`](crate::skills::Skills) this plugin's `skills`.
#[macro_export]
macro_rules! export_skills {
    ($plugin:ty) => {
        $crate::export_guest!(skills, $plugin);
    };
}
