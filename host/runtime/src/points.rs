//! The extension points as typed calls. `wit/` documents each function.
#![allow(missing_docs)]

use std::sync::Arc;

use towpath_registry::{Package, Point};
use wasmtime::component::InstancePre;

use crate::contract::issues::{Amendment, Issue, Label, Memo};
use crate::contract::pulls::{Check, Gesture, PullRequest, Remark, Rules};
use crate::contract::verdicts::{Finding, Verdict};
use crate::contract::{
    adapter, context, filter, forge, gate, guard, landing, lifecycle, rounds, runner, setup,
    skills, tiers, tools, tracker, workflow,
};
use crate::instance::{Instance, State};
use crate::{Fault, Hooks, PluginError, Runtime};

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
    Forge => forge,
    Runner => runner,
    Gate => gate,
    Landing => landing,
    Workflow => workflow,
    Context => context,
    Setup => setup,
    Tiers => tiers,
    Lifecycle => lifecycle,
    Tools => tools,
    Guard => guard,
    Adapter => adapter,
    Skills => skills,
    Filter => filter
);

impl Tracker {
    pub fn is_shared(&mut self) -> Result<bool> {
        self.call(|guest, store| guest.call_is_shared(store))
    }

    pub fn missing_labels(&mut self, labels: &[Label], create: bool) -> Result<Vec<String>> {
        self.try_call(|guest, store| guest.call_missing_labels(store, labels, create))
    }

    pub fn list(&mut self, include_closed: bool, cursor: Option<&str>) -> Result<tracker::Page> {
        self.state_mut().spare_the_reserve();
        self.try_call(|guest, store| guest.call_list_issues(store, include_closed, cursor))
    }

    pub fn read(&mut self, id: &String) -> Result<Issue> {
        self.try_call(|guest, store| guest.call_read(store, id))
    }

    pub fn create(&mut self, draft: &tracker::Draft, used: &[String]) -> Result<String> {
        self.try_call(|guest, store| guest.call_create(store, draft, used))
    }

    pub fn claim(&mut self, id: &String, token: &str) -> Result<Option<tracker::Lease>> {
        self.try_call(|guest, store| guest.call_claim(store, id, token))
    }

    /// Returns only a fence that the tracker could write itself.
    pub fn renew(
        &mut self,
        id: &String,
        token: &str,
        memo: Option<&Memo>,
    ) -> Result<Option<tracker::Lease>> {
        self.state_mut().memos_work = memo.and_then(|memo| memo.work.clone());
        let lease = self.try_call(|guest, store| guest.call_renew(store, id, token, memo))?;
        if let Some(fence) = lease.as_ref().and_then(|lease| lease.fence.as_ref()) {
            self.state()
                .remote(&fence.name, Some(&fence.commit))
                .map_err(|error| self.reported(error))?;
        }
        Ok(lease)
    }

    pub fn release(&mut self, id: &String, token: Option<&str>, memo: Option<&Memo>) -> Result<()> {
        self.state_mut().memos_work = memo.and_then(|memo| memo.work.clone());
        self.try_call(|guest, store| guest.call_release(store, id, token, memo))
    }

    pub fn amend(&mut self, id: &String, key: &str, amendment: &Amendment) -> Result<()> {
        self.try_call(|guest, store| guest.call_amend(store, id, key, amendment))
    }

    pub fn acknowledge(&mut self, id: &String, comment: &str) -> Result<()> {
        self.try_call(|guest, store| guest.call_acknowledge(store, id, comment))
    }

    pub fn close(&mut self, id: &String, is_closed: bool) -> Result<()> {
        self.try_call(|guest, store| guest.call_close(store, id, is_closed))
    }
}

impl Forge {
    pub fn rules_of(&mut self, trunk: &str) -> Result<Rules> {
        self.try_call(|guest, store| guest.call_rules_of(store, trunk))
    }

    pub fn find(&mut self, branch: &str, trunk: &str) -> Result<Option<forge::Found>> {
        self.try_call(|guest, store| guest.call_find(store, branch, trunk))
    }

    pub fn open(&mut self, proposal: &forge::Proposal) -> Result<u64> {
        self.try_call(|guest, store| guest.call_open(store, proposal))
    }

    pub fn show_evidence(&mut self, number: u64, head: &str, text: &str) -> Result<()> {
        self.try_call(|guest, store| guest.call_show_evidence(store, number, head, text))
    }

    pub fn look(&mut self, number: u64, rules: &Rules) -> Result<PullRequest> {
        self.try_call(|guest, store| guest.call_look(store, number, rules))
    }

    pub fn act(&mut self, number: u64, key: &str, gesture: &Gesture) -> Result<()> {
        self.try_call(|guest, store| guest.call_act(store, number, key, gesture))
    }

    pub fn head_ref(&mut self, number: u64) -> Result<String> {
        self.try_call(|guest, store| guest.call_head_ref(store, number))
    }

    pub fn log_of(&mut self, check: &Check) -> Result<String> {
        self.try_call(|guest, store| guest.call_log_of(store, check))
    }

    pub fn ci_run(&mut self, id: u64) -> Result<Check> {
        self.try_call(|guest, store| guest.call_ci_run(store, id))
    }

    pub fn merge(&mut self, request: &forge::MergeRequest) -> Result<forge::MergeAnswer> {
        self.try_call(|guest, store| guest.call_merge(store, request))
    }

    pub fn take_back(&mut self, number: u64) -> Result<bool> {
        self.try_call(|guest, store| guest.call_take_back(store, number))
    }

    pub fn defuse(&mut self, messages: &[String]) -> Result<Vec<String>> {
        self.call(|guest, store| guest.call_defuse(store, messages))
    }
}

impl Runner {
    /// Returns only a command that the runner's `launch` permission covers.
    pub fn describe(&mut self, name: &str) -> Result<runner::Description> {
        let description = self.call(|guest, store| guest.call_describe(store, name))?;
        if !description.version_command.is_empty() {
            self.check_launch(&description.version_command)?;
        }
        Ok(description)
    }

    /// Returns only an invocation that the runner's `launch` permission covers.
    pub fn start(&mut self, request: &runner::Request) -> Result<runner::Invocation> {
        let invocation = self.try_call(|guest, store| guest.call_start(store, request))?;
        self.check_launch(&invocation.argv)?;
        for runner::Variable { name, value } in &invocation.env {
            self.check_variable(name)?;
            if let runner::Value::Copy(source) = value {
                self.check_variable(source)?;
            }
        }
        let allowed = &self.state().package.permissions.launch.files;
        match invocation.files.iter().find(|file| !allowed.contains(&file.path)) {
            Some(file) => self.refuse(format_args!("write `{}`", file.path)),
            None => Ok(invocation),
        }
    }

    pub fn read(&mut self, channel: runner::Channel, line: &str) -> Result<Vec<runner::Event>> {
        self.call(|guest, store| guest.call_read(store, channel, line))
    }

    pub fn finish(
        &mut self,
        exit: runner::Exit,
    ) -> Result<std::result::Result<rounds::Outcome, runner::Refusal>> {
        self.call(|guest, store| guest.call_finish(store, exit))
    }
}

impl Gate {
    pub fn describe(&mut self, base: &str) -> Result<gate::Description> {
        self.try_call(|guest, store| guest.call_describe(store, base))
    }

    pub fn judge(&mut self, subject: &gate::Subject) -> Result<Verdict> {
        self.state_mut().approved_text = subject.issue.as_ref().map(|issue| issue.body.clone());
        self.try_call(|guest, store| guest.call_judge(store, subject))
    }
}

impl Landing {
    pub fn foresee(&mut self, rules: Option<&Rules>, signs: bool) -> Result<Vec<Finding>> {
        self.try_call(|guest, store| guest.call_foresee(store, rules, signs))
    }

    pub fn draft(&mut self, change: &landing::Change) -> Result<Option<landing::Publish>> {
        self.call(|guest, store| guest.call_draft(store, change))
    }

    pub fn next_step(&mut self, situation: &landing::Situation) -> Result<landing::Step> {
        let step = self.try_call(|guest, store| guest.call_next(store, situation))?;
        if let landing::Step::Act(gesture) = &step {
            self.check_gesture(gesture)?;
        }
        Ok(step)
    }
}

impl Workflow {
    pub fn labels(&mut self) -> Result<Vec<Label>> {
        self.call(|guest, store| guest.call_labels(store))
    }

    pub fn admit(&mut self, labels: &[String]) -> Result<Vec<String>> {
        self.call(|guest, store| guest.call_admit(store, labels))
    }

    pub fn plan(&mut self, queue: &workflow::Queue) -> Result<workflow::Schedule> {
        self.try_call(|guest, store| guest.call_plan(store, queue))
    }

    pub fn interrupts(&mut self, remark: &Remark) -> Result<bool> {
        self.call(|guest, store| guest.call_interrupts(store, remark))
    }

    pub fn decide(&mut self, turn: &workflow::Turn) -> Result<workflow::Decision> {
        let decision = self.try_call(|guest, store| guest.call_decide(store, turn))?;
        for action in &decision.actions {
            if let workflow::Action::Gesture(gesture) = action {
                self.check_gesture(gesture)?;
            }
        }
        Ok(decision)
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

impl Tiers {
    pub fn runners(&mut self, runner: &str) -> Result<Vec<String>> {
        self.try_call(|guest, store| guest.call_runners(store, runner))
    }

    pub fn choose(&mut self, demand: &tiers::Demand) -> Result<rounds::Route> {
        self.try_call(|guest, store| guest.call_choose(store, demand))
    }
}

impl Lifecycle {
    pub fn points(&mut self) -> Result<Vec<lifecycle::Point>> {
        self.try_call(|guest, store| guest.call_points(store))
    }

    /// Returns only variables that the plugin's `launch` permission covers.
    pub fn see(
        &mut self,
        moment: &lifecycle::Moment,
        hooks: Arc<dyn Hooks>,
    ) -> Result<lifecycle::Answer> {
        self.state_mut().hooks = Some(hooks);
        let answer = self.try_call(|guest, store| guest.call_see(store, moment))?;
        answer.env.iter().try_for_each(|(name, _)| self.check_variable(name))?;
        Ok(answer)
    }
}

impl Tools {
    pub fn list(&mut self) -> Result<Vec<tools::Tool>> {
        self.try_call(|guest, store| guest.call_list_tools(store))
    }

    /// Returns tickets only if the plugin's `issues` permission covers them.
    pub fn call_tool(&mut self, name: &str, arguments: &str) -> Result<tools::Reply> {
        let reply = self.try_call(|guest, store| guest.call_call_tool(store, name, arguments))?;
        if !reply.tickets.is_empty() && !self.state().package.permissions.issues {
            return self.refuse("file issues");
        }
        Ok(reply)
    }
}

impl Guard {
    pub fn judge(&mut self, call: &guard::Call, explain: bool) -> Result<guard::Judgement> {
        self.state_mut().cpu = Some(self.state().surroundings.limits.guard_cpu);
        self.try_call(|guest, store| guest.call_judge(store, call, explain))
    }
}

impl Adapter {
    pub fn read_payload(&mut self, payload: &str) -> Result<adapter::Call> {
        self.try_call(|guest, store| guest.call_read_payload(store, payload))
    }

    pub fn answer(&mut self, denial: Option<&str>) -> Result<adapter::Reply> {
        self.call(|guest, store| guest.call_answer(store, denial))
    }

    pub fn rewrite(&mut self, payload: &str, command: &str) -> Result<Option<adapter::Reply>> {
        self.call(|guest, store| guest.call_rewrite(store, payload, command))
    }

    /// Returns only entries that the plugin's `wiring` permission covers.
    pub fn wire(&mut self, situation: &adapter::Situation) -> Result<adapter::Plan> {
        let plan = self.try_call(|guest, store| guest.call_wire(store, situation))?;
        let mut files = plan.entries.iter().map(|entry| &entry.file).chain(&plan.skills);
        if let Some(file) =
            files.find(|file| !self.state().package.permissions.wiring.write.contains(file))
        {
            return self.refuse(format_args!("propose edits to {file}"));
        }
        Ok(plan)
    }

    pub fn pack(&mut self, version: &str) -> Result<Option<adapter::NativePackage>> {
        self.call(|guest, store| guest.call_pack(store, version))
    }
}

impl Skills {
    pub fn render(&mut self, repository: Option<&skills::Repository>) -> Result<Vec<skills::File>> {
        self.try_call(|guest, store| guest.call_render(store, repository))
    }
}

impl Filter {
    /// A hook waits for it, so it has a guard's time.
    pub fn takes(&mut self, line: &str) -> Result<bool> {
        self.state_mut().cpu = Some(self.state().surroundings.limits.guard_cpu);
        self.call(|guest, store| guest.call_takes(store, line))
    }

    /// Returns only flags that the plugin's `process.flags` covers.
    pub fn plan_for(&mut self, argv: &[String]) -> Result<Option<filter::Plan>> {
        use filter::MachineOutput::{ReportFile, SecondRun};
        let plan = self.try_call(|guest, store| guest.call_plan_for(store, argv))?;
        let Some(SecondRun(insertion) | ReportFile(insertion)) =
            plan.as_ref().map(|own| &own.machine_output)
        else {
            return Ok(plan);
        };
        let before = argv.get(..insertion.at as usize).unwrap_or_default();
        let covers = |granted: &String, flag: &str| {
            let mut typed = before.iter().map(|word| word.rsplit('/').next().unwrap_or(word));
            let command = granted.strip_suffix(flag).and_then(|rest| rest.strip_suffix(' '));
            command
                .is_some_and(|command| command.split(' ').all(|word| typed.any(|own| own == word)))
        };
        let granted = &self.state().package.permissions.process.flags;
        let is_covered = |flag: &String| granted.iter().any(|own| covers(own, flag));
        if insertion.words.is_empty() || !insertion.words.iter().all(is_covered) {
            let action = format!("add `{}` to that command", insertion.words.join(" "));
            return self.refuse(action);
        }
        Ok(plan)
    }

    pub fn shorten(&mut self, run: &filter::Run) -> Result<Option<filter::Output>> {
        self.try_call(|guest, store| guest.call_shorten(store, run))
    }
}
