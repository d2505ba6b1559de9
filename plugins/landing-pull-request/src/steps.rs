//! The next step for one change.

use towpath_sdk::landing::{
    CandidateState, Change, Consent, ForgeMerge, HandBack, Merge, Publication, Setback, Step, Wait,
};
use towpath_sdk::pulls::{Check, CheckState, Gesture, Review, Rules};

use crate::policy::Policy;
use crate::reviews::{Progress, Stances};
use crate::words;

/// RedSkills' label for an issue that a person merges.
const MANUAL: &str = "landing:manual";
/// And for a pull request that `review_gate` holds.
const FOR_REVIEW: &str = "ready-for-review";
/// A forge may refuse for a while after the last check has passed.
const MAX_REFUSALS: usize = 4;
const QUEUE_PATIENCE: u64 = 4;

struct Open<'a> {
    policy: &'a Policy,
    rules: &'a Rules,
    signs: bool,
    change: &'a Change,
    publication: &'a Publication,
    stances: Stances,
}

pub fn next(
    policy: &Policy,
    rules: &Rules,
    signs: bool,
    change: &Change,
    candidate: Option<CandidateState>,
) -> Step {
    match &change.publication {
        _ if change.is_merged => Step::Landed(change.issue.clone()),
        Some(publication) if publication.is_current => {
            let stances = Stances::of(&publication.pull, policy.bot.as_ref());
            Open { policy, rules, signs, change, publication, stances }.next(candidate)
        }
        _ => Step::Publish(words::pull_request(change, "passed the gates")),
    }
}

impl Open<'_> {
    fn next(&self, candidate: Option<CandidateState>) -> Step {
        let Publication { pull, conflicts, refusals, .. } = self.publication;
        if pull.head != self.change.head {
            return self.await_forge("the forge to see its last commit", 1);
        }
        let (awaited, failed) = (self.awaited_checks(), self.checks(CheckState::Failed));
        // One round can answer all the failures, so the rest are waited for.
        if !failed.is_empty() && (awaited.is_none() || pull.is_queued || self.is_overdue(1)) {
            return self.hand_back(Setback::FailedChecks(failed.into_iter().cloned().collect()));
        }
        let is_a_persons = self.has_objection() || (self.is_by_person() && !self.is_released());
        if is_a_persons && self.publication.is_handed_over {
            return Step::TakeBack(self.change.issue.clone());
        }
        if pull.is_queued {
            return self.await_forge("the merge queue", QUEUE_PATIENCE);
        }
        match pull.ejections.last() {
            _ if !conflicts.is_empty() => {
                return self.hand_back(Setback::Conflict(conflicts.clone()));
            }
            Some(last) if last.by_person => {
                return self.stuck("was taken out of the merge queue by a person");
            }
            Some(last) if pull.ejections.len() > self.policy.queue_retries => {
                return self.hand_back(Setback::Ejected(last.clone()));
            }
            _ => {}
        }
        if let Some(step) = self.ask_for_reviews() {
            return step;
        }
        let person = self.awaited_person();
        let is_held_up = awaited.is_some() || person.is_some();
        match (is_held_up && self.can_leave_it_to_the_forge(), self.publication.is_handed_over) {
            (true, false) => return self.merge(Step::AutoMerge),
            (false, true) => return Step::TakeBack(self.change.issue.clone()),
            _ => {}
        }
        match (awaited, person, refusals.last()) {
            (Some(checks), ..) => self.await_forge(&checks, 1),
            (_, Some(person), _) => self.wait(person, true),
            _ if pull.must_update && !self.rules.has_queue => self.hand_back(Setback::Behind),
            (.., Some(words)) if refusals.len() >= MAX_REFUSALS => {
                self.stuck(&format!("cannot be merged: {words}"))
            }
            _ if self.rules.has_queue => self.merge(Step::Enqueue),
            _ => match candidate {
                None => Step::Gate(Merge {
                    issue: self.change.issue.clone(),
                    message: words::title(self.change),
                }),
                Some(CandidateState::Passed) => self.merge(Step::Merge),
                Some(CandidateState::Conflict(paths)) => self.hand_back(Setback::Conflict(paths)),
                Some(CandidateState::Failed(judgements)) => {
                    self.hand_back(Setback::Failed(judgements))
                }
                Some(CandidateState::Refused(words)) => self.hand_back(Setback::Refused(words)),
            },
        }
    }

    fn ask_for_reviews(&self) -> Option<Step> {
        let label = Gesture::Label(FOR_REVIEW.into());
        if self.policy.review_gate.holds(&self.change.tiers)
            && !self.publication.gestures.iter().any(|made| made.gesture == label)
        {
            return Some(Step::Act(label));
        }
        let bot = self.policy.bot.as_ref().filter(|_| !self.is_released())?;
        match bot.progress(self.publication) {
            Progress::Unasked(request) => Some(Step::Act(request)),
            Progress::Awaited => Some(self.wait(&format!("a review by {}", bot.login), false)),
            Progress::Overdue(waited) => Some(self.stuck(&format!(
                "has waited {waited} s for a review by {}, which `afk.trust-gate.allowlist` must list",
                bot.login
            ))),
            Progress::Answered => None,
        }
    }

    /// Whether a person has said `/merge` of this commit. Its checks, and the forge's rules, still hold.
    fn is_released(&self) -> bool {
        self.change.consent == Some(Consent::Merge)
    }

    fn lacks_approval(&self) -> bool {
        let is_wanted =
            self.policy.is_after_approval || self.policy.review_gate.holds(&self.change.tiers);
        is_wanted && self.change.consent.is_none() && self.stances.peoples_approvals == 0
    }

    fn has_objection(&self) -> bool {
        !self.is_released()
            && (self.publication.pull.review == Review::ChangesRequested
                || self.stances.has_objection)
    }

    fn checks(&self, state: CheckState) -> Vec<&Check> {
        self.publication.pull.checks.iter().filter(|check| check.state == state).collect()
    }

    /// The required checks that have not reported.
    fn missing_checks(&self) -> impl Iterator<Item = &str> {
        let has_reported =
            |pattern: &str| self.publication.pull.checks.iter().any(|check| fits(pattern, check));
        self.rules
            .required_checks
            .iter()
            .map(String::as_str)
            .filter(move |pattern| !has_reported(pattern))
    }

    fn is_by_person(&self) -> bool {
        self.policy.is_by_person
            || self.change.labels.iter().any(|label| label.eq_ignore_ascii_case(MANUAL))
    }

    fn awaited_checks(&self) -> Option<String> {
        let pending = self.checks(CheckState::Pending).into_iter().map(|check| check.name.as_str());
        let names: Vec<&str> = pending.chain(self.missing_checks()).collect();
        let needs_none =
            self.policy.is_without_ci || (self.is_by_person() && !self.rules.has_checks);
        match names.as_slice() {
            [] if self.publication.pull.checks.is_empty() && !needs_none => {
                Some("a first check (with no CI, set `afk.merge.without_ci`)".into())
            }
            [] => None,
            [name] => Some(format!("the check {name}")),
            [first, rest @ ..] => Some(format!("the check {first} and {} more", rest.len())),
        }
    }

    fn awaited_person(&self) -> Option<&'static str> {
        let pull = &self.publication.pull;
        // A forge may count the approval of an earlier commit.
        let lacks_reviews = self.stances.approvals < self.rules.required_reviews;
        match pull.review {
            _ if pull.is_draft => Some("a person to mark it ready"),
            _ if self.has_objection() => Some("a reviewer who asked for changes"),
            _ if self.is_by_person() && !self.is_released() => Some("a person to merge it"),
            _ if self.stances.has_stale_approval && (lacks_reviews || self.lacks_approval()) => {
                Some("a review of its last commit")
            }
            Review::Awaited => Some("a review"),
            _ => (lacks_reviews || self.lacks_approval()).then_some("a review"),
        }
    }

    /// Whether the forge, left alone, would merge only a tree that was tested, and heed every check.
    fn can_leave_it_to_the_forge(&self) -> bool {
        let (rules, pull) = (self.rules, &self.publication.pull);
        let is_required =
            |check: &Check| rules.required_checks.iter().any(|pattern| fits(pattern, check));
        rules.has_auto_merge
            && (rules.has_queue || (rules.requires_up_to_date && !pull.must_update))
            && !self.is_by_person()
            && !pull.is_draft
            && !self.has_objection()
            && !self.lacks_approval()
            && !self.stances.has_stale_approval
            && self.publication.refusals.is_empty()
            && !pull.checks.is_empty()
            && pull
                .checks
                .iter()
                .all(|check| is_required(check) && check.state != CheckState::Failed)
            && self.missing_checks().next().is_none()
    }

    fn merge(&self, step: fn(ForgeMerge) -> Step) -> Step {
        match self.policy.method(self.rules, self.signs) {
            Ok(method) => step(ForgeMerge {
                issue: self.change.issue.clone(),
                method,
                title: words::title(self.change),
            }),
            Err(why) => self.stuck(&format!("cannot be merged: {why}")),
        }
    }

    fn is_overdue(&self, timeouts: u64) -> bool {
        self.publication.waited_seconds > self.policy.timeout_s.saturating_mul(timeouts)
    }

    fn await_forge(&self, what: &str, timeouts: u64) -> Step {
        if self.is_overdue(timeouts) {
            self.stuck(&format!("has waited {} s for {what}", self.publication.waited_seconds))
        } else {
            self.wait(what, false)
        }
    }

    fn wait(&self, what: &str, for_person: bool) -> Step {
        let reason = format!("{} waits for {what}", self.publication.pull.url);
        Step::Wait(Wait { issue: self.change.issue.clone(), reason, for_person })
    }

    fn stuck(&self, how: &str) -> Step {
        self.hand_back(Setback::Stuck(format!("{} {how}", self.publication.pull.url)))
    }

    fn hand_back(&self, setback: Setback) -> Step {
        Step::HandBack(HandBack { issue: self.change.issue.clone(), setback })
    }
}

/// A name is no path, so `*` matches `/` too. One such as `test [linux]` is its own pattern.
fn fits(pattern: &str, check: &Check) -> bool {
    let flat = |text: &str| text.replace('/', "\0");
    pattern == check.name || fast_glob::glob_match(flat(pattern), flat(&check.name))
}
