//! Carries out the landing plugin's steps, and refuses any that would land a tree that did not pass.

mod candidate;
mod draft;
mod ending;
mod merge;
mod platform;
mod publish;
mod setback;
mod train;
mod waiting;

use towpath_registry::Point;
use towpath_runtime::contract::forge::MergeRoute;
use towpath_runtime::contract::issues::Summary;
use towpath_runtime::contract::landing::{
    Candidate, Change, Consent, HandBack, Made, Merge, Publication, Situation, Step, Wait,
};
use towpath_runtime::contract::lifecycle;
use towpath_runtime::contract::pulls::{Gesture, PullRequest};
use towpath_runtime::contract::workflow::{Delay, Event};

use self::candidate::Built;
pub(crate) use self::platform::Platform;
use self::waiting::Waited;
use super::Coordinator;
use crate::case::{Case, unheard};
use crate::forge::Forge;
use crate::gates::Gates;
use crate::git::MergeTurn;
use crate::key::text_hash;
use crate::ledger::{Pending, Record};
use crate::{Error, Result};

/// Each push or merge that another overtakes costs two or three steps.
const MAX_STEPS: usize = 60;

/// One go at landing an issue's gated commit.
struct Landing<'a, 'c> {
    run: &'a Coordinator<'c>,
    case: &'a mut Case<'c>,
    head: String,
    tip: String,
    /// The last tip that was seen to hold what the change builds on.
    checked_tip: String,
    /// Whether the trunk holds `head`.
    is_merged: bool,
    built: Option<Built>,
    /// The tree and the riders of the last train that passed, which a push that is overtaken need not gate again.
    passed_train: Option<(String, Vec<String>)>,
    /// Set once a train could not be gated. More workers that die would pause the project.
    goes_alone: bool,
    /// As seen just before this step.
    pull: Option<PullRequest>,
    has_published: bool,
    /// Whether the lifecycle plugins have let it merge.
    is_cleared: bool,
    /// Held from one `merge` step to the next, which then goes ahead.
    turn: Option<MergeTurn<'c>>,
    /// How many times the forge has said "not yet".
    put_off: u32,
}

/// Whether the action has its outcome.
enum Flow {
    Again,
    Done,
}

impl<'c> Coordinator<'c> {
    /// Lands the issue's gated commit, or says why it cannot land yet.
    pub(super) fn land(&self, case: &mut Case<'c>) -> Result<()> {
        let Some(head) = case.record.work.as_ref().map(|work| work.head.clone()) else {
            return case.complete(Event::Ungated);
        };
        if let (Some(number), None) =
            (case.record.published.as_ref().and_then(|own| own.pull), &self.rules)
        {
            // It may have been merged, and even reverted.
            return Err(Error::fault(format!(
                "it has pull request #{number}, and there is no forge"
            ))
            .with_hint("set `plugins.dev.forge` again, or close that pull request and requeue the issue with `--fresh`"));
        }
        case.step("waiting to land")?;
        let pass = case.record.passed.as_ref().filter(|pass| pass.head == head);
        let (has_passed, gates) = (pass.is_some(), Gates::configured(self.project)?.fingerprint());
        let is_fit = pass.is_some_and(|pass| pass.gates == gates);
        // One with a pull request lands by that.
        let offer = (is_fit && case.record.published.is_none())
            .then(|| self.change(&case.issue.summary, &case.record, None, ""));
        let spot = self.platform.join(case.id(), offer.transpose()?);
        let mut landing = Landing::new(self, case, head, String::new());
        let _turn = match landing.wait(&spot)? {
            Waited::Done => return Ok(()),
            Waited::Carried => {
                drop(spot);
                return landing.see_through();
            }
            Waited::Turn(turn) => turn,
        };
        landing.case.step("landing")?;
        landing.tip = self.trunk.tip(self.stop)?;
        let Landing { case, head, tip, .. } = &landing;
        let has_moved = case.record.work.as_ref().is_some_and(|work| work.base != *tip);
        // So it does after a crash that followed the push. Gates that changed since cannot undo that.
        landing.is_merged =
            has_passed && has_moved && self.project.repository().is_ancestor(head, tip)?;
        if landing.is_merged || is_fit {
            landing.see_through()
        } else {
            landing.case.complete(Event::Ungated)
        }
    }

    /// The change as the landing plugin sees it, before anything is built.
    pub(super) fn change(
        &self,
        issue: &Summary,
        record: &Record,
        pull: Option<&PullRequest>,
        tip: &str,
    ) -> Result<Change> {
        let head = record.work.as_ref().map(|work| work.head.clone()).unwrap_or_default();
        let mut publication = None;
        if let (Some(pull), Some(published)) = (pull, &record.published) {
            let since = record
                .pending
                .as_ref()
                .filter(|pending| !pending.for_person)
                .map(|pending| pending.since);
            let mut pull = pull.clone();
            pull.ejections.drain(
                ..published.ejections_before.unwrap_or(usize::MAX).min(pull.ejections.len()),
            );
            publication = Some(Publication {
                is_current: published.shown.as_ref() == Some(&head) && pull.head == head,
                is_handed_over: published.is_handed_over,
                refusals: published.refusals.clone(),
                gestures: published.gestures.clone(),
                waited_seconds: since.map_or(0, |since| pull.seen_at.saturating_sub(since)),
                conflicts: self.project.repository().conflicts(
                    self.project.objects(),
                    tip,
                    &head,
                )?,
                pull,
            });
        }
        Ok(Change {
            issue: issue.id.clone(),
            title: issue.title.clone(),
            labels: issue.labels.clone(),
            evidence: record.passed.as_ref().map(|pass| pass.evidence.clone()).unwrap_or_default(),
            account: record.account.clone(),
            tiers: record.tiers.clone(),
            consent: match Some(&head) {
                head if record.released.as_ref() == head => Some(Consent::Merge),
                head => (record.approved.as_ref() == head).then_some(Consent::Approved),
            },
            is_merged: false,
            head,
            publication,
        })
    }

    pub(super) fn next_step(
        &self,
        changes: Vec<Change>,
        candidate: Option<Candidate>,
    ) -> Result<Step> {
        let situation = Situation {
            trunk: self.trunk.name.clone(),
            rules: self.rules.clone(),
            signs: self.project.repository().signs(),
            changes,
            candidate,
        };
        Ok(self
            .project
            .runtime
            .landing(self.project.slot(Point::Landing)?)?
            .next_step(&situation)?)
    }
}

impl<'a, 'c> Landing<'a, 'c> {
    fn new(run: &'a Coordinator<'c>, case: &'a mut Case<'c>, head: String, tip: String) -> Self {
        Self {
            run,
            case,
            head,
            tip,
            checked_tip: String::new(),
            is_merged: false,
            built: None,
            passed_train: None,
            goes_alone: false,
            pull: None,
            has_published: false,
            is_cleared: false,
            turn: None,
            put_off: 0,
        }
    }

    fn see_through(&mut self) -> Result<()> {
        for _ in 0..MAX_STEPS {
            if let Flow::Done = self.step()? {
                return Ok(());
            }
        }
        Err(Error::fault(format!(
            "it did not land in {MAX_STEPS} steps; the trunk may move faster than the gates run"
        )))
    }

    fn step(&mut self) -> Result<Flow> {
        let (run, id) = (self.run, self.case.id().clone());
        self.pull = run.pull_of(&mut self.case.record)?;
        if let Some(pull) = &self.pull
            && run.has_ended(pull)
        {
            self.turn = None;
            return run.conclude(self.case, pull).map(|()| Flow::Done);
        }
        if let (Some(pull), Some(published)) = (&self.pull, &mut self.case.record.published) {
            published.ejections_before.get_or_insert(pull.ejections.len());
            if pull.head == self.head && published.shown.as_ref() == Some(&self.head) {
                published.since.get_or_insert(pull.seen_at);
            }
        }
        if self.is_interjected() {
            return self.done(Event::Interjected);
        }
        self.check_base()?;
        let mut change =
            run.change(&self.case.issue.summary, &self.case.record, self.pull.as_ref(), &self.tip)?;
        change.is_merged = self.is_merged;
        change
            .publication
            .iter_mut()
            .for_each(|publication| publication.is_current |= self.has_published);
        let candidate = self.built.as_ref().map(|built| built.as_candidate(&id));
        let riders = run.platform.riders_of(&id);
        let others = riders.iter().map(|rider| rider.change.clone());
        let step = run.next_step([change].into_iter().chain(others).collect(), candidate)?;
        if !matches!(step, Step::Merge(_)) {
            self.turn = None;
        }
        if matches!(step, Step::Push | Step::Merge(_) | Step::Enqueue(_) | Step::AutoMerge(_)) {
            self.ask_for_vetoes()?;
            if !self.is_still_wanted()? {
                return self.done(Event::Interjected);
            }
        }
        match step {
            Step::Gate(Merge { issue, message }) if issue == id => self.build(&message)?,
            Step::Gate(_) => return Err(self.refuse("merge another change in this one's turn")),
            Step::GateTrain(train) => self.build_train(&train, &riders)?,
            Step::Push => self.push()?,
            Step::Publish(words) => return self.publish(&words),
            Step::Act(gesture) => self.act(gesture)?,
            Step::Merge(merge) => return self.merge_now(merge),
            Step::Enqueue(merge) => return self.hand_over(merge, MergeRoute::Queue),
            Step::AutoMerge(merge) => return self.hand_over(merge, MergeRoute::Auto),
            Step::TakeBack(_) => Forge::take_back(run.project, &mut self.case.record)?,
            Step::Wait(Wait { reason, for_person, .. }) => return self.rest(reason, for_person),
            Step::HandBack(HandBack { issue, setback }) if issue == id => {
                return self.hand_back(setback);
            }
            Step::HandBack(_) => {
                return Err(self.refuse("hand back another change in this one's turn"));
            }
            Step::Landed(issue) if issue == id && self.is_merged => {
                let commit = run.pushed_commit(self.case, &self.tip).unwrap_or(self.head.clone());
                self.look_for_comments()?;
                return run.landed(self.case, commit, Vec::new()).map(|()| Flow::Done);
            }
            Step::Landed(_) => {
                return Err(self.refuse("call a change landed that the trunk does not hold"));
            }
        }
        Ok(Flow::Again)
    }

    fn check_base(&mut self) -> Result<()> {
        if !self.is_merged && self.checked_tip != self.tip {
            self.run.check_base(self.case, &self.tip)?;
            self.checked_tip.clone_from(&self.tip);
        }
        Ok(())
    }

    /// Fails if it is being stopped. False if a person has said something that the workflow must hear first.
    fn is_still_wanted(&mut self) -> Result<bool> {
        self.look_for_comments()?;
        if self.case.is_dismissed() { Err(Error::dismissed()) } else { Ok(!self.is_interjected()) }
    }

    /// Nothing is merged over what a person has said, and nobody has heard.
    fn is_interjected(&self) -> bool {
        !self.is_merged && !unheard(&self.case.issue, &self.case.record).is_empty()
    }

    fn look_for_comments(&mut self) -> Result<()> {
        if self.case.is_shared()? { self.case.refresh() } else { Ok(()) }
    }

    fn act(&mut self, gesture: Gesture) -> Result<()> {
        let Some((number, now)) = self.pull.as_ref().map(|pull| (pull.number, pull.seen_at)) else {
            return Err(self.refuse("act on a change that has no pull request"));
        };
        let published = self.published();
        let at = *published.acting_since.get_or_insert(now);
        let key = format!("landing-{}-{}", published.slates, published.gestures.len());
        self.case.check_claim()?;
        Forge::required(self.run.project)?.call(|forge| forge.act(number, &key, &gesture))?;
        self.published().acting_since = None;
        self.published().gestures.push(Made { gesture, at });
        self.case.save()
    }

    fn ask_for_vetoes(&mut self) -> Result<()> {
        let project = self.run.project;
        if std::mem::replace(&mut self.is_cleared, true)
            || !project.is_watched(lifecycle::Point::PreMerge)
        {
            return Ok(());
        }
        let (repository, head) = (project.repository(), self.head.clone());
        let base = repository.merge_base(&self.tip, &head)?.unwrap_or_else(|| self.tip.clone());
        let diff = repository
            .git(&["diff-tree", "--patch", "-M", &base, &head])
            .printed()?
            .checked()?
            .text();
        self.case.tell(lifecycle::Step::PreMerge(lifecycle::Change { base, head, diff })).map(drop)
    }

    fn rest(&mut self, reason: String, for_person: bool) -> Result<Flow> {
        let Some(pull) = &self.pull else {
            return Err(self.refuse("wait for a change that has no pull request"));
        };
        self.case.link_to(pull)?;
        let earlier =
            self.case.record.pending.take().filter(|pending| pending.for_person == for_person);
        let (since, is_told) =
            earlier.map_or((pull.seen_at, false), |pending| (pending.since, pending.is_told));
        self.case.record.pending = Some(Pending {
            reason: reason.clone(),
            for_person,
            since,
            labels: Vec::new(),
            activity: None,
            text_hash: Some(text_hash(&self.case.issue)),
            is_told,
        });
        self.done(Event::Delayed(Delay { reason, for_person }))
    }

    fn done(&mut self, event: Event) -> Result<Flow> {
        self.case.complete(event).map(|()| Flow::Done)
    }

    fn refuse(&self, what: &str) -> Error {
        let name =
            self.run.project.slot(Point::Landing).map_or("", |package| &package.manifest.name);
        Error::fault(format!("plugin `{name}` may not {what}"))
    }
}
