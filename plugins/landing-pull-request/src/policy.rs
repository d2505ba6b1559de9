//! What the user has chosen, and whether the forge will have it.

use towpath_reviews::ReviewGate;
use towpath_sdk::gate::{Finding, Severity};
use towpath_sdk::pulls::{MergeMethod, Rules};
use towpath_sdk::{Result, settings};

use crate::reviews::Bot;

pub struct Policy {
    pub is_by_person: bool,
    pub is_after_approval: bool,
    pub review_gate: ReviewGate,
    pub bot: Option<Bot>,
    method: Option<MergeMethod>,
    pub is_without_ci: bool,
    pub timeout_s: u64,
    pub queue_retries: usize,
}

impl Policy {
    pub fn configured() -> Result<Self> {
        let method = match settings::get::<String>("dev.afk.merge.method")?.as_str() {
            "merge" => Some(MergeMethod::Merge),
            "squash" => Some(MergeMethod::Squash),
            "rebase" => Some(MergeMethod::Rebase),
            _ => None,
        };
        let by: String = settings::get(crate::MERGED_BY)?;
        Ok(Self {
            is_by_person: by == "person",
            is_after_approval: by == "approval",
            review_gate: ReviewGate::configured()?,
            bot: Bot::configured()?,
            method,
            is_without_ci: settings::get("dev.afk.merge.without_ci")?,
            timeout_s: settings::get("dev.afk.merge.ci_timeout_s")?,
            queue_retries: settings::get("dev.afk.merge.queue_retries")?,
        })
    }

    /// The way to merge, or why there is none.
    pub fn method(
        &self,
        rules: &Rules,
        signs: bool,
    ) -> std::result::Result<MergeMethod, &'static str> {
        let needs_squash = rules.requires_signatures && !signs;
        let fits = |method: &&MergeMethod| self.method.is_none_or(|chosen| chosen == **method);
        match rules
            .methods
            .iter()
            .filter(fits)
            .find(|method| !needs_squash || **method == MergeMethod::Squash)
        {
            _ if needs_squash && !rules.signs_squash => Err(UNSIGNED),
            Some(method) => Ok(*method),
            None if rules.methods.is_empty() => Err(
                "the forge does not let this account merge into the trunk; set `afk.merge.by: person`",
            ),
            None if needs_squash => Err(UNSIGNED),
            None => Err("the repository does not allow the method in `afk.merge.method`"),
        }
    }

    pub fn foresee(&self, rules: &Rules, signs: bool) -> Vec<Finding> {
        let mut findings = Vec::new();
        // A person may be allowed more than we are, but cannot sign our commits.
        findings.extend(
            self.method(rules, signs)
                .err()
                .filter(|why| !self.is_by_person || *why == UNSIGNED)
                .map(Finding::error),
        );
        let mut warn = |message: String| {
            findings.push(Finding { severity: Severity::Warning, ..Finding::error(message) })
        };
        if rules.required_reviews > 0 && !self.is_by_person {
            warn(format!(
                "each pull request will wait for approval by {} other than the token's account",
                if rules.required_reviews == 1 {
                    "someone".into()
                } else {
                    format!("{} people", rules.required_reviews)
                }
            ));
        }
        if !rules.has_checks && !self.is_without_ci && !self.is_by_person {
            warn("no check is required on the trunk, and none has run on its tip. If there is no CI, nothing is merged until you set `afk.merge.without_ci: true`".into());
        }
        findings
    }
}

const UNSIGNED: &str = "the trunk takes only signed commits; set `commit.gpgsign` and `user.signingkey` in git, and towpath signs what it publishes";
