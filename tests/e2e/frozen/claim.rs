//! A claim note that a release left on origin is carried on from.

use rustix::process::Signal;

use super::{frozen, is_freezing};
use crate::support::forge::{Forge, on_github};
use crate::support::json;

const REFS: &str = "refs/heads/main refs/towpath/claims/1";

/// Issue 1 was interrupted in its second round.
fn freeze(forge: &Forge) {
    forge.agent(r#"spend 0.25 1000; [ "$round" = 1 ] || { mark began; await never; }; put begun x; put bad x; finish"#);
    let run = forge.during(forge.start(&["run"]), "round 2", || forge.home.join("began").exists());
    run.signal(Signal::INT);
    run.wait().exits(130);
    forge.origin(&format!("bundle create -q '{}' {REFS}", frozen("claim.bundle").display()));
}

#[test]
fn its_work_and_its_spend_are_adopted() {
    on_github(|forge| {
        forge.set("afk.merge.without_ci", json!(true));
        forge.ready("One");
        // With another time of filing, it would not be the memo's issue.
        forge.control("POST", "backdate/1", json!({ "created_at": "2026-01-01T00:00:00Z" }));
        if is_freezing() {
            return freeze(forge);
        }
        forge.origin(&format!("fetch -q '{}' '+refs/*:refs/*'", frozen("claim.bundle").display()));
        forge.agent("spend 1; git rm -q bad; git commit -qm Mend; finish");
        forge.run().exits(0);
        assert_eq!(forge.landed_files(), "README.md begun");
        assert_eq!(forge.towpath(&["status", "--json"]).json()[0]["cost_usd"], 1.5);
    });
}
