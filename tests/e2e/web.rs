//! A marketplace on an HTTPS server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::model::without_network;
use crate::support::process::{Running, wait_until};
use crate::support::server::{Request, Server, answer, redirect};
use crate::support::{World, assert_has, assert_lacks};

/// A world that trusts a server, which has its marketplace's files and may spoil each answer.
fn served(spoil: impl Fn(&Request, Vec<u8>) -> Vec<u8> + Send + Sync + 'static) -> (World, Server) {
    let mut world = World::new();
    world.towpath(&["market", "init", "../shelf"]).exits(0);
    world.publish("../shelf", "no-todo", "1.0.0", "");
    let top = world.top.clone();
    let (server, certificate) = Server::start_tls(move |request| {
        spoil(
            request,
            fs_err::read(top.join(&request.path[1..]))
                .map_or_else(|_| answer(404, b""), |file| answer(200, &file)),
        )
    });
    world.write("../root.pem", &certificate);
    world.env.insert("SSL_CERT_FILE", world.top.join("root.pem").into());
    (world, server)
}

#[test]
fn only_commands_that_say_so_download_and_an_unknown_certificate_is_refused() {
    let (mut world, server) = served(|_, whole| whole);
    let address = format!("{}/shelf", server.address);
    let trusted = world.env.remove("SSL_CERT_FILE").unwrap();
    world.assert_refused(&["market", "add", &address, "--yes"], "certificate");
    world.env.insert("SSL_CERT_FILE", trusted);
    world.towpath(&["market", "add", &address, "--yes"]).exits(0);
    world
        .towpath(&["plugin", "install", "no-todo", "--yes"])
        .exits(0)
        .says("downloading no-todo 1.0.0");

    let (asked, colleague) = (server.requests().len(), world.colleague());
    world.assert_gate_blocks("no-todo", "TODO");
    for command in [
        "plugin sync",
        "plugin list",
        "market list",
        "plugin gc --dry-run",
        "gate run",
        "setup --yes",
    ] {
        world.towpath(&command.split(' ').collect::<Vec<_>>()).exits(0);
    }
    colleague.run().exits(2);
    colleague.towpath(&["plugin", "sync", "--check"]).exits(0);
    assert_eq!(server.requests().len(), asked);
}

#[test]
fn a_download_that_is_cut_changes_nothing_and_works_the_next_time() {
    let is_cut = Arc::new(AtomicBool::new(true));
    let cuts = is_cut.clone();
    let (world, server) = served(move |request, mut whole| {
        whole.truncate(if request.path.ends_with(".wasm") && cuts.load(Ordering::SeqCst) {
            5000
        } else {
            usize::MAX
        });
        whole
    });
    world.towpath(&["market", "add", &format!("{}/shelf/", server.address), "--yes"]).exits(0);
    world.assert_refused(&["plugin", "install", "no-todo", "--yes"], "was cut short");
    is_cut.store(false, Ordering::SeqCst);
    world.install("no-todo");
}

#[test]
fn a_private_server_takes_its_own_token_which_no_file_gets() {
    let (mut world, server) = served(|request, whole| {
        if request.head.contains("authorization: bearer fake-token") {
            whole
        } else {
            answer(401, b"")
        }
    });
    let add = ["market", "add", &format!("{}/shelf", server.address), "--yes"];
    world.env.insert("TOWPATH_TOKEN_EXAMPLE_ORG", "fake-token".into());
    world.assert_refused(&add, "TOWPATH_TOKEN_LOCALHOST");
    world.env.insert("TOWPATH_TOKEN_LOCALHOST", "fake-token".into());
    world.towpath(&add).exits(0);
    world.install("no-todo");
    assert_lacks(
        &world.sh("cat .red/towpath.lock ../towpath/markets-v1/markets.toml"),
        "fake-token",
    );
}

#[test]
fn the_proxy_is_used_unless_the_host_is_exempt() {
    without_network(|| {
        let (mut world, server) = served(|_, whole| whole);
        let proxy = Server::proxy_to(&server);
        world.env.insert("HTTPS_PROXY", proxy.address.clone().into());
        world.towpath(&["market", "add", &format!("{}/shelf", server.address), "--yes"]).exits(0);
        assert_has(&proxy.requests()[0].head, "connect localhost:");
        let asked = proxy.requests().len();
        world.env.insert("NO_PROXY", "localhost".into());
        world.install("no-todo");
        assert_eq!(proxy.requests().len(), asked);
    });
}

#[test]
fn a_token_does_not_follow_redirects_to_another_host() {
    let mirror =
        Server::start(
            |request| if request.path == "/one" { redirect("/two") } else { answer(404, b"") },
        );
    let elsewhere = format!("{}/one", mirror.address);
    let (mut world, origin) = (World::empty(), Server::start(move |_| redirect(&elsewhere)));
    world.env.insert("TOWPATH_TOKEN_LOCALHOST", "fake-token".into());
    world
        .towpath(&["market", "add", &origin.address.replace("127.0.0.1", "localhost")])
        .exits(2)
        .says("has no index.json");
    assert_has(&origin.requests()[0].head, "fake-token");
    assert_eq!(
        mirror
            .requests()
            .iter()
            .map(|request| request.head.contains("fake-token"))
            .collect::<Vec<_>>(),
        [false, false]
    );
}

#[test]
fn a_slow_download_fills_a_bar_on_a_terminal() {
    let world = World::new();
    world.towpath(&["market", "init", "../shelf"]).exits(0);
    world.publish("../shelf", "no-todo", "1.0.0", "");
    let top = world.top.clone();
    let server = Server::start_stalling(move |request| {
        let whole = answer(200, &fs_err::read(top.join(&request.path[1..])).unwrap());
        let sent = if request.path.ends_with(".wasm") { whole.len() / 2 } else { whole.len() };
        (whole, sent)
    });
    world.towpath(&["market", "add", &format!("{}/shelf", server.address), "--yes"]).exits(0);
    let install = format!(
        "stty cols 80 rows 24; {} plugin install no-todo --yes",
        env!("CARGO_BIN_EXE_towpath")
    );
    let mut terminal = world.command("script");
    terminal.env("TERM", "xterm").args(["-qfec", &install, "../home/screen"]);
    let _installing = Running::start(terminal);
    wait_until("the bar is partly full", || {
        world.note("screen").contains("downloading no-todo 1.0.0 ████")
    });
    assert_has(&world.note("screen"), "█░");
}
