//! Holds a change that touches the files that decide what runs, and with what rights.

use glob::{MatchOptions, Pattern};
use towpath_sdk::gate::{Description, Gate, Scope, Subject, Verdict};
use towpath_sdk::repo::{Change, EntryKind};
use towpath_sdk::{Error, Result, settings};

const BUILT_IN: &[&str] = &[
    // towpath's own rules. A committed ticket would put new work in the queue.
    "/.red/config.yaml",
    "/.red/towpath.lock",
    "/.red/tickets",
    // CI
    "/.github/workflows",
    "/.github/actions",
    "/.gitea/workflows",
    "/.forgejo/workflows",
    "/.gitlab-ci.yml",
    "/.circleci",
    "/.buildkite",
    "/.woodpecker",
    "/.woodpecker.yml",
    "/.drone.yml",
    "/.travis.yml",
    "/azure-pipelines.yml",
    "/bitbucket-pipelines.yml",
    "Jenkinsfile",
    "CODEOWNERS",
    // Hooks and servers that agents run
    "**/.claude/settings*.json",
    "**/.claude/hooks",
    ".mcp.json",
    "**/.codex/config.toml",
    "**/.codex/hooks*",
    "**/.gemini/settings.json",
    "**/.gemini/hooks",
    "**/.opencode/plugin*",
    "opencode.json*",
    "**/.pi/extensions",
    "**/.pi/*.json",
    // Hooks and code that git runs or fetches
    "/.husky",
    "/.githooks",
    "/.pre-commit-config.yaml",
    "/lefthook.yml",
    "/.gitmodules",
];

/// A link with one of these names would redirect the protected paths below it.
const PARENTS: &[&str] =
    &[".red", ".github", ".gitea", ".forgejo", ".claude", ".codex", ".gemini", ".opencode", ".pi"];

/// Case is ignored, as it is by the file systems of macOS and Windows.
const MATCHING: MatchOptions = MatchOptions {
    case_sensitive: false,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

struct ProtectedPaths;

impl Gate for ProtectedPaths {
    fn describe(_base: String) -> Result<Description> {
        // A bad pattern should stop the run before an agent is paid for.
        patterns()?;
        Ok(Description { scope: Scope::Change, checks: Vec::new() })
    }

    fn judge(subject: Subject) -> Result<Verdict> {
        let patterns = patterns()?;
        let mut changes = subject.changes()?;
        changes.retain(|change| is_protected(change, &patterns));
        if changes.is_empty() {
            return Ok(Verdict::Pass("no protected path changed".into()));
        }
        let paths: Vec<String> = changes.into_iter().map(|change| change.path).collect();
        Ok(Verdict::Hold(format!("it changes {}", paths.join(", "))))
    }
}

towpath_sdk::export_gate!(ProtectedPaths);

fn patterns() -> Result<Vec<Pattern>> {
    let configured: Vec<String> = settings::get("dev.afk.protected_paths")?;
    BUILT_IN.iter().copied().chain(configured.iter().map(String::as_str)).map(compile).collect()
}

/// As in `.gitignore`, a pattern with no `/` but a final one matches at any depth.
fn compile(written: &str) -> Result<Pattern> {
    let invalid = |why: &str| {
        Error::invalid(format!("`afk.protected_paths` has the pattern `{written}`: {why}"))
    };
    let pattern = written.trim().trim_end_matches('/');
    if pattern.starts_with('!') || pattern.contains(['\\', '{']) {
        return Err(invalid("`!`, `\\` and `{a,b}` are not supported"));
    }
    let depth = if pattern.contains('/') { "" } else { "**/" };
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    Pattern::new(&format!("{depth}{pattern}")).map_err(|error| invalid(error.msg))
}

fn is_protected(change: &Change, patterns: &[Pattern]) -> bool {
    let path = change.path.as_str();
    let name = path.rsplit('/').next().unwrap_or(path);
    let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    let matches = |path: &str| patterns.iter().any(|pattern| pattern.matches_with(path, MATCHING));
    // Nothing here can tell whether others will be able to fetch a submodule's new commit.
    change.entry == EntryKind::Submodule
        || PARENTS.iter().any(|parent| parent.eq_ignore_ascii_case(name))
        || folders.chain([path]).any(matches)
}

#[cfg(test)]
mod tests {
    use towpath_sdk::repo::ChangeKind;

    use super::*;

    fn protects(patterns: &[&str], path: &str) -> bool {
        let patterns: Vec<Pattern> =
            patterns.iter().map(|pattern| compile(pattern).unwrap()).collect();
        let change = Change { path: path.into(), kind: ChangeKind::Added, entry: EntryKind::File };
        is_protected(&change, &patterns)
    }

    #[test]
    fn built_in_patterns_cover_rules_and_leave_ordinary_files() {
        for path in [
            ".red/config.yaml",
            ".GitHub/workflows/a/ci.yml",
            "web/.claude/settings.local.json",
            ".red",
        ] {
            assert!(protects(BUILT_IN, path), "{path}");
        }
        for path in ["src/config.yaml", ".github/ISSUE_TEMPLATE/bug.md", "docs/.husky", "CLAUDE.md"]
        {
            assert!(!protects(BUILT_IN, path), "{path}");
        }
    }

    #[test]
    fn configured_patterns_read_as_in_gitignore() {
        for pattern in ["db/", "db", "/db", "./db", "db/**", "db/*", "*.sql", "db/**/*.sql"] {
            assert!(protects(&[pattern], "db/migrations/1.sql"), "{pattern}");
        }
        assert!(!protects(&["/migrations", "db/*.sql"], "db/migrations/1.sql"));
        assert!(compile("a/[").is_err() && compile("!a").is_err());
    }
}
