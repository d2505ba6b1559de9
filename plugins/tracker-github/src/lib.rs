//! GitHub Issues as the queue, and GitHub's pull requests.

mod api;
mod checks;
mod forge;
mod reviews;
mod rules;

struct GitHub;

towpath_sdk::export_tracker!(towpath_trackers::Issues<GitHub>);
towpath_sdk::export_forge!(GitHub);
