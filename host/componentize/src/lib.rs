//! Builds this workspace's Rust plugins into components, for the binary's build script and for tests.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use wasm_encoder::{ComponentSection, CustomSection, RawSection};
use wasmparser::Payload;

const MANIFEST: &str = "towpath:manifest";

/// What Rust plugins are compiled for.
pub const TARGET: &str = "wasm32-unknown-unknown";

/// Variables with which an outer cargo would steer the nested one to the host's target or lints.
const INHERITED: [&str; 9] = [
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_TARGET_DIR",
    "CLIPPY_ARGS",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_WRAPPER",
    "RUSTDOC",
    "RUSTFLAGS",
];

/// A plugin that could not be built.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// No toolchain has the Wasm target. This command provides it.
    #[error(
        "no Rust toolchain here has the {TARGET} target\n\
         hint: run `{0}`"
    )]
    NoTarget(String),
    /// The nested cargo failed, and said why on standard error.
    #[error("the plugins did not compile")]
    Cargo,
    /// The module does not make a component.
    #[error("cannot make a component: {0}")]
    Encode(String),
    /// A file or a program could not be used.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Compiles packages of the workspace at `root`, and returns their core modules in the same order.
pub fn compile(
    root: &Path,
    target_dir: &Path,
    packages: &[&str],
) -> Result<Vec<Vec<u8>>, BuildError> {
    let mut build = cargo().ok_or_else(|| BuildError::NoTarget(remedy(root)))?;
    for name in INHERITED {
        build.env_remove(name);
    }
    build.current_dir(root).env("CARGO_BUILD_BUILD_DIR", target_dir);
    build.env("CARGO_ENCODED_RUSTFLAGS", hiding_paths().join("\x1f"));
    build.args(["--quiet", "--profile", "plugin", "--target-dir"]).arg(target_dir);
    build.args(packages.iter().flat_map(|package| ["--package", package]));
    if !build.status()?.success() {
        return Err(BuildError::Cargo);
    }
    let built = target_dir.join(TARGET).join("plugin");
    let read = |package: &&str| Ok(std::fs::read(built.join(package.replace('-', "_") + ".wasm"))?);
    packages.iter().map(read).collect()
}

/// Flags that keep the builder's home out of the places that panics name, as the components are handed on.
fn hiding_paths() -> Vec<String> {
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let registries = home.and_then(|home| home.join("registry/src").read_dir().ok());
    let mut flags: Vec<String> = (registries.into_iter().flatten().flatten())
        .map(|folder| format!("--remap-path-prefix={}=crates", folder.path().display()))
        .collect();
    flags.sort();
    flags
}

/// The one command that provides the target. `x` prefers micromamba, as some who have rustup cannot reach its server.
fn remedy(root: &Path) -> String {
    match Command::new("micromamba").arg("--version").output() {
        Ok(_) => format!("{} setup", root.join("x").display()),
        Err(_) => format!("rustup target add {TARGET}"),
    }
}

/// Makes a component of a core module, and embeds its manifest.
pub fn pack(module: &[u8], manifest: &str) -> Result<Vec<u8>, BuildError> {
    let encoder = wit_component::ComponentEncoder::default().validate(true).module(module);
    let component = encoder.and_then(|mut encoder| encoder.encode());
    let mut component = component.map_err(|error| BuildError::Encode(format!("{error:#}")))?;
    let section = CustomSection { name: MANIFEST.into(), data: Cow::Borrowed(manifest.as_bytes()) };
    section.append_to_component(&mut component);
    Ok(component)
}

/// A component's exports and its manifest, with none of its code.
pub fn outline(component: &[u8]) -> Result<Vec<u8>, BuildError> {
    let (mut outline, mut depth) = (wasm_encoder::Component::new(), 0);
    for payload in wasmparser::Parser::new(0).parse_all(component) {
        let payload = payload.map_err(|error| BuildError::Encode(error.to_string()))?;
        let is_kept = match &payload {
            Payload::CustomSection(section) => section.name() == MANIFEST,
            other => matches!(other, Payload::ComponentExportSection(_)),
        };
        match (&payload, payload.as_section()) {
            (Payload::Version { .. }, _) => depth += 1,
            (Payload::End(_), _) => depth -= 1,
            (_, Some((id, range))) if is_kept && depth == 1 => {
                outline.section(&RawSection { id, data: &component[range] });
            }
            _ => {}
        }
    }
    Ok(outline.finish())
}

/// The start of a `cargo build` for the Wasm target, if any toolchain has that.
pub fn cargo() -> Option<Command> {
    let (cargo, rustc) = toolchain()?;
    let mut build = Command::new(cargo);
    build.args(["build", "--target", TARGET]).env("RUSTC", rustc);
    Some(build)
}

/// The user's own cargo and rustc if they have the target, else those that `./x` keeps.
fn toolchain() -> Option<(OsString, OsString)> {
    let own = |variable: &str, program: &str| std::env::var_os(variable).unwrap_or(program.into());
    let cache =
        std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let kept = cache.map(|cache| cache.join("towpath-dev/wasm-rust/bin"));
    let kept = kept.map(|bin| (bin.join("cargo").into(), bin.join("rustc").into()));
    [(own("CARGO", "cargo"), own("RUSTC", "rustc"))].into_iter().chain(kept).find(|(_, rustc)| {
        let printed =
            Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output();
        printed
            .is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
    })
}
