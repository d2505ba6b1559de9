//! One function for each page.

mod issue;
mod overview;
mod plugins;
mod queue;
mod spend;
mod tiles;

use std::path::Path;

use super::board::{Board, Snapshot};
use super::page::{Page, Route, Tab, View, one_line};
use crate::text::plural;

const TABS: [(&str, View); 6] = [
    ("Overview", View::Overview),
    ("Queue", View::Queue),
    ("Pull requests", View::Pulls),
    ("Spend", View::Spend),
    ("Plugins", View::Plugins),
    ("Search", View::Search),
];

pub fn page(board: &Board, route: &Route) -> Page {
    if route.view == View::Pulls {
        board.show_pulls();
    }
    let snapshot = board.snapshot();
    let page = match route.view {
        View::Overview => overview::overview(&snapshot),
        View::Queue => queue::queue(&snapshot, route),
        View::Pulls => queue::pulls(&snapshot),
        View::Spend => spend::spend(board),
        View::Plugins => plugins::plugins(board),
        View::Plugin => plugins::plugin(board, &route.id),
        View::Search => plugins::search(board, &route.query),
        View::Issue => issue::story(board, route),
        View::Log | View::Prompt | View::Diff => issue::text(board, route),
    };
    let tab = |(name, view)| Tab {
        name,
        link: Route::to(view),
        count: count(&snapshot, view),
        is_current: view == route.view,
    };
    let title = TABS
        .iter()
        .find(|(_, view)| *view == route.view)
        .map_or(page.title.as_str(), |(name, _)| name);
    Page {
        project: snapshot.project.as_deref().map(name_of).unwrap_or_default(),
        title: one_line(title),
        tabs: TABS.map(tab).into(),
        is_still: page.is_still && page.sections.iter().all(|section| section.problem.is_none()),
        field: route.view.field(),
        notices: snapshot.notices.latest.into(),
        ..page
    }
}

fn count(snapshot: &Snapshot, view: View) -> Option<usize> {
    let queue = snapshot.queue.current()?;
    let count = match view {
        View::Overview => queue.inbox.len(),
        View::Queue => queue.issues.len(),
        View::Pulls => queue.pulls.as_ref()?.len(),
        _ => 0,
    };
    (count > 0).then_some(count)
}

/// A repository by its folder.
fn name_of(label: &str) -> String {
    one_line(&Path::new(label).file_name().map_or(label.into(), |name| name.to_string_lossy()))
}

fn story_of(id: &str) -> Option<Route> {
    Some(Route::of(View::Issue, id))
}
