use std::path::PathBuf;

use towpath_engine::Result;
use towpath_engine::ops::{self, Destination, MarketRow, NewMarket};

use crate::text::table;
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum MarketCommand {
    /// Add a marketplace: show its key, ask you, and pin that key
    Add {
        /// A folder, https://HOST/PATH, git+URL or oci://HOST/PATH
        source: String,
        /// Your name for it [default: its own]
        #[arg(long)]
        name: Option<String>,
        /// The key that its publisher gave you. If it matches, you are not asked
        #[arg(long)]
        key: Option<String>,
    },
    /// List your marketplaces and their keys
    List,
    /// Forget a marketplace. What you installed from it stays
    Remove {
        /// Your name for it
        name: String,
    },
    /// Make an empty marketplace of your own, and a key to sign it
    Init {
        /// A folder, or oci://HOST/PATH
        source: String,
        /// What to call it [default: the last part of its source]
        #[arg(long)]
        name: Option<String>,
        /// A minisign key to sign it with, or where to put a new one [default: a new one, in your towpath folder]
        #[arg(long, value_name = "FILE")]
        secret_key: Option<PathBuf>,
    },
}

pub fn cmd_market(ui: &Ui, command: MarketCommand) -> Result<()> {
    let (home, here) = (crate::commands::home()?, std::env::current_dir()?);
    match command {
        MarketCommand::Add { source, name, key } => {
            let market = NewMarket::plan(&home, &source, &here, name.as_deref(), key.as_deref())?;
            let MarketRow { name, source, key } = &market.row;
            if market.needs_consent {
                let what = format!(
                    "Marketplace `{name}` at {source} offers {}, signed by the key\n\n  {key}\n\nCompare that with the key that its publisher gives.",
                    crate::text::plural(market.offers, "plugin")
                );
                ui.confirm(&what, "Trust this key?")?;
            }
            ui.show(&market.apply()?, |row| {
                format!("Added `{}`, and pinned its key {}.", row.name, row.key)
            })
        }
        MarketCommand::List => ui.show(&ops::list_markets(&home)?, |rows| match rows.as_slice() {
            [] => "You have no marketplace. Add one with `towpath market add SOURCE`.".into(),
            rows => table(
                ["MARKET", "SOURCE", "KEY"],
                rows.iter().map(|row| [&row.name, &row.source, &row.key].map(String::clone)),
            ),
        }),
        MarketCommand::Remove { name } => {
            ui.show(&ops::remove_market(&home, &name)?, |row| format!("Removed `{}`.", row.name))
        }
        MarketCommand::Init { source: place, name, secret_key } => {
            let destination =
                Destination { to: &place, here: &here, secret_key: secret_key.as_deref() };
            ui.show(&ops::init_market(&home, &destination, name.as_deref())?, |made| {
                let (MarketRow { name, source, key }, secret) = (&made.row, made.secret_key_file.display());
                format!(
                    "Made the marketplace `{name}` at {source}.\nIts secret key is in {secret}. Back that up: nothing can be published without it.\n\n\
                     To publish: towpath plugin publish --market {place}\nTo use it:  towpath market add {place} --key {key}"
                )
            })
        }
    }
}
