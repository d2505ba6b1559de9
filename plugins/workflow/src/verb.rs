//! The commands that people give in comments.

use towpath_sdk::pulls::{Remark, RemarkKind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Approve,
    Reject,
    Requeue,
    Rebase,
    Fix,
    Shepherd,
    Review,
    Merge,
    Stop,
}

impl Verb {
    /// The verb that a comment starts with, and the rest of it. One that is quoted, in code or within a sentence is none.
    pub fn of(remark: &Remark) -> Option<(Self, &str)> {
        let text = remark.body.trim_start_matches(['\r', '\n']);
        if text.starts_with("    ") || matches!(remark.kind, RemarkKind::Thread(_)) {
            return None;
        }
        let text = text.trim_start_matches(' ').strip_prefix('/')?;
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let verb = match word.trim_end_matches([':', '.', ',', '!']).to_lowercase().as_str() {
            "approve" | "approve-ci" => Self::Approve,
            "reject" => Self::Reject,
            "requeue" => Self::Requeue,
            "rebase" => Self::Rebase,
            "fix" => Self::Fix,
            "shepherd" => Self::Shepherd,
            "review" => Self::Review,
            "merge" => Self::Merge,
            "stop" => Self::Stop,
            _ => return None,
        };
        // A request for changes is an order itself, which only these two overrule.
        (remark.kind != RemarkKind::Objection || matches!(verb, Self::Stop | Self::Reject))
            .then_some((verb, rest.trim()))
    }

    /// Whether a remark tells the work to end.
    pub fn halts(remark: &Remark) -> bool {
        matches!(Self::of(remark), Some((Self::Stop | Self::Reject, _)))
    }
}

#[cfg(test)]
#[test]
fn a_verb_counts_only_where_it_opens_a_comment() {
    let read = |body: &str| {
        let remark = Remark {
            id: "1".into(),
            author: "a".into(),
            at: 0,
            kind: RemarkKind::Comment,
            commit: None,
            body: body.into(),
        };
        Verb::of(&remark).map(|(verb, rest)| (verb, rest.to_owned()))
    };
    assert_eq!(read("\r\n /Requeue: use\r\nUTC"), Some((Verb::Requeue, "use\r\nUTC".into())));
    assert_eq!(read("/stop"), Some((Verb::Stop, String::new())));
    for body in [
        "> /merge",
        "`/merge`",
        "```\n/merge\n```",
        "    /merge",
        "\t/merge",
        "Do not\n/merge",
        "Shall I /merge?",
        "/merge?",
        "/merged",
        "/review/a.rs is odd",
        "",
    ] {
        assert_eq!(read(body), None, "{body}");
    }
}
