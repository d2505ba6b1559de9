//! The real programs that tests and benchmarks use. `./x` provides those that npm does not have.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

pub fn cache() -> PathBuf {
    let named =
        std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    named.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cache")).join("towpath-dev")
}

/// A path in this repository.
pub fn source(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).canonicalize().unwrap()
}

/// The user's own `PATH`, behind the tools that `./x` installed.
pub fn path() -> OsString {
    let own = std::env::var_os("PATH").unwrap();
    std::env::join_paths(
        [cache().join("bin"), cache().join("tools/bin")]
            .into_iter()
            .chain(std::env::split_paths(&own)),
    )
    .unwrap()
}

/// Installs a package from npm, once, and returns the folder that holds its `node_modules`.
pub fn npm_package(name: &str, version: &str) -> PathBuf {
    npm_packages(&[&format!("{name}@{version}")])
}

/// The same for several, each as `NAME@VERSION`.
pub fn npm_packages(packages: &[&str]) -> PathBuf {
    let name = packages.join("+");
    let folder = cache().join("npm").join(name.replace('/', "-"));
    fs_err::create_dir_all(&folder).unwrap();
    let turn = std::fs::File::open(&folder).unwrap();
    turn.lock().unwrap();
    if !folder.join("installed").exists() {
        fs_err::write(folder.join("package.json"), "{}").unwrap();
        let mut install = Command::new("npm");
        install.args(["install", "--no-audit", "--no-fund"]).args(packages);
        let output =
            install.current_dir(&folder).env("PATH", path()).output().expect("npm is installed");
        assert!(
            output.status.success(),
            "cannot install {name}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        fs_err::write(folder.join("installed"), "").unwrap();
    }
    folder
}

/// Where the real user's Rust is, for a test with a home of its own.
pub fn rustup_home() -> OsString {
    std::env::var_os("RUSTUP_HOME")
        .unwrap_or_else(|| std::env::home_dir().unwrap().join(".rustup").into())
}
