//! Which rules apply to a command, and which it breaks first.

mod data;
mod pattern;
mod removal;
mod repository;
mod user;
mod work;

use towpath_sdk::guard::{Call, Denial};
use towpath_sdk::{Error, Result, settings};

use self::user::Rule;
use towpath_commands::git::Git;
use towpath_commands::place::{is_beneath, real, within};
use towpath_commands::shell::{Chain, Command, Link};

/// What is wrong with a command, and the safe way.
type Breach = (String, &'static str);
type Check = fn(&Case<'_>) -> Option<Breach>;

const ALWAYS: [(&str, Check); 5] = [
    ("worktree-place", repository::worktree_place),
    ("branch-switch", repository::branch_switch),
    ("forge-leak", repository::forge_leak),
    ("scratch-root", repository::scratch_root),
    ("scratch-removal", removal::scratch_removal),
];
const PROTECTING_WORK: [(&str, Check); 7] = [
    ("forced-push", work::forced_push),
    ("hard-reset", work::hard_reset),
    ("forced-clean", work::forced_clean),
    ("discarding-checkout", work::discarding_checkout),
    ("dropped-stash", work::dropped_stash),
    ("forced-branch-deletion", work::forced_branch_deletion),
    ("recursive-removal", removal::recursive_removal),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Main,
    Worktree,
}

impl Scope {
    pub fn name(self) -> &'static str {
        match self {
            Self::Main => "main",
            Self::Worktree => "worktree",
        }
    }
}

pub struct Rules<'a> {
    call: &'a Call,
    /// `.red/tmp` of the primary checkout.
    scratch: String,
    built_in: Vec<(&'static str, Check)>,
    own: Vec<Rule>,
    removable: Vec<String>,
    locks_branch: bool,
}

/// One command before a built-in rule.
struct Case<'a> {
    rules: &'a Rules<'a>,
    command: &'a Command,
    git: Option<Git<'a>>,
    earlier: &'a [Command],
}

impl<'a> Rules<'a> {
    pub fn configured(call: &'a Call) -> Result<Self> {
        let list = |key: &str| settings::get::<Vec<String>>(&format!("dev.command_guard.{key}"));
        let (off, all) = (list("off")?, [&ALWAYS[..], &PROTECTING_WORK].concat());
        let names: Vec<&str> = all.iter().map(|(name, _)| *name).collect();
        if let Some(name) =
            off.iter().find(|name| !names.iter().any(|own| own.eq_ignore_ascii_case(name)))
        {
            return Err(Error::invalid(format!(
                "`command_guard.off` lists `{name}`, which is no built-in rule"
            ))
            .with_hint(format!("they are {}", names.join(", "))));
        }
        let protects = call.in_worker || settings::get("dev.command_guard.protect_work")?;
        let mut built_in = if protects { all } else { ALWAYS.to_vec() };
        built_in.retain(|(name, _)| !off.iter().any(|own| own.eq_ignore_ascii_case(name)));
        let mut own = Vec::new();
        for (key, scope) in [
            ("global", None),
            ("deny", None),
            ("main", Some(Scope::Main)),
            ("worktree", Some(Scope::Worktree)),
        ] {
            own.extend(list(key)?.iter().map(|text| Rule::new(key, scope, text)));
        }
        let folder = |text: String| match (text.trim().strip_prefix("~/"), &call.home) {
            (Some(rest), Some(home)) => Ok(real(home, rest)),
            _ if text.trim().starts_with('/') => Ok(real("/", text.trim())),
            _ => Err(Error::invalid(format!(
                "`{text}` in `command_guard.removable` does not start with `/` or `~/`"
            ))),
        };
        Ok(Self {
            call,
            scratch: real(&call.checkout, ".red/tmp"),
            built_in,
            own,
            removable: list("removable")?.into_iter().map(folder).collect::<Result<_>>()?,
            locks_branch: settings::get("dev.lock.primary-branch")?,
        })
    }

    pub fn scope(&self, command: &Command) -> Scope {
        let folder = Git::of(command).map_or_else(|| command.folder.clone(), |git| git.folder);
        let scope = self.scope_of(&real(&folder, ".")).or_else(|| self.scope_of(&self.call.folder));
        scope.unwrap_or(Scope::Main)
    }

    fn scope_of(&self, folder: &str) -> Option<Scope> {
        if is_beneath(folder, &self.scratch) || is_beneath(folder, &self.call.workspaces) {
            Some(Scope::Worktree)
        } else {
            within(folder, &self.call.checkout).map(|_| Scope::Main)
        }
    }

    /// `earlier` are those that the line runs before it.
    pub fn on_command(&self, command: &Command, earlier: &[Command]) -> Option<Denial> {
        let case = Case { rules: self, command, git: Git::of(command), earlier };
        let asks_for_help = case.git.as_ref().is_some_and(|git| git.options().has("-h --help"));
        let built_in = self.built_in.iter().filter(|_| !asks_for_help).find_map(|(name, check)| {
            let (reason, instead) = check(&case)?;
            Some(Denial { rule: (*name).into(), reason, instead: instead.into() })
        });
        if built_in.is_some() || self.own.is_empty() {
            return built_in;
        }
        let spellings = data::spellings(command);
        self.own_in(self.scope(command)).find_map(|rule| rule.judge(&spellings))
    }

    /// The chain's first command, its text, and the rule that it breaks, if it breaks one.
    pub fn on_chain<'b>(
        &self,
        chain: &Chain,
        commands: &'b [Command],
    ) -> Option<(&'b Command, String, Denial)> {
        let first = chain.links.iter().find_map(|link| match link {
            Link::Command(at) => commands.get(*at),
            Link::Operator(_) => None,
        })?;
        let rules: Vec<&Rule> =
            self.own_in(self.scope(first)).filter(|rule| rule.spans(chain)).collect();
        let spellings =
            if rules.is_empty() { return None } else { data::chain_spellings(chain, commands) };
        let denial = rules.iter().find_map(|rule| rule.judge(&spellings))?;
        Some((first, spellings.into_iter().next()?.whole, denial))
    }

    fn own_in(&self, scope: Scope) -> impl Iterator<Item = &Rule> {
        self.own.iter().filter(move |rule| rule.scope.is_none_or(|own| own == scope))
    }
}

impl Case<'_> {
    fn git(&self, verb: &str) -> Option<&Git<'_>> {
        self.git.as_ref().filter(|git| git.verb == verb)
    }
}

fn breach(holds: bool, reason: &str, instead: &'static str) -> Option<Breach> {
    holds.then(|| (reason.to_owned(), instead))
}
