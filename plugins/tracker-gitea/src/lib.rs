//! The issues of Gitea or Forgejo as the queue, and its pull requests.
//!
//! The host knows nothing of either: this uses only `http` and `remote`.

mod api;
mod forge;
mod reviews;
mod rules;
mod setup;

struct Gitea;

towpath_sdk::export_tracker!(towpath_trackers::Issues<Gitea>);
towpath_sdk::export_forge!(Gitea);
towpath_sdk::export_setup!(Gitea);
