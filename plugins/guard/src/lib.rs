//! The command guard: reads a line as the shell would, and judges each command that could run.

mod rules;

use towpath_commands::shell::{Reading, shown};
use towpath_sdk::Result;
use towpath_sdk::guard::{Call, Denial, Guard, Judgement, Step};

use crate::rules::Rules;

struct CommandGuard;

impl Guard for CommandGuard {
    fn judge(call: Call, explain: bool) -> Result<Judgement> {
        let rules = Rules::configured(&call)?;
        let reading = match Reading::of(&call) {
            Ok(reading) => reading,
            Err(why) => {
                return Ok(Judgement::deny(
                    "unparsed",
                    format!("the command cannot be judged: {why}"),
                    "mend its syntax, or split it into simpler commands",
                ));
            }
        };
        let (mut first, mut steps) = (None, Vec::new());
        let commands = reading.commands.iter().enumerate().map(|(at, command)| {
            (command, command.line(), rules.on_command(command, &reading.commands[..at]))
        });
        let chains = reading.chains.iter().filter_map(|chain| {
            let (command, line, denial) = rules.on_chain(chain, &reading.commands)?;
            Some((command, line, Some(denial)))
        });
        for (command, line, denial) in commands.chain(chains) {
            if explain {
                steps.push(Step {
                    command: shown(&line),
                    folder: shown(&command.folder),
                    scope: rules.scope(command).name().into(),
                    rule: denial.as_ref().map(|denial| denial.rule.clone()),
                });
            }
            first = first.or(denial.map(|denial| Denial {
                reason: format!("`{:.200}` {}", shown(&line), shown(&denial.reason)),
                ..denial
            }));
            if first.is_some() && !explain {
                break;
            }
        }
        steps.dedup();
        Ok(Judgement { denial: first, steps })
    }
}

towpath_sdk::export_guard!(CommandGuard);
