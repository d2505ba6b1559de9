//! Starts one read-only agent for each question, all at once.

use std::collections::{BTreeMap, HashMap};

use towpath_runtime::contract::agent::{Answer, Question};
use towpath_runtime::contract::issues::Issue;
use towpath_runtime::contract::rounds::{Outcome, Route};
use towpath_runtime::contract::workflow::Ending;
use towpath_supervisor::Launch;

use super::Consultation;
use crate::agent::{Agent, Hold, Task, Terms, find_runner, pauses_in_words};
use crate::confinement::read_only;
use crate::guard::Post;
use crate::ledger::{Ledger, REVIEW_TIER};
use crate::log::Log;
use crate::spend::{self, Cap};
use crate::tracker::untracked;
use crate::worker::Desk;
use crate::worker::attend::{Attendance, Heard};
use crate::worker::clerk::serve_during;
use crate::worker::round::route_in_words;
use crate::workspace::Workspace;
use crate::{Error, ErrorKind, Result};

/// Each start that is refused rules a runner out, so few are ever needed.
const MAX_STARTS: usize = 8;

struct Seat<'p> {
    /// Its question's.
    at: usize,
    name: String,
    agent: Agent<'p>,
    route: Route,
    launch: Launch,
}

/// The runners whose login or model was refused, with the way forward.
type Refused = HashMap<String, Error>;

impl<'a> Consultation<'a> {
    pub(super) fn ask(
        &self,
        workspace: &mut Workspace<'_>,
        questions: &[Question],
    ) -> Result<Vec<Answer>> {
        let (mut ledger, mut answers, mut refused) =
            (Ledger::open(self.project)?, BTreeMap::new(), Refused::new());
        for _ in 0..MAX_STARTS {
            let (caps, mut seats) = (self.caps(&ledger)?, Vec::new());
            for (at, question) in
                questions.iter().enumerate().filter(|(at, _)| !answers.contains_key(at))
            {
                let route = self.route(&ledger, question, &caps, &refused)?;
                seats.push(self.seat(workspace, at, question, route)?);
            }
            let heard = self.sit(workspace, &mut seats)?;
            for (Seat { at, agent, route, .. }, heard) in seats.into_iter().zip(heard) {
                let how = heard.in_words();
                let words = match heard.ending.map_err(|refusal| agent.pause_after(refusal)) {
                    Ok(Ending::Finished(
                        Outcome::Done(words) | Outcome::Silent(words) | Outcome::Blocked(words),
                    )) => Ok(words),
                    Ok(Ending::Finished(Outcome::Crashed(cause) | Outcome::ServerFault(cause))) => {
                        Err(format!("{how}: {cause}"))
                    }
                    Ok(_) => Err(how),
                    Err(Ok((pause, _))) => {
                        let pause = ledger.pause(pause, &self.terms.coordinator)?;
                        ledger.note(self.id, &pauses_in_words(&[pause]))?;
                        continue;
                    }
                    Err(Err(error)) => {
                        ledger.note(self.id, &format!("warning: {}", error.message))?;
                        refused.insert(route.runner, error);
                        continue;
                    }
                };
                answers.insert(at, Answer { runner: route.runner, words });
            }
            if answers.len() == questions.len() {
                return Ok(answers.into_values().collect());
            }
        }
        Err(Error::new(ErrorKind::Deferred, "its reviewers keep meeting usage limits"))
    }

    /// All that bind a question. It fails if any is reached.
    fn caps(&self, ledger: &Ledger) -> Result<Vec<Cap>> {
        self.terms.hold(self.project, ledger)?.map_or(Ok(()), |hold| Err(hold.defers()))?;
        let own = spend::issue_caps(self.project, ledger, self.id, self.record)?;
        if let Some(cap) = own.iter().find(|cap| cap.is_reached()) {
            return Err(Error::fault(cap.to_string()).with_hint("a requeue renews that cap"));
        }
        Ok([own.to_vec(), spend::shared_caps(self.project, ledger, self.terms.run)?].concat())
    }

    fn route(
        &self,
        ledger: &Ledger,
        question: &Question,
        caps: &[Cap],
        refused: &Refused,
    ) -> Result<Route> {
        let pauses = ledger.pauses(&self.terms.coordinator)?;
        let (mut terms, mut obstacle, mut is_paused) = (None, None, false);
        for (at, typed) in question.runners.iter().enumerate() {
            let runner = find_runner(self.project, typed)?.1;
            if pauses.iter().any(|pause| pause.runner == runner) {
                is_paused = true;
            } else if let Some(error) =
                refused.get(&runner).cloned().or_else(|| self.check_installed(&runner).err())
            {
                obstacle = Some(error);
            } else {
                let is_own = runner == self.terms.runner();
                let choice = |asked: &Option<String>, runs: &Option<String>| {
                    asked.clone().filter(|_| at == 0).or(runs.clone().filter(|_| is_own))
                };
                let (model, effort) = (
                    choice(&question.model, &self.terms.model),
                    choice(&question.effort, &self.terms.effort),
                );
                terms = Some(Terms {
                    rotation: vec![runner],
                    is_fixed: true,
                    fallback: None,
                    model,
                    effort,
                    ..self.terms.clone()
                });
                break;
            }
        }
        let terms = match (&terms, obstacle) {
            (Some(terms), _) => terms,
            // It would fail every issue's review.
            (None, Some(error)) if !is_paused => {
                return Err(Error { kind: ErrorKind::Environment, ..error });
            }
            _ => self.terms,
        };
        let issue: Issue = self
            .subject
            .issue
            .clone()
            .unwrap_or_else(|| untracked(self.id, String::new(), String::new()));
        let route = terms
            .route(self.project, (&issue, 0), false, caps, &pauses)?
            .map_err(|pauses| Hold::Paused(pauses).defers())?;
        refused.get(&route.runner).cloned().map_or(Ok(()), Err)?;
        Ok(Route {
            tier: REVIEW_TIER.into(),
            reason: format!("as for the tier {}", route.tier),
            ..route
        })
    }

    fn seat(
        &self,
        workspace: &Workspace<'_>,
        at: usize,
        question: &Question,
        route: Route,
    ) -> Result<Seat<'a>> {
        let (project, shell, name) =
            (self.project, &workspace.shell, crate::key::slug(&question.name));
        let task = Task { prompt: question.prompt.clone(), resume: None, is_read_only: true };
        let mut agent = Agent::for_round(project, &route, task)?;
        let (own, temporary) = (workspace.own_folder(), workspace.temporary_folder());
        let folder = own.join(format!("seat-{at}"));
        fs_err::create_dir_all(&folder)?;
        let mut environment = agent.environment(shell.environment(), &folder)?;
        for (variable, value) in [("RED_AFK_RUNNER", &route.runner), ("RED_AFK_SEAT", &name)] {
            environment.0.insert(variable.into(), value.into());
        }
        Desk::in_folder(temporary).show_to(&mut environment, &own)?;
        let starting = (agent.package, route.runner.as_str(), &environment);
        let launch = Launch {
            confinement: read_only(project, (&workspace.path, temporary), starting)?,
            env: environment.0,
            input: agent.prompt().into(),
            silence: Some(project.seconds("dev.afk.silence_max_s")),
            time: Some(project.seconds("dev.afk.validation.timeout_s")),
            // Looking for what one has left would find the others. All is ended together, afterwards.
            is_tidy: true,
            ..shell.launch(&agent.invocation.argv)
        };
        Ok(Seat { at, name, agent, route, launch })
    }

    fn sit(&self, workspace: &mut Workspace<'_>, seats: &mut [Seat<'_>]) -> Result<Vec<Heard>> {
        let files = seats.iter().rev().flat_map(|seat| &seat.agent.invocation.files);
        let files: BTreeMap<_, _> = files.map(|file| (&file.path, file)).collect();
        let lent = files.into_values().try_for_each(|file| workspace.lend(file));
        let (log, temporary) = (&workspace.shell.log, workspace.temporary_folder());
        let heard = lent.and_then(|()| Desk::in_folder(temporary).open()).and_then(|listener| {
            let post = Post {
                project: self.project,
                workspace: &workspace.path,
                workers_temporary: Some(temporary),
            };
            serve_during(&listener, (None, post), log, || {
                std::thread::scope(|scope| {
                    let sitting: Vec<_> = seats
                        .iter_mut()
                        .map(|seat| scope.spawn(move || self.hear(seat, log)))
                        .collect();
                    let ended = sitting.into_iter().map(|seat| {
                        seat.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                    });
                    ended.collect::<Result<Vec<_>>>()
                })
            })
        });
        workspace.end_processes();
        workspace.after_agent().and(heard)
    }

    fn hear(&self, seat: &mut Seat<'_>, log: &Log) -> Result<Heard> {
        let (ledger, heading) = (
            Ledger::open(self.project)?,
            format!("seat {}, {}", seat.name, route_in_words(&seat.route)),
        );
        ledger.note(self.id, &heading)?;
        log.heading(&heading);
        let round = (self.terms.run, &seat.route);
        let mut attendance = Attendance::begin((&ledger, self.id), log, &mut seat.agent, round)?;
        attendance.speaker = format!("{}: ", seat.name);
        let heard = attendance.attend(&seat.launch);
        if heard.as_ref().is_ok_and(|heard| heard.ending.is_ok()) {
            ledger.forgive(&seat.route.runner)?;
        }
        heard
    }
}
