//! Tells a refusal of ours from any other "permission denied", and says how to lift it.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input};
use towpath_supervisor::Confinement;

/// How programs report a refusal of any path, of a socket that is covered, and of SSH.
const DENIED: [&str; 4] =
    ["ermission denied", "Operation not permitted", "Read-only file system", "EACCES"];
const DEAF: [&str; 3] = ["onnection refused", "ECONNREFUSED", "Cannot connect to"];
const KEYLESS: [&str; 2] = ["(publickey", "Host key verification failed"];
static COMPLAINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::new([&DENIED[..], &DEAF, &KEYLESS].concat()).expect("these are few and short")
});
/// How far from a complaint its path is sought.
const NEAR_BYTES: usize = 300;
const MAX_COMPLAINTS: usize = 20;

/// Finds refusals in output as it comes. It takes whole lines, as a program may write a path and its complaint apart.
#[derive(Default)]
pub(crate) struct RefusalWatch {
    /// The end of what came before.
    recent: Vec<u8>,
}

impl RefusalWatch {
    pub fn read(&mut self, line: &[u8], confinement: &Confinement) -> Option<String> {
        let start = self.recent.len();
        self.recent.extend(line);
        self.recent.push(b'\n');
        let words = refusal_from(start, &self.recent, confinement);
        self.recent.drain(..self.recent.len().saturating_sub(NEAR_BYTES));
        words
    }
}

/// Words for the first complaint in `output` that is about a path which `confinement` refuses.
pub(crate) fn refusal_in(output: &[u8], confinement: &Confinement) -> Option<String> {
    refusal_from(0, output, confinement)
}

fn refusal_from(start: usize, output: &[u8], confinement: &Confinement) -> Option<String> {
    COMPLAINTS.find_iter(Input::new(output).range(start..)).take(MAX_COMPLAINTS).find_map(|found| {
        let phrase = str::from_utf8(&output[found.range()]).ok()?;
        if KEYLESS.contains(&phrase) {
            let has_none = confinement.hidden.iter().any(|path| path.ends_with(".ssh"));
            return has_none.then(|| "confinement hides your SSH keys; to allow them, list `~/.ssh` in `afk.readable`".into());
        }
        let before = String::from_utf8_lossy(&output[found.start().saturating_sub(NEAR_BYTES)..found.start()]);
        let after = String::from_utf8_lossy(&output[found.end()..output.len().min(found.end() + NEAR_BYTES)]);
        // An agent's lines are JSON, in which a line ends with `\n`.
        let [before, after] = [before, after].map(|text| text.replace("\\n", "\n"));
        let line = [before.rsplit('\n').next()?, after.split('\n').next()?];
        // Some say where on one line, and why on the next few.
        let near = paths(line[0]).rev().take(1).chain(paths(line[1]).take(1));
        let path = near.chain(paths(&before).rev().take(1)).find(|path| {
            (DENIED.contains(&phrase) || is_socket(path)) && is_refused(path, confinement)
        })?;
        let shown = path.display();
        Some(if confinement.protected.iter().any(|own| path.starts_with(own)) {
            format!("confinement keeps {shown} from agents and gates, as it is your checkout's or towpath's own")
        } else if confinement.hides(path) && !is_socket(path) {
            format!("confinement hides {shown}; to allow it, list it in `afk.readable`")
        } else {
            let needs_itself = path.parent().is_some_and(|folder| confinement.splits(folder));
            let place = if needs_itself { "it" } else { "it or its folder" };
            format!("confinement refused {shown}; to allow it, list {place} in `afk.writable`")
        })
    })
}

fn paths(text: &str) -> impl DoubleEndedIterator<Item = &Path> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`‘’:,()[]\\".contains(c));
    words
        // As in `unix:///run/a.sock`.
        .map(|word| {
            word.strip_prefix("//")
                .filter(|rest| rest.starts_with('/'))
                .unwrap_or(word)
                .trim_end_matches('.')
        })
        .filter(|word| word.len() > 1 && word.starts_with('/') && !word.starts_with("//"))
        .map(Path::new)
}

fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.file_type().is_socket())
}

/// A shell puts its own path before each complaint.
fn is_refused(path: &Path, confinement: &Confinement) -> bool {
    let is_program = path.parent().is_some_and(|folder| folder.ends_with("bin")) && path.is_file();
    !is_program && !confinement.allows_writing(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_complaint_about_a_refused_path_is_ours() {
        let own = tempfile::tempdir().unwrap();
        let own = own.path().canonicalize().unwrap();
        let confinement = Confinement {
            own: vec![own.clone()],
            hidden: vec!["/keys".into(), "/home/.ssh".into()],
            ..Default::default()
        };
        let words = |output: &str| refusal_in(output.as_bytes(), &confinement).unwrap_or_default();
        for output in [
            "/bin/sh: 1: cannot create /srv/a: Permission denied",
            "PermissionError: [Errno 13] Permission denied: '/srv/a'",
            r#"{"text":"ok /x\nError: EACCES: permission denied, mkdir '/srv/a'\n"}"#,
            "error: failed to create directory `/srv/a`\n\nCaused by:\n  Permission denied (os error 13)",
        ] {
            assert!(words(output).starts_with("confinement refused /srv/a;"), "{output}");
            let mut watch = RefusalWatch::default();
            let lines = output.lines().chain(["and so on"]);
            let found: Vec<_> =
                lines.filter_map(|line| watch.read(line.as_bytes(), &confinement)).collect();
            assert_eq!(found, [words(output)]);
        }
        let socket = tempfile::tempdir().unwrap();
        let socket = socket.path().join("a.sock");
        let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
        assert!(
            words(&format!("Cannot connect to it at unix://{}. Is it running?", socket.display()))
                .contains("a.sock; to allow")
        );
        assert_eq!(words("curl /srv/a: Connection refused"), "");
        assert!(words("git@host: Permission denied (publickey).").contains("SSH keys"));
        assert!(words("cat: /keys/id: Permission denied").contains("`afk.readable`"));
        assert_eq!(words(&format!("sh: {}/test.sh: Permission denied", own.display())), "");
        assert_eq!(words("/bin/sh: 1: ./test.sh: Permission denied"), "");
    }
}
