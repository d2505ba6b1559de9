//! What Gitea demands of changes to a branch.

use serde::Deserialize;
use serde_json::Value;
use towpath_sdk::Result;
use towpath_sdk::pulls::{MergeMethod, Rules};
use towpath_trackers::Api;
use towpath_trackers::api::{encoded, optional};

use crate::api::has_teams;
use crate::{Gitea, forge};

const METHODS: [(MergeMethod, &str, &str); 3] = [
    (MergeMethod::Merge, "merge", "allow_merge_commits"),
    (MergeMethod::Squash, "squash", "allow_squash_merge"),
    (MergeMethod::Rebase, "rebase", "allow_rebase"),
];

/// What anyone may see of a branch's protection.
#[derive(Deserialize)]
struct Branch {
    protected: bool,
    required_approvals: u32,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
    user_can_push: bool,
    user_can_merge: bool,
    /// Only an admin is told.
    effective_branch_protection_name: String,
}

pub fn word_for(method: MergeMethod) -> &'static str {
    METHODS.iter().find(|(own, ..)| *own == method).map_or("merge", |(_, word, _)| word)
}

pub fn of(trunk: &str) -> Result<Rules> {
    let repository: Value = Gitea::repository()?.json()?;
    let branch: Branch = Gitea::get(&format!("/branches/{}", encoded(trunk)))?;
    let is_admin = repository["permissions"]["admin"] == true;
    let may_merge = branch.user_can_merge && repository["has_pull_requests"] == true;
    let allowed = METHODS.iter().filter(|(.., key)| may_merge && repository[key] == true);
    let mut rules = Rules {
        allows_push: branch.user_can_push,
        methods: allowed.map(|(method, ..)| *method).collect(),
        required_checks: branch
            .status_check_contexts
            .filter(|_| branch.enable_status_check)
            .unwrap_or_default(),
        required_reviews: branch.required_approvals,
        has_checks: branch.enable_status_check || !forge::checks(&encoded(trunk))?.is_empty(),
        // Gitea's own auto-merge is not bound to a commit, so it would merge whatever is pushed next.
        has_auto_merge: false,
        ..Rules::default()
    };
    let account = Gitea::own_login()?;
    if repository["archived"] == true {
        rules.problems.push("the repository is archived".into());
    } else if repository["permissions"]["push"] != true {
        rules
            .problems
            .push(format!("{account}, whose token this is, has no write access to the repository"));
    } else {
        rules.problems.extend(missing_scopes()?);
    }
    if !is_admin && has_teams()? {
        rules.warnings.push(format!(
            "Gitea tells only an admin who may write, so only {account} and those in `afk.trust-gate.allowlist` are trusted"
        ));
    }
    if branch.protected && is_admin {
        let name = encoded(&branch.effective_branch_protection_name);
        let protection = optional(Gitea::get::<Value>(&format!("/branch_protections/{name}")))?
            .unwrap_or_default();
        rules.requires_up_to_date = protection["block_on_outdated_branch"] == true;
        rules.requires_signatures = protection["require_signed_commits"] == true;
    }
    if rules.requires_signatures {
        let has_key = |kind: &str| {
            Ok(Gitea::send("GET", &format!("/signing-key.{kind}"), None)?.status == 200)
        };
        rules.signs_squash = has_key("gpg")? || has_key("pub")?;
        if !rules.signs_squash {
            rules.methods.clear();
            rules.warnings.push(format!(
                "{trunk} takes only signed commits, and Gitea has no key to sign a merge with"
            ));
        }
    }
    Ok(rules)
}

/// No call lists a token's scopes, but they are checked before anything else. So a write to an
/// issue and a pull request that cannot exist shows them, and changes nothing.
fn missing_scopes() -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for (path, scope) in [("/issues/0", "write:issue"), ("/pulls/0", "write:repository")] {
        if Gitea::send("PATCH", path, Some(&serde_json::json!({})))?.status == 403 {
            missing.push(format!("the token lacks the scope {scope}"));
        }
    }
    Ok(missing)
}
