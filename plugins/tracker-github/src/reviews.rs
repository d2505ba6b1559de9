//! GitHub's reviews and their threads.

use serde::Deserialize;
use serde_json::{Value, json};
use towpath_sdk::pulls::{Place, Remark, RemarkKind};
use towpath_sdk::{Error, ErrorKind, Result};
use towpath_trackers::Api;
use towpath_trackers::model::{Comment, User};
use towpath_trackers::remarks::{self, Reviews, Said};

use crate::GitHub;
use crate::api::graphql;
use crate::forge::{Pull, pull};

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    comment: Comment,
    path: String,
    original_line: Option<u32>,
    original_commit_id: String,
    in_reply_to_id: Option<u64>,
}

impl LineComment {
    fn all(number: u64) -> Result<Vec<Self>> {
        GitHub::all(&format!("/pulls/{number}/comments"))
    }

    fn id(&self) -> String {
        format!("line-{}", self.comment.id)
    }

    fn said(self) -> Said {
        let (id, Comment { user, body, created_at, .. }) = (self.id(), self.comment);
        let kind = RemarkKind::Thread(Place { file: self.path, line: self.original_line });
        Said { id, user, at: created_at, kind, commit: Some(self.original_commit_id), body }
    }
}

/// A list is fetched only if the pull request's counts say that it has more than our evidence.
pub fn remarks(pull: &Pull, reviews: &[Value]) -> Result<Vec<Remark>> {
    let mut all: Vec<Said> = reviews.iter().filter_map(review).collect();
    if pull.comments > 1 {
        all.extend(remarks::conversation::<GitHub>(pull.number)?);
    }
    if pull.extra.review_comments > 0 {
        all.extend(LineComment::all(pull.number)?.into_iter().map(LineComment::said));
    }
    remarks::trusted::<GitHub>(all)
}

/// One that is still being written has no time.
fn review(review: &Value) -> Option<Said> {
    let text = |name: &str| review[name].as_str().map(str::to_owned);
    Some(Said {
        id: format!("review-{}", review["id"]),
        user: User::deserialize(&review["user"]).ok(),
        at: text("submitted_at")?.parse().ok()?,
        kind: match review["state"].as_str()? {
            "APPROVED" => RemarkKind::Approval,
            "CHANGES_REQUESTED" => RemarkKind::Objection,
            _ => RemarkKind::Review,
        },
        // One whose commit is gone is about none that we have.
        commit: Some(text("commit_id").unwrap_or_default()),
        body: text("body"),
    })
}

impl Reviews for GitHub {
    fn reply(number: u64, to: &str, body: &str, marker: &str) -> Result<()> {
        let all = LineComment::all(number)?;
        let first = all
            .iter()
            .find(|own| own.id() == to)
            .map(|own| own.in_reply_to_id.unwrap_or(own.comment.id));
        let first = first.ok_or_else(|| Error::new(ErrorKind::NotFound, "the thread is gone"))?;
        if remarks::has_marker::<Self>(
            &all.into_iter().map(LineComment::said).collect::<Vec<_>>(),
            marker,
        )? {
            return Ok(());
        }
        Self::write(
            "POST",
            &format!("/pulls/{number}/comments/{first}/replies"),
            &json!({ "body": body }),
        )
        .map(drop)
    }

    fn mark_ready(number: u64) -> Result<()> {
        let pull = pull(number)?;
        if !pull.draft {
            return Ok(());
        }
        let refused = |words| {
            Error::invalid(format!("pull request #{number} cannot be marked ready: {words}"))
        };
        graphql("Ready", &json!({ "id": pull.extra.node_id }), None)?.map(drop).map_err(refused)
    }
}
