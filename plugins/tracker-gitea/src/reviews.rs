//! Gitea's reviews and their threads.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use towpath_sdk::pulls::{Place, Remark, RemarkKind, Review};
use towpath_sdk::{Error, ErrorKind, Result};
use towpath_trackers::Api;
use towpath_trackers::model::{Comment, User};
use towpath_trackers::remarks::{self, Reviews, Said};

use crate::Gitea;

/// Starts a draft's title.
pub const DRAFT: &str = "WIP: ";

#[derive(Deserialize)]
pub struct Verdict {
    id: u64,
    user: Option<User>,
    state: String,
    body: String,
    commit_id: String,
    submitted_at: Timestamp,
    comments_count: u64,
    official: bool,
    dismissed: bool,
}

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    comment: Comment,
    path: String,
    /// Its line on the new side or the old, and 0 on the other.
    position: u32,
    original_position: u32,
    /// Its review's. A comment's own is that of the last change to its line.
    #[serde(skip)]
    commit: String,
}

impl Verdict {
    /// Those that have been submitted.
    pub fn all(number: u64) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Gitea::all(&format!("/pulls/{number}/reviews"))?;
        all.retain(|verdict| !["PENDING", "REQUEST_REVIEW"].contains(&verdict.state.as_str()));
        Ok(all)
    }

    fn kind(&self) -> RemarkKind {
        match self.state.as_str() {
            "APPROVED" if !self.dismissed => RemarkKind::Approval,
            "REQUEST_CHANGES" if !self.dismissed => RemarkKind::Objection,
            _ => RemarkKind::Review,
        }
    }

    fn said(self) -> Said {
        Said {
            id: format!("review-{}", self.id),
            kind: self.kind(),
            user: self.user,
            at: self.submitted_at,
            commit: Some(self.commit_id),
            body: Some(self.body),
        }
    }
}

impl LineComment {
    fn all(number: u64, verdicts: &[Verdict]) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for verdict in verdicts.iter().filter(|verdict| verdict.comments_count > 0) {
            let own: Vec<Self> =
                Gitea::get(&format!("/pulls/{number}/reviews/{}/comments", verdict.id))?;
            all.extend(
                own.into_iter().map(|own| Self { commit: verdict.commit_id.clone(), ..own }),
            );
        }
        Ok(all)
    }

    fn id(&self) -> String {
        format!("line-{}", self.comment.id)
    }

    fn said(self) -> Said {
        let (id, Comment { user, body, created_at, .. }) = (self.id(), self.comment);
        let kind = RemarkKind::Thread(Place {
            file: self.path,
            line: (self.position > 0).then_some(self.position),
        });
        Said { id, user, at: created_at, kind, commit: Some(self.commit), body }
    }
}

/// What Gitea's own rules make of the reviews.
pub fn standing(verdicts: &[Verdict], required: u32) -> Review {
    let counted =
        verdicts.iter().filter(|verdict| verdict.official && verdict.kind() != RemarkKind::Review);
    let latest: HashMap<_, _> = counted
        .map(|verdict| (verdict.user.as_ref().map(|user| &user.login), verdict.kind()))
        .collect();
    if latest.values().any(|kind| *kind == RemarkKind::Objection) {
        Review::ChangesRequested
    } else if latest.len() < required as usize {
        Review::Awaited
    } else {
        Review::Satisfied
    }
}

pub fn remarks(number: u64, verdicts: Vec<Verdict>) -> Result<Vec<Remark>> {
    let lines = LineComment::all(number, &verdicts)?.into_iter().map(LineComment::said);
    let reviews = verdicts.into_iter().map(Verdict::said);
    remarks::trusted::<Gitea>(
        reviews.chain(lines).chain(remarks::conversation::<Gitea>(number)?).collect(),
    )
}

impl Reviews for Gitea {
    /// A thread is all the comments on one line, and a review is the only way to add one.
    fn reply(number: u64, to: &str, body: &str, marker: &str) -> Result<()> {
        let all = LineComment::all(number, &Verdict::all(number)?)?;
        let first = all
            .iter()
            .find(|own| own.id() == to)
            .ok_or_else(|| Error::new(ErrorKind::NotFound, "the thread is gone"))?;
        let comment = json!({ "path": first.path, "new_position": first.position, "old_position": first.original_position, "body": body });
        let review =
            json!({ "event": "COMMENT", "commit_id": first.commit, "comments": [comment] });
        if remarks::has_marker::<Self>(
            &all.into_iter().map(LineComment::said).collect::<Vec<_>>(),
            marker,
        )? {
            return Ok(());
        }
        Self::write("POST", &format!("/pulls/{number}/reviews"), &review).map(drop)
    }

    fn mark_ready(number: u64) -> Result<()> {
        let path = format!("/pulls/{number}");
        match Self::get::<Value>(&path)?["title"]
            .as_str()
            .and_then(|title| title.strip_prefix(DRAFT))
        {
            Some(title) => Self::write("PATCH", &path, &json!({ "title": title })).map(drop),
            None => Ok(()),
        }
    }
}
