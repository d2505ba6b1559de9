//! Lands changes one at a time, oldest first.

use towpath_sdk::gate::Finding;
use towpath_sdk::landing::{
    CandidateState, Change, HandBack, Landing, Merge, Publish, Setback, Situation, Step,
};
use towpath_sdk::pulls::Rules;
use towpath_sdk::{Error, Result};

struct Direct;

impl Landing for Direct {
    fn foresee(rules: Option<Rules>, signs: bool) -> Result<Vec<Finding>> {
        let flaw = match rules {
            Some(rules) if !rules.allows_push => {
                "the trunk is protected against pushes; set `landing: pull-request`"
            }
            Some(rules) if rules.requires_signatures && !signs => {
                "the trunk takes only signed commits; set `commit.gpgsign` and `user.signingkey` in git"
            }
            _ => return Ok(Vec::new()),
        };
        Ok(vec![Finding::error(flaw)])
    }

    fn draft(_change: Change) -> Option<Publish> {
        None
    }

    fn next(situation: Situation) -> Result<Step> {
        if let Some(merged) = situation.changes.iter().find(|change| change.merged) {
            return Ok(Step::Landed(merged.issue.clone()));
        }
        let oldest = situation.changes.first().ok_or_else(|| Error::invalid("no change waits"))?;
        let issue = oldest.issue.clone();
        let Some(candidate) =
            situation.candidate.filter(|candidate| candidate.issues == [issue.as_str()])
        else {
            let message = format!("merge: #{issue} {}", oldest.title);
            return Ok(Step::Gate(vec![Merge { issue, message }]));
        };
        let setback = match candidate.state {
            CandidateState::Passed => return Ok(Step::Push),
            CandidateState::Conflict(paths) => Setback::Conflict(paths),
            CandidateState::Failed(judgements) => Setback::Failed(judgements),
            CandidateState::Refused(reason) => Setback::Refused(reason),
        };
        Ok(Step::HandBack(HandBack { issue, setback }))
    }
}

towpath_sdk::export_landing!(Direct);
