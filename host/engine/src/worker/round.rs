//! One round of an issue: its caps, its route, and what follows when an agent is refused.

use std::time::{Duration, Instant};

use towpath_runtime::contract::context;
use towpath_runtime::contract::lifecycle::{RoundEnding, Step};
use towpath_runtime::contract::rounds::{Assignment, Outcome, Purpose, Route};
use towpath_runtime::contract::runner::Refusal;
use towpath_runtime::contract::verdicts::Verdict;
use towpath_runtime::contract::workflow::{self, Ending, RoundReport};
use towpath_supervisor::Launch;

use super::attend::{Attendance, Heard};
use super::{Desk, Worker, prompt};
use crate::agent::{Agent, Hold, Task, pauses_in_words};
use crate::confinement::{confinement, read_only};
use crate::gates::Gates;
use crate::guard::Post;
use crate::ledger::{Session, Steer};
use crate::spend::{self, Cap};
use crate::worker::clerk::serve_during;
use crate::workspace::check_room;
use crate::{Error, Result};

const MAX_ACCOUNT_CHARS: usize = 8000;

impl Worker<'_> {
    pub(super) fn round(&mut self, assignment: Assignment) -> Result<workflow::Event> {
        let project = self.case.project;
        self.case.refresh()?;
        if self.case.issue.summary.withheld.is_some() {
            return Ok(workflow::Event::Withheld);
        }
        if self.case.record.by_hand {
            return Err(Error::fault("a person has taken it up, so no agent may start"));
        }
        let record = &mut self.case.record;
        (record.checked, record.wants_draft, record.is_reported) = (None, false, false);
        record.guidance.clone_from(&assignment.guidance);
        let mut is_steered = false;
        let ending = loop {
            match self.try_round(&assignment, is_steered)? {
                // It must not be called done before it has heard what a person said meanwhile.
                Some(Ending::Finished(Outcome::Done(_)))
                    if self.case.ledger.has_unheard(self.case.id())? =>
                {
                    self.case.note("it has yet to hear a steer, so it is not done")?;
                    is_steered = true;
                }
                Some(ending) => break ending,
                None => {}
            }
        };
        self.case.record.is_reported = assignment.purpose == Purpose::Report
            && matches!(ending, Ending::Finished(Outcome::Done(_)));
        let (modified, untracked) = self.workspace.uncommitted()?;
        if let Some(first) = modified.iter().chain(&untracked).next() {
            let more = modified.len() + untracked.len() - 1;
            self.case.note(format!(
                "not committed: {first}{}",
                if more > 0 { format!(" and {more} more") } else { String::new() }
            ))?;
        }
        let (objects, work) = (project.objects(), &self.workspace.work);
        let base = self.workspace.fork_point(&self.tip)?.unwrap_or_else(|| work.base.clone());
        Ok(workflow::Event::RoundEnded(RoundReport {
            ending,
            has_changes: objects.tree(&work.head)? != objects.tree(&base)?,
            modified,
            untracked,
        }))
    }

    /// Returns nothing if the agent did no round, and another start may: with another runner, or a new conversation.
    fn try_round(&mut self, assignment: &Assignment, is_steered: bool) -> Result<Option<Ending>> {
        let (project, record) = (self.case.project, &self.case.record);
        let time_limit = project.seconds("dev.afk.issue_wall_clock_max_s");
        let time_left = time_limit.saturating_sub(Duration::from_millis(record.worked_ms));
        let before = self.issue_caps()?;
        if record.rounds >= project.get("dev.afk.max_iterations") {
            return Ok(Some(Ending::OutOfRounds(record.rounds)));
        } else if let Some(cap) = before.iter().find(|cap| cap.is_reached()) {
            return Ok(Some(Ending::OverBudget(cap.to_string())));
        } else if time_left.is_zero() {
            return Ok(Some(Ending::OutOfTime(time_limit.as_secs())));
        }
        self.route(assignment)?;
        check_room(project)?;
        // If the change itself broke set-up, the agent is the one to mend it.
        self.prepare_for_agent()?;
        // Set-up can be slow, and other workers go on spending meanwhile.
        let route = self.route(assignment)?;
        let ended = self.run_agent(assignment, is_steered, &route, time_left);
        for (cap, before) in self.issue_caps()?.iter().zip(before) {
            if cap.needs_warning() && !before.needs_warning() {
                self.case.note(format!("warning: {cap}"))?;
            }
        }
        ended
    }

    pub(super) fn issue_caps(&self) -> Result<[Cap; 2]> {
        spend::issue_caps(self.case.project, &self.case.ledger, self.case.id(), &self.case.record)
    }

    /// Fails if no round may start now.
    fn route(&mut self, assignment: &Assignment) -> Result<Route> {
        let (project, ledger, terms) = (self.case.project, &self.case.ledger, &self.terms);
        terms.hold(project, ledger)?.map_or(Ok(()), |hold| Err(hold.defers()))?;
        let caps =
            [self.issue_caps()?.to_vec(), spend::shared_caps(project, ledger, terms.run)?].concat();
        let pauses = ledger.pauses(&terms.coordinator)?;
        let route = terms
            .route(project, (&self.case.issue, self.turn), assignment.escalate, &caps, &pauses)?
            .map_err(|pauses| Hold::Paused(pauses).defers())?;
        self.workspace.shell.set_runner(&route.runner);
        self.case.record.runner = Some(route.runner.clone());
        Ok(route)
    }

    fn run_agent(
        &mut self,
        assignment: &Assignment,
        is_steered: bool,
        route: &Route,
        time_left: Duration,
    ) -> Result<Option<Ending>> {
        let (project, shell) = (self.case.project, self.workspace.shell.clone());
        self.tell(Step::PreRound(route.clone()))?;
        let name = format!(
            "round {}: {}",
            self.case.record.rounds + 1,
            if is_steered { "heeding a steer" } else { purpose_in_words(&assignment.purpose) }
        );
        let follows_up =
            is_steered || !matches!(assignment.purpose, Purpose::Implement | Purpose::Report);
        let steers = self.case.ledger.steers(self.case.id())?;
        let prompt = self.prompt(assignment.clone(), &steers)?;
        // A round that is cut short leaves a conversation whose totals nobody knows.
        let session = self.case.record.session.take();
        let resume = session.filter(|session| follows_up && session.runner == route.runner);
        let is_read_only = assignment.purpose == Purpose::Report;
        let task = Task { prompt, resume: resume.map(|session| session.text), is_read_only };
        let mut agent = Agent::for_round(project, route, task)?;
        let mut environment =
            agent.environment(shell.environment(), &self.workspace.own_folder())?;
        let temporary = self.workspace.temporary_folder().to_owned();
        let desk = Desk::in_folder(&temporary);
        desk.show_to(&mut environment, &self.workspace.own_folder())?;
        let listener = desk.open()?;
        let starting = (agent.package, route.runner.as_str(), &environment);
        let confinement = if is_read_only {
            read_only(project, (&self.workspace.path, &temporary), starting)?
        } else {
            confinement(
                project,
                vec![self.workspace.path.clone(), temporary.clone()],
                Some(starting),
            )?
        };
        let launch = Launch {
            confinement,
            env: environment.0,
            input: agent.prompt().into(),
            silence: Some(project.seconds("dev.afk.silence_max_s")),
            time: Some(time_left),
            ..shell.launch(&agent.invocation.argv)
        };
        self.case.step(&name)?;
        let heading = format!("{name}, {}", route_in_words(route));
        self.case.note(&heading)?;
        shell.log.heading(&heading);
        for file in &agent.invocation.files {
            self.workspace.lend(file)?;
        }
        let issue = (&self.case.ledger, self.case.id().as_str());
        let attendance = Attendance::begin(issue, &shell.log, &mut agent, (self.terms.run, route))?;
        let number = attendance.number;

        let (started, head) = (Instant::now(), self.workspace.work.head.clone());
        let post =
            Post { project, workspace: &self.workspace.path, workers_temporary: Some(&temporary) };
        let heard = serve_during(&listener, (Some(&self.case), post), &shell.log, || {
            attendance.attend(&launch)
        });
        self.case.record.worked_ms +=
            u64::try_from(started.elapsed().as_millis()).unwrap_or_default();
        let words = Heard::or_failure_in_words(&heard);
        shell.log.heading(&words);
        // However the round ended, what it made is saved.
        self.workspace.after_agent()?;
        self.save_work()?;
        self.case.ledger.record_commits(number, &head, &self.workspace.work.head)?;
        self.case.save()?;
        let Heard { ending, session, did_anything } = heard?;
        if !matches!(ending, Ok(Ending::Finished(Outcome::Done(_))) | Err(_)) {
            self.workspace.rule_out_full_disk()?;
        }
        let ending = match ending {
            Ok(Ending::Finished(Outcome::Crashed(_)))
                if agent.request.resume.is_some() && !did_anything =>
            {
                return self
                    .case
                    .note("its conversation cannot be resumed, so a new one starts")
                    .map(|()| None);
            }
            Ok(ending) => ending,
            Err(refusal) => return self.refused(&agent, refusal).map(|()| None),
        };
        self.case.ledger.forgive(&route.runner)?;
        self.case.ledger.hear(&steers)?;
        self.case.record.rounds += 1;
        if !self.case.record.tiers.contains(&route.tier) {
            self.case.record.tiers.push(route.tier.clone());
        }
        if let Ending::Finished(Outcome::Done(account)) = &ending {
            self.case.record.session =
                session.map(|text| Session { runner: route.runner.clone(), text });
            // The first account is of the whole change. Later ones are of corrections.
            if !follows_up || self.case.record.account.is_empty() {
                self.case.record.account = account.chars().take(MAX_ACCOUNT_CHARS).collect();
            }
        }
        self.case.note(&words)?;
        self.tell(Step::PostRound(match &ending {
            Ending::Finished(outcome) => RoundEnding::Finished(outcome.clone()),
            _ => RoundEnding::Ended(words),
        }))?;
        Ok(Some(ending))
    }

    /// Pauses the runner at a usage limit. Any other refusal stops the run.
    fn refused(&mut self, agent: &Agent<'_>, refusal: Refusal) -> Result<()> {
        let (pause, words) = match agent.pause_after(refusal) {
            Ok(paused) => paused,
            Err(error) => {
                return self
                    .tell(Step::PostRound(RoundEnding::Refused(error.message.clone())))
                    .and(Err(error));
            }
        };
        let pause = self.case.ledger.pause(pause, &self.terms.coordinator)?;
        self.case.note(format!("{}; no attempt is charged", pauses_in_words(&[pause])))?;
        self.tell(Step::PostRound(RoundEnding::Limited(words)))
    }

    fn prompt(&mut self, assignment: Assignment, steers: &[Steer]) -> Result<String> {
        let (modified, untracked) = self.workspace.uncommitted()?;
        let (project, work) = (self.case.project, &self.workspace.work);
        let round = context::Round {
            issue: self.case.issue.clone(),
            assignment,
            branch: self.workspace.branch().to_owned(),
            base: work.base.clone(),
            head: work.head.clone(),
            uncommitted: [modified, untracked].concat(),
            checks: Gates::configured(project)?.checks_for_issue(&work.base, &self.tip)?,
        };
        prompt::compose(project, &round, steers)
    }
}

fn purpose_in_words(purpose: &Purpose) -> &'static str {
    match purpose {
        Purpose::Implement => "implementing",
        Purpose::Correct(found)
            if found.iter().all(|own| matches!(own.verdict, Verdict::Advise(_))) =>
        {
            "mending small findings"
        }
        Purpose::Correct(_) => "correcting",
        Purpose::Resolve(_) => "resolving conflicts",
        Purpose::Commit(_) => "committing what was left",
        Purpose::Address => "addressing a review",
        Purpose::Report => "reporting",
    }
}

pub(super) fn route_in_words(Route { tier, runner, model, effort, reason }: &Route) -> String {
    let who: Vec<&str> = [Some(runner), model.as_ref(), effort.as_ref()]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();
    format!("with {} ({tier}: {reason})", who.join(" "))
}
