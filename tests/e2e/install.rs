//! The release archive and its install script. `./x trial` tries `cargo install`, which takes too long for a test.

use crate::examples::example;
use crate::support::process::Ran;
use crate::support::server::{Server, answer};
use crate::support::{World, assert_has, tools};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Packages a binary in a folder, as `./x dist` does.
pub fn package(world: &World, binary: &str, folder: &str) {
    let script = tools::source("release/package.sh");
    world.sh(&format!("'{}' {binary} $(uname -m)-unknown-linux-gnu {folder}", script.display()));
}

/// Without its symbols, which are half of it.
pub fn package_towpath(world: &World, folder: &str) {
    world.sh(&format!("strip -o ../stripped '{}'", env!("CARGO_BIN_EXE_towpath")));
    package(world, "../stripped", folder);
    world.sh("rm ../stripped");
}

/// A release whose binary only knows its version.
fn package_dummy(world: &World, version: &str, page: &str) {
    world.write_script("dummy", &format!(r#"case $1 in man) mkdir -p "$2"; touch "$2/{page}" ;; *) echo towpath {version} ;; esac"#));
    package(world, "./dummy", "releases");
}

fn install(world: &World, arguments: &[&str]) -> Ran {
    world.command(world.root.join("releases/install.sh")).args(arguments).output().unwrap().into()
}

#[test]
fn what_is_installed_from_the_archive_passes_its_demo_and_has_its_manuals() {
    let world = World::empty();
    package_towpath(&world, "releases");
    install(&world, &[])
        .exits(0)
        .says(&format!("Installed towpath {VERSION}"))
        .says("to your PATH");
    assert_has(&world.sh("rm -r releases; ~/.local/bin/towpath demo"), "3 landed.");
    let complete =
        "COMP_WORDS=(towpath dash); COMP_CWORD=1; _towpath towpath dash towpath; echo $COMPREPLY";
    assert_eq!(
        world.sh(&format!(
            "bash -c '. ~/.local/share/bash-completion/completions/towpath; {complete}'"
        )),
        "dashboard"
    );
    assert_has(&world.sh("cat ~/.local/share/man/man1/towpath-issue-add.1"), r"\-\-after");
}

#[test]
fn it_pins_a_version_upgrades_and_removes_only_its_own_files() {
    let world = World::empty();
    package_dummy(&world, "0.9.0", "old.1");
    package_dummy(&world, "0.10.0", "new.1");
    let prefix = world.top.join("a prefix").display().to_string();
    let state = || world.sh("cd '../a prefix'; bin/towpath; ls share/man/man1");
    install(&world, &["--prefix", &prefix, "--version", "v0.9.0"]).exits(0);
    assert_eq!(state(), "towpath 0.9.0\nold.1");
    let folder = world.root.clone();
    let server = Server::start(move |request| {
        std::fs::read(folder.join(&request.path[1..]))
            .map_or(answer(404, b""), |bytes| answer(200, &bytes))
    });
    install(&world, &["--prefix", &prefix, "--from", &format!("{}/releases/", server.address)])
        .exits(0);
    assert_eq!(state(), "towpath 0.10.0\nnew.1");

    install(&world, &["--prefix", &prefix, "--version", "0.1"])
        .exits(2)
        .says("has no towpath 0.1 ");
    install(&world, &["--prefix", &prefix, "--from", &server.address])
        .exits(2)
        .says("cannot fetch");
    world.sh("for archive in releases/towpath-0.9.0-*; do echo >> $archive; done");
    install(&world, &["--prefix", &prefix, "--version", "0.9.0"])
        .exits(2)
        .says("does not match its checksum");
    assert_eq!(state(), "towpath 0.10.0\nnew.1");

    world.write("../a prefix/share/towpath/work", "mine");
    install(&world, &["--prefix", &prefix, "--uninstall"]).exits(0);
    assert_eq!(world.sh("cd '../a prefix'; find . -type f"), "./share/towpath/work");
    install(&world, &["--prefix", &prefix, "--uninstall"]).exits(2).says("has installed nothing");
}

#[test]
fn the_manuals_three_lines_install_pin_and_remove() {
    let world = World::empty();
    package_dummy(&world, "0.1.0", "old.1");
    package_dummy(&world, "0.2.0", "new.1");
    let lines = example("install", "install.sh");
    let version_after = |line| {
        world.sh(&format!("cd releases\n{line}"));
        world.sh("~/.local/bin/towpath || echo none")
    };
    let versions: Vec<_> = lines.lines().map(version_after).collect();
    assert_eq!(versions, ["towpath 0.2.0", "towpath 0.1.0", "none"]);
}

#[test]
fn the_sdks_package_holds_the_contract_and_the_licence() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["package", "--list", "--allow-dirty", "--offline", "--package", "towpath-sdk"]);
    Ran::from(cargo.output().unwrap())
        .exits(0)
        .says("wit/deps/gate.wit")
        .says("LICENSE")
        .says("README.md");
}
