//! A real OCI registry, and a real client beside ours.

use std::net::TcpStream;
use std::path::PathBuf;

use crate::support::model::without_network;
use crate::support::process::{Running, wait_until};
use crate::support::{World, assert_has, json};

/// The port is free, as the network is the test's own.
const REGISTRY: &str = "localhost:5000";
const MARKET: &str = "oci://localhost:5000/team/plugins";
/// The user `tester`, with the password `fake-password`.
const HTPASSWD: &str = "tester:$2b$04$3wHi8Lm/wQC8Arz72dsHT.sju4p9ySdi5EiyXtDLmhEyCXpML2jWi\n";

fn start_registry(world: &World, is_private: bool) -> Running {
    let mut config = json!({ "version": "0.1", "http": { "addr": "127.0.0.1:5000" }, "storage": { "filesystem": { "rootdirectory": world.top.join("blobs") } } });
    if is_private {
        world.write("../htpasswd", HTPASSWD);
        config["auth"] =
            json!({ "htpasswd": { "realm": "test", "path": world.top.join("htpasswd") } });
    }
    world.write("../registry.yml", &config.to_string());
    let mut command = world.command("docker-registry");
    command.args(["serve", "../registry.yml"]);
    let registry = Running::start(command);
    wait_until("the registry listens", || TcpStream::connect(REGISTRY).is_ok());
    registry
}

/// A new user, who has installed these files from a registry, out of which `oras` pulls the same bytes.
///
/// It must be called `without_network`.
pub fn installed_through_a_registry(files: &[PathBuf]) -> World {
    let world = World::new();
    let _registry = start_registry(&world, false);
    world.market(MARKET);
    for file in files {
        let (path, name) = (file.to_str().unwrap(), file.file_stem().unwrap().to_str().unwrap());
        world.towpath(&["plugin", "publish", path, "--market", "plugins"]).exits(0);
        world.install(&format!("plugins/{name}"));
        assert_has(&world.read(".red/towpath.lock"), &format!("{name}.source = \"{MARKET}\""));
        let reference = format!("{REGISTRY}/team/plugins/{name}:{}", world.version_of(name));
        world.sh(&format!(
            "oras pull --plain-http -o ../pulled {reference}; cmp ../pulled/{name}.wasm {path}"
        ));
    }
    world
}

#[test]
fn a_gate_goes_from_new_to_blocking_through_a_registry_and_oras_pulls_it() {
    without_network(|| {
        let world = World::new();
        let registry = start_registry(&world, false);
        world.market(MARKET);
        world.towpath(&["plugin", "new", "gate", "../no-todo", "--lang", "c"]).exits(0);
        world.towpath(&["plugin", "build", "../no-todo"]).exits(0);
        world.towpath(&["plugin", "publish", "../no-todo", "--market", "plugins"]).exits(0);
        world.install("plugins/no-todo");

        let reference = format!("--plain-http {REGISTRY}/team/plugins/no-todo:0.1.0");
        world.sh(&format!(
            "oras pull -o ../pulled {reference}; cmp ../pulled/no-todo.wasm ../no-todo/no-todo.wasm"
        ));
        let fetch = |what: &str| {
            serde_json::from_str::<serde_json::Value>(
                &world.sh(&format!("oras manifest {what} {reference}")),
            )
            .unwrap()
        };
        let (manifest, config) = (fetch("fetch"), fetch("fetch-config"));
        assert_eq!(
            (&manifest["config"]["mediaType"], &manifest["layers"][0]["mediaType"]),
            (&json!("application/vnd.wasm.config.v0+json"), &json!("application/wasm"))
        );
        assert_eq!(
            (&config["os"], &config["layerDigests"]),
            (&json!("wasip2"), &json!([manifest["layers"][0]["digest"]]))
        );
        assert_eq!(config["component"]["exports"], json!(["towpath:gate/gate@0.1.0"]));

        world.sh(&format!(
            "cd ..; oras push {reference} {}:application/wasm --disable-path-validation",
            world.gate_file("no-todo", "0.1.0", "clock = true")
        ));
        let colleague = world.colleague();
        colleague.towpath(&["plugin", "sync", "--yes"]).exits(0);
        world.towpath(&["plugin", "yank", "no-todo@0.1.0", "--market", MARKET]).exits(0);
        world.assert_refused(&["plugin", "update"], "0.1.0 (yanked)");
        drop(registry);
        world.assert_gate_blocks("no-todo", "TODO");
        colleague.assert_gate_blocks("no-todo", "TODO");
    });
}

#[test]
fn an_artifact_that_oras_pushed_is_installed_by_reference_and_pinned_by_digest() {
    without_network(|| {
        let world = World::new();
        let _registry = start_registry(&world, false);
        let push = |version: &str| {
            world.gate_file("no-todo", version, "");
            world.sh(&format!(
                "cd ..; oras push --plain-http {REGISTRY}/gate:latest no-todo.wasm:application/wasm"
            ));
        };
        push("1.0.0");
        world.assert_refused(
            &["plugin", "install", &format!("oci://{REGISTRY}/gate:absent")],
            "has no such artifact",
        );
        world
            .towpath(&["plugin", "install", &format!("oci://{REGISTRY}/gate:latest"), "--yes"])
            .exits(0)
            .says("signed by nobody");
        assert_has(&world.read(".red/towpath.lock"), "/gate@sha256:");
        push("2.0.0");
        let colleague = world.colleague();
        colleague.towpath(&["plugin", "sync", "--yes"]).exits(0);
        assert_eq!(colleague.version_of("no-todo"), "1.0.0");

        let blob = world.sh(r#"echo ../blobs/docker/registry/v2/blobs/sha256/*/"$(sha256sum < ../no-todo.wasm | cut -c-64)"/data"#);
        for (damage, words) in [
            ("printf x | dd conv=notrunc bs=1 seek=99 status=none of=", "digest"),
            ("truncate -s 999 ", "cut short"),
        ] {
            world.sh(&format!("{damage}{blob}"));
            let install = ["plugin", "install", &format!("oci://{REGISTRY}/gate:latest"), "--yes"];
            world.assert_refused(&install, words);
        }
    });
}

#[test]
fn a_private_registry_takes_a_variable_or_dockers_credential_helper() {
    without_network(|| {
        let mut world = World::new();
        let _registry = start_registry(&world, true);
        world.assert_refused(&["market", "init", MARKET], "docker login");
        world.env.insert("TOWPATH_TOKEN_LOCALHOST", "tester:fake-password".into());
        world.market(MARKET);
        world.publish(MARKET, "no-todo", "1.0.0", "");
        world.install("no-todo");

        let mut colleague = world.colleague();
        colleague.assert_refused(&["plugin", "sync", "--yes"], "refused access");
        colleague.write(
            "../home/.docker/config.json",
            &json!({ "credHelpers": { REGISTRY: "test" } }).to_string(),
        );
        colleague.write_script(
            "../bin/docker-credential-test",
            r#"cat > /dev/null; echo '{"Username": "tester", "Secret": "fake-password"}'"#,
        );
        colleague.put_on_path(&colleague.top.join("bin"));
        colleague.towpath(&["plugin", "sync", "--yes"]).exits(0);
    });
}
