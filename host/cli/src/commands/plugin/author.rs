use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::HumanBytes;
use serde::de::DeserializeOwned;
use serde_json::json;
use towpath_engine::ops::{
    self, BuiltPlugin, Destination, Kind, Language, Published, TestReport, Workbench,
};
use towpath_engine::{Result, Stop};
use towpath_registry::{Home, Point};

use super::bullets;
use crate::EMBEDDED;
use crate::busy::watched;
use crate::ui::Ui;

const POINTS: [&str; 15] = [
    "gate",
    "runner",
    "tracker",
    "forge",
    "workflow",
    "landing",
    "context",
    "setup",
    "tiers",
    "lifecycle",
    "tools",
    "guard",
    "adapter",
    "skills",
    "filter",
];

#[derive(clap::Subcommand)]
pub enum AuthorCommand {
    /// Start a small, working project
    New {
        /// An extension point, or a bundle
        #[arg(value_parser = PossibleValuesParser::new(POINTS.into_iter().chain(["bundle"])))]
        kind: String,
        /// Its name, which is its new folder's too
        name: PathBuf,
        /// A gate may be in any of these; the other kinds start in Rust
        #[arg(long, default_value = "rust", value_parser = one_of::<Language>(&["rust", "python", "js", "c"]))]
        lang: Language,
    },
    /// Build a project with its language's toolchain, and check it against the contract
    Build {
        /// Its folder
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Run the cases in cases.toml in the real sandbox, building first if need be. Exits 1 if one fails
    Test {
        /// A project's folder, or a .wasm file that has cases.toml beside it
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Add a version to a marketplace, building first if need be
    Publish {
        /// A project's folder, or a .wasm file
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Publish the bundles that this binary embeds instead
        #[arg(long, conflicts_with = "path")]
        embedded: bool,
        #[command(flatten)]
        market: MarketArgs,
    },
    /// Withdraw a version: it is chosen no more, and locks that pin it still get it
    Yank {
        /// NAME@VERSION
        release: String,
        /// Offer it again
        #[arg(long)]
        undo: bool,
        #[command(flatten)]
        market: MarketArgs,
    },
    /// Write out the contract, for a language that has no starter
    Wit {
        /// Where to write it. Its world is `plugin`
        #[arg(default_value = "wit")]
        folder: PathBuf,
        /// What the world exports; may be repeated
        #[arg(long, default_value = "gate", value_parser = one_of::<Point>(&POINTS))]
        export: Vec<Point>,
        /// The world imports what this allows [default: plugin.toml, if it is there; else `repo`]
        #[arg(long, value_name = "FILE")]
        manifest: Option<PathBuf>,
    },
    /// Add a manifest to a component that was built by other means
    Pack {
        /// The .wasm file
        component: PathBuf,
        /// Its manifest
        #[arg(long, default_value = "plugin.toml", value_name = "FILE")]
        manifest: PathBuf,
        /// Where to write the plugin [default: NAME.wasm, beside the manifest]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct MarketArgs {
    /// The marketplace: its folder, its oci:// address, or else your name for it
    #[arg(long, alias = "to")]
    market: String,
    /// The minisign key that signs it [default: the one that `market init` kept]
    #[arg(long, value_name = "FILE")]
    secret_key: Option<PathBuf>,
}

impl MarketArgs {
    fn destination<'a>(&'a self, here: &'a Path) -> Destination<'a> {
        Destination { to: &self.market, here, secret_key: self.secret_key.as_deref() }
    }
}

fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    words: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value::<T>(word.into()))
}

/// Returns false if a case failed.
pub fn cmd_author(ui: &Ui, command: AuthorCommand) -> Result<bool> {
    let here = std::env::current_dir()?;
    match command {
        AuthorCommand::New { kind, name, lang } => {
            let kind = serde_json::from_value(kind.into()).map_or(Kind::Bundle, |point| Kind::Plugin(point, lang));
            ui.show(&at_bench(|bench| bench.create(&name, kind))?, |made| {
                let first = match kind {
                    Kind::Bundle => "list its plugins in bundle.toml, then `towpath plugin build`",
                    Kind::Plugin(_, Language::Js) => "`npm install`, then `towpath plugin test`",
                    Kind::Plugin(..) => "`towpath plugin test`",
                };
                format!("Wrote {0}/: {1}\nNext, in {0}/: {first}", made.folder.display(), made.files.join(", "))
            })
        }
        AuthorCommand::Build { folder } => ui.show(&at_bench(|bench| bench.build(&folder))?, built),
        AuthorCommand::Pack { component, manifest, output } => ui.show(&at_bench(|bench| bench.pack(&component, &manifest, output.as_deref()))?, built),
        AuthorCommand::Test { path } => {
            let report = at_bench(|bench| bench.test(&path, &Stop::default()))?;
            return ui.show(&report, outcomes).map(|()| report.passed);
        }
        AuthorCommand::Publish { embedded: true, market, .. } => {
            let all = at_bench(|bench| bench.publish_embedded(&market.destination(&here)))?;
            ui.show(&all, |all| all.iter().map(published).collect::<Vec<_>>().join("\n"))
        }
        AuthorCommand::Publish { path, market, .. } => {
            ui.show(&at_bench(|bench| bench.publish(&path, &market.destination(&here)))?, published)
        }
        AuthorCommand::Yank { release, undo, market } => ui.show(&ops::yank(&Home::find()?, &market.destination(&here), &release, !undo)?, published),
        AuthorCommand::Wit { folder, export, manifest } => {
            let manifest = manifest.or_else(|| Some(PathBuf::from("plugin.toml")).filter(|path| path.exists()));
            at_bench(|bench| bench.write_contract(&folder, &export, manifest.as_deref()))?;
            ui.show(&json!({ "folder": folder, "world": "plugin" }), |_| {
                format!("Wrote {}/. Build a component for its world `plugin`, then use `towpath plugin pack`.", folder.display())
            })
        }
    }
    .map(|()| true)
}

fn at_bench<T>(work: impl FnOnce(&Workbench<'_>) -> Result<T>) -> Result<T> {
    watched(|watch| work(&Workbench { home: Home::find()?, embedded: EMBEDDED, watch }))
}

fn built(plugin: &BuiltPlugin) -> String {
    let BuiltPlugin { name, version, file, bytes, permissions_in_words, .. } = plugin;
    format!(
        "Built {name} {version}: {} ({})\nUsers will be told that it may:{}",
        file.display(),
        HumanBytes(*bytes as u64),
        bullets(permissions_in_words)
    )
}

fn published(Published { name, version, source, outcome }: &Published) -> String {
    format!("{name} {version} in {source}: {outcome}.")
}

fn outcomes(report: &TestReport) -> String {
    let lines = report.cases.iter().flat_map(|case| {
        let failure = case.failure.iter().flat_map(|failure| failure.lines());
        // A trap quotes what was printed before it.
        let is_new = |line: &&String| {
            !case.failure.as_ref().is_some_and(|failure| line.len() > 20 && failure.contains(*line))
        };
        let details = failure
            .map(|line| format!("      {line}"))
            .chain(case.log.iter().filter(is_new).map(|line| format!("      log: {line}")));
        [format!("{}  {}", if case.failure.is_some() { "FAIL" } else { "ok  " }, case.name)]
            .into_iter()
            .chain(details)
            .collect::<Vec<_>>()
    });
    let passed = report.cases.iter().filter(|case| case.failure.is_none()).count();
    format!(
        "{}\n\n{passed} of {} passed.",
        lines.collect::<Vec<_>>().join("\n"),
        report.cases.len()
    )
}
