//! Adds the seats' opinions up to one verdict.

use std::collections::BTreeSet;

use towpath_sdk::gate::{Advice, Failure, Finding, Severity, Verdict};

use crate::opinion::Opinion;

/// Two seats seldom name the very same line.
const NEAR_LINES: u32 = 3;

/// A finding, and the seats that made it.
struct Merged<'a> {
    finding: Finding,
    seats: Vec<&'a str>,
}

pub fn is_blocked(opinions: &[Opinion], quorum: usize) -> bool {
    opinions.iter().filter(|opinion| opinion.objects()).count() >= quorum
}

/// A seat with no verdict might have blocked, so only an objection can do without it.
pub fn verdict(opinions: &[Opinion], quorum: usize) -> Verdict {
    let (mut findings, seats) = (merged(opinions), opinions.len());
    let objections = opinions.iter().filter(|opinion| opinion.objects()).count();
    if objections >= quorum {
        let first = findings[0].in_words();
        let summary = format!(
            "{objections} of {seats} seats object: {}",
            first.lines().next().unwrap_or_default()
        );
        return Verdict::Fail(Failure { summary, findings, signature: None });
    }
    let missing = opinions.iter().filter_map(|own| {
        Some(format!("the seat `{}` gave no verdict: {}", own.seat, own.flaw.as_ref()?))
    });
    let missing: Vec<String> = missing.collect();
    if !missing.is_empty() {
        return Verdict::CannotRun(missing.join("; "));
    }
    let sat = opinions
        .iter()
        .map(|own| format!("{} ({})", own.seat, own.runner.as_deref().unwrap_or_default()));
    let sat = format!("reviewed for {}", sat.collect::<Vec<_>>().join(", "));
    if findings.is_empty() {
        return Verdict::Pass(format!("{sat}: nothing found"));
    }
    // What too few would block for is too large to slip in, and too grave to drop.
    findings
        .iter_mut()
        .filter(|own| own.severity == Severity::Error)
        .for_each(|own| own.severity = Severity::Note);
    let outvoted = if objections > 0 {
        format!(", and {objections} of the {quorum} objections that would block")
    } else {
        String::new()
    };
    let plural = if findings.len() == 1 { "" } else { "s" };
    Verdict::Advise(Advice {
        summary: format!("{sat}: {} finding{plural}{outvoted}", findings.len()),
        findings,
    })
}

/// The gravest first. Of those that are alike, the gravest leads.
fn merged(opinions: &[Opinion]) -> Vec<Finding> {
    let all = opinions
        .iter()
        .flat_map(|own| own.findings.iter().map(move |finding| (own.seat.as_str(), finding)));
    let (mut all, mut merged): (Vec<_>, Vec<Merged<'_>>) = (all.collect(), Vec::new());
    all.sort_by_key(|(_, finding)| finding.severity as u8);
    for (seat, finding) in all {
        // What one seat lists twice, it means as two.
        match merged
            .iter_mut()
            .find(|own| !own.seats.contains(&seat) && is_alike(&own.finding, finding))
        {
            Some(same) => {
                same.seats.push(seat);
                // Like titles may yet be of two faults, so no words are lost.
                if !same.finding.message.contains(&finding.message) {
                    same.finding.message +=
                        &format!("\nOr as {seat} has it, {}", finding.in_words());
                }
            }
            None => merged.push(Merged { finding: finding.clone(), seats: vec![seat] }),
        }
    }
    let credited = |Merged { finding, seats }: Merged<'_>| Finding {
        message: format!("{}\n(found by {})", finding.message, seats.join(", ")),
        ..finding
    };
    merged.into_iter().map(credited).collect()
}

/// At one place, and with a third of the words of their titles in common. With no line, it takes half.
fn is_alike(one: &Finding, other: &Finding) -> bool {
    let words = |finding: &Finding| -> BTreeSet<String> {
        let title = finding
            .message
            .lines()
            .next()
            .unwrap_or_default()
            .split(|c: char| !c.is_alphanumeric());
        title
            .filter(|word| word.len() > 3 || word.starts_with(|c: char| c.is_numeric()))
            .map(|word| format!("{:.5}", word.to_lowercase()))
            .collect()
    };
    let (ours, theirs) = (words(one), words(other));
    let (shared, all) = ((&ours & &theirs).len(), (&ours | &theirs).len().max(1));
    one.file == other.file
        && match one.line.zip(other.line) {
            Some((here, there)) => {
                here.abs_diff(there) <= NEAR_LINES
                    && (shared * 3 >= all || one.message == other.message)
            }
            None => shared * 2 >= all,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seat(name: &str, findings: &[(Severity, u32, &str)]) -> Opinion {
        let finding = |(severity, line, title): &(Severity, u32, &str)| Finding {
            severity: *severity,
            ..Finding::error(*title).at("a.rs", *line)
        };
        Opinion {
            seat: name.into(),
            runner: Some("r".into()),
            has_crashed: false,
            findings: findings.iter().map(finding).collect(),
            flaw: None,
        }
    }

    #[test]
    fn the_same_finding_is_given_once_and_another_on_its_line_is_kept() {
        let opinions = [
            seat("a", &[(Severity::Warning, 4, "Division by zero when the list is empty")]),
            seat("b", &[(Severity::Error, 5, "An empty list causes a division by zero")]),
            seat("c", &[(Severity::Warning, 5, "The result is not rounded")]),
        ];
        let messages: Vec<String> = merged(&opinions).into_iter().map(|own| own.message).collect();
        assert_eq!(
            messages,
            [
                "An empty list causes a division by zero\nOr as a has it, a.rs:4: Division by zero when the list is empty\n(found by b, a)",
                "The result is not rounded\n(found by c)"
            ]
        );
    }

    #[test]
    fn a_missing_verdict_never_passes_and_an_outvoted_objection_is_kept() {
        let objects = || seat("a", &[(Severity::Error, 1, "Wrong")]);
        assert!(matches!(verdict(&[objects(), Opinion::awaited("b")], 1), Verdict::Fail(_)));
        assert!(matches!(verdict(&[objects(), Opinion::awaited("b")], 2), Verdict::CannotRun(_)));
        assert!(matches!(
            verdict(&[seat("a", &[]), Opinion::awaited("b")], 2),
            Verdict::CannotRun(_)
        ));
        let Verdict::Advise(advice) = verdict(&[objects(), seat("b", &[])], 2) else { panic!() };
        assert_eq!(advice.findings[0].severity, Severity::Note);
    }
}
