//! A guard: it judges each shell command before an agent runs it.

use towpath_sdk::Result;
use towpath_sdk::guard::{Call, Guard, Judgement};

struct NoProduction;

impl Guard for NoProduction {
    fn judge(call: Call, _explain: bool) -> Result<Judgement> {
        if call.in_worker && call.command.contains("db.prod.internal") {
            return Ok(Judgement::deny(
                "no-production",
                "it names the production database",
                "use db.staging.internal",
            ));
        }
        Ok(Judgement::allow())
    }
}

towpath_sdk::export_guard!(NoProduction);
