//! The extension points as typed calls. `wit/` documents each function.
#![allow(missing_docs)]

use towpath_registry::{Package, Point};
use wasmtime::component::InstancePre;

use crate::contract::issues::{Amendment, Issue};
use crate::contract::verdicts::Verdict;
use crate::contract::{context, gate, landing, rounds, runner, setup, tracker, workflow};
use crate::instance::{Instance, State};
use crate::{Fault, PluginError, Runtime, variable_matches};

type Result<T> = std::result::Result<T, PluginError>;

macro_rules! extension_points {
    ($($name:ident => $module:ident),*) => {
        $(
            pub type $name = Instance<$module::Guest>;

            impl Runtime {
                pub fn $module(&self, package: &Package) -> Result<$name> {
                    Instance::new(self, package, |linked, store, instance| {
                        $module::GuestIndices::new(linked)?.load(store, instance)
                    })
                }
            }
        )*

        /// Checks that a component has every function of a point.
        pub(crate) fn check(point: Point, linked: &InstancePre<State>, package: &Package) -> Result<()> {
            let found = match point {
                $(Point::$name => $module::GuestIndices::new(linked).map(drop),)*
            };
            found.map_err(|error| PluginError::new(package, Fault::mismatch(&error)))
        }
    };
}

extension_points!(
    Tracker => tracker,
    Runner => runner,
    Gate => gate,
    Landing => landing,
    Workflow => workflow,
    Context => context,
    Setup => setup
);

impl Tracker {
    pub fn list(&mut self, include_closed: bool, cursor: Option<&str>) -> Result<tracker::Page> {
        self.try_call(|guest, store| guest.call_list_issues(store, include_closed, cursor))
    }

    pub fn read(&mut self, id: &String) -> Result<Issue> {
        self.try_call(|guest, store| guest.call_read(store, id))
    }

    pub fn create(&mut self, draft: &tracker::Draft) -> Result<String> {
        self.try_call(|guest, store| guest.call_create(store, draft))
    }

    pub fn claim(&mut self, id: &String, token: &str) -> Result<bool> {
        self.try_call(|guest, store| guest.call_claim(store, id, token))
    }

    pub fn renew(&mut self, id: &String, token: &str) -> Result<bool> {
        self.try_call(|guest, store| guest.call_renew(store, id, token))
    }

    pub fn release(&mut self, id: &String, token: Option<&str>) -> Result<()> {
        self.try_call(|guest, store| guest.call_release(store, id, token))
    }

    pub fn amend(&mut self, id: &String, key: &str, amendment: &Amendment) -> Result<()> {
        self.try_call(|guest, store| guest.call_amend(store, id, key, amendment))
    }

    pub fn close(&mut self, id: &String) -> Result<()> {
        self.try_call(|guest, store| guest.call_close(store, id))
    }
}

impl Runner {
    /// Returns only an invocation that the runner's `launch` permission covers.
    pub fn start(&mut self, request: &runner::Request) -> Result<runner::Invocation> {
        let invocation = self.try_call(|guest, store| guest.call_start(store, request))?;
        let (state, argv) = (self.state(), &invocation.argv);
        let launch = &state.package.permissions.launch;
        let is_allowed = argv.first().is_some_and(|program| {
            launch.programs.contains(program)
                || launch.commands.iter().any(|path| state.configured_lines(path) == *argv)
        });
        if !is_allowed {
            return Err(self.reported(state.deny(format_args!("start `{}`", argv.join(" ")))));
        }
        for runner::Variable { name, .. } in &invocation.env {
            if !launch.env.iter().any(|pattern| variable_matches(pattern, name)) {
                return Err(self.reported(state.deny(format_args!("set `{name}`"))));
            }
        }
        Ok(invocation)
    }

    pub fn read(&mut self, channel: runner::Channel, line: &str) -> Result<Vec<runner::Event>> {
        self.call(|guest, store| guest.call_read(store, channel, line))
    }

    pub fn finish(&mut self, exit: runner::Exit) -> Result<rounds::Outcome> {
        self.call(|guest, store| guest.call_finish(store, exit))
    }
}

impl Gate {
    pub fn describe(&mut self, base: &str) -> Result<gate::Description> {
        self.try_call(|guest, store| guest.call_describe(store, base))
    }

    pub fn judge(&mut self, subject: &gate::Subject) -> Result<Verdict> {
        self.try_call(|guest, store| guest.call_judge(store, subject))
    }
}

impl Landing {
    pub fn next_step(&mut self, situation: &landing::Situation) -> Result<landing::Step> {
        self.try_call(|guest, store| guest.call_next(store, situation))
    }
}

impl Workflow {
    pub fn admit(&mut self, labels: &[String]) -> Result<Vec<String>> {
        self.call(|guest, store| guest.call_admit(store, labels))
    }

    pub fn plan(&mut self, queue: &workflow::Queue) -> Result<workflow::Schedule> {
        self.try_call(|guest, store| guest.call_plan(store, queue))
    }

    pub fn decide(&mut self, turn: &workflow::Turn) -> Result<workflow::Decision> {
        self.try_call(|guest, store| guest.call_decide(store, turn))
    }
}

impl Context {
    pub fn sections(&mut self, round: &context::Round) -> Result<Vec<context::Section>> {
        self.try_call(|guest, store| guest.call_sections(store, round))
    }
}

impl Setup {
    pub fn inspect(&mut self, survey: &setup::Survey) -> Result<Vec<setup::Proposal>> {
        self.try_call(|guest, store| guest.call_inspect(store, survey))
    }
}
