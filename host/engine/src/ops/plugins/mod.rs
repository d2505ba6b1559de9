//! Plugins: writing, publishing, installing and pinning them.

mod allow;
mod author;
mod cases;
mod check;
mod gc;
mod install;
mod list;
mod market;
mod publish;
mod remove;
mod resolve;

pub use allow::{Allowed, allow_secret};
pub use author::{BuiltPlugin, NewProject, Workbench};
pub use cases::{CaseResult, TestReport};
pub use check::{PinCheck, check_pins};
pub use gc::{Freed, free_store};
pub use install::{Arrival, Installation};
pub use list::{PluginDetail, PluginRow, list_plugins, show_plugin};
pub use market::{MarketRow, NewMarket, Offer, list_markets, remove_market, search_plugins};
pub use publish::{Destination, MarketMade, Published, init_market, yank};
pub use remove::{Removed, remove_plugin};
pub use towpath_authoring::{Kind, Language};

/// What a slow operation is doing.
pub enum Busy<'a> {
    Downloading {
        what: &'a str,
        done: u64,
        total: u64,
    },
    Building(&'a str),
    /// To native code, once for each user.
    Compiling(&'a str),
    /// A line that a toolchain wrote.
    Toolchain(&'a str),
}

pub type Watch<'a> = &'a dyn Fn(Busy<'_>);

/// Compiles each plugin of a release, and checks it against the contract and its own manifest.
fn check_release(
    runtime: &towpath_runtime::Runtime,
    release: &towpath_registry::Release,
    watch: Watch<'_>,
) -> crate::Result<()> {
    release.packages.iter().try_for_each(|package| {
        watch(Busy::Compiling(&package.manifest.name));
        Ok(runtime.check(package)?)
    })
}
