//! Pull requests, as every forge presents them.

pub use crate::bindings::shared::towpath::types::pulls::{
    Check, CheckState, Ejection, Gesture, MergeMethod, Place, PullRequest, PullState, Remark,
    RemarkKind, Reply, Review, Rules,
};

#[allow(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Rules {
    fn default() -> Self {
        Self {
            problems: Vec::new(),
            warnings: Vec::new(),
            allows_push: false,
            methods: Vec::new(),
            required_checks: Vec::new(),
            required_reviews: 0,
            requires_up_to_date: false,
            requires_signatures: false,
            signs_squash: false,
            has_queue: false,
            has_auto_merge: false,
            has_checks: false,
        }
    }
}
