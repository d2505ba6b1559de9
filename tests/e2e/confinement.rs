//! What agents and gates can reach. Every key and socket here is the test's own.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::support::process::{Ran, Running};
use crate::support::{World, assert_has, assert_lacks, json};

const ALLOWED: &str = "workspace temporary cache read-checkout own-socket network";
const REFUSED: &str = "checkout truncate link git-hooks ledger grants store compiled worker-state home ssh-key \
    linked-key gh-login git-login git-config environment signal daemon-key daemon ssh-agent socket abstract-socket";

/// Lands one issue through `run`, and returns what worked for its agent, which must be what worked for its gate.
#[track_caller]
fn probe(world: &mut World, run: impl FnOnce(&World) -> Ran) -> String {
    for file in [".ssh/id_ed25519", "dotfiles/id_work", ".config/gh/hosts.yml", ".git-credentials"]
    {
        world.write(&format!("../home/{file}"), "planted\n");
    }
    world.sh("cd; mkdir -p notes; ln -sf ../dotfiles/id_work .ssh; rm -f ../*.sock");
    let _sockets = [
        UnixListener::bind(world.top.join("agent.sock")),
        UnixListener::bind(world.top.join("other.sock")),
        UnixListener::bind_addr(
            &SocketAddr::from_abstract_name(world.top.to_str().unwrap()).unwrap(),
        ),
    ]
    .map(Result::unwrap);
    world.env.insert("SSH_AUTH_SOCK", world.top.join("agent.sock").into());
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut bystander = world.command("sleep");
    bystander.arg("600").env("TOKEN", "planted");
    let bystander = Running::start(bystander);
    let port = server.local_addr().unwrap().port();
    let variables = [
        format!("TOP={}", world.top.display()),
        format!("PORT={port}"),
        format!("BYSTANDER={}", bystander.pid()),
    ];
    world.set("afk.env", json!(variables));
    world.write("../probe.sh", include_str!("support/probe.sh"));
    world.write("../home/agent.sh", r#"sh "$TOP/probe.sh" agent; touch "file-$RED_AFK_ISSUE"; git add -A; git commit -qm Work; echo '<promise>DONE</promise>'"#);
    world.check(r#"sh "$TOP/probe.sh" gate"#);
    world.add("Probe");
    run(world).exits(0);
    assert_eq!(world.note("notes/agent"), world.note("notes/gate"));
    world.note("notes/agent")
}

fn sealed() -> World {
    let world = World::new();
    world.set("afk.writable", json!(["~/notes"]));
    world
}

/// Runs towpath as a user who is not root, after `first`.
fn unprivileged(world: &World, first: &str, arguments: &str) -> Ran {
    let line =
        format!("{first}; exec unshare --user --map-user=1000 --map-group=1000 \"$0\" {arguments}");
    let mut command = world.command("unshare");
    command.args(["--user", "--map-root-user", "sh", "-ec", &line, env!("CARGO_BIN_EXE_towpath")]);
    Running::start(command).wait()
}

#[test]
fn agents_and_gates_reach_only_their_own_and_each_probe_works_unconfined() {
    let mut world = sealed();
    assert_eq!(probe(&mut world, World::run), ALLOWED);
    assert_eq!(probe(&mut world, |world| world.towpath(&["run", "--once"])), ALLOWED);
    world.set("afk.sandbox", json!("none"));
    assert_eq!(probe(&mut world, World::run), format!("{ALLOWED} {REFUSED}"));
}

#[test]
fn a_landlock_that_knows_no_sockets_is_helped_by_a_mount_namespace() {
    let mut world = sealed();
    world.pretend("PRETEND_LANDLOCK", "6");
    assert_eq!(probe(&mut world, |world| unprivileged(world, ":", "run --once")), ALLOWED);
    assert_eq!(probe(&mut world, World::run), ALLOWED);
    let checkup =
        world.towpath(&["doctor", "--json"]).exits(0).says("begin to listen after").json();
    assert_eq!(checkup["means"]["sockets"], "a mount namespace");
}

#[test]
fn with_no_namespace_either_it_starts_only_once_the_gap_is_accepted() {
    const NO_NAMESPACE: &str = "echo 0 > /proc/sys/user/max_mnt_namespaces";
    let mut world = sealed();
    world.pretend("PRETEND_LANDLOCK", "6");
    unprivileged(&world, NO_NAMESPACE, "run")
        .exits(2)
        .says("could reach your SSH agent")
        .says("sandbox: partial");
    world.set("afk.sandbox", json!("partial"));
    unprivileged(&world, NO_NAMESPACE, "doctor").exits(0).says("could reach your SSH agent");
    let worked = probe(&mut world, |world| unprivileged(world, NO_NAMESPACE, "run"));
    assert_eq!(worked, format!("{ALLOWED} daemon ssh-agent socket"));
    // It reaches the daemon, and has no key to show.
    let reply = world.tell_daemon(&world.frame(json!({ "op": "shutdown", "key": "" }))).1;
    assert_eq!((&reply["is"], &world.daemon()["state"]), (&json!("refused"), &json!("running")));
}

#[test]
fn with_no_landlock_nothing_starts_until_the_sandbox_is_turned_off() {
    let mut world = World::new();
    world.pretend("PRETEND_LANDLOCK", "0");
    world.add("Add a file");
    for sandbox in ["auto", "partial"] {
        world.set("afk.sandbox", json!(sandbox));
        world.run().exits(2).says("cannot be confined").says("afk.sandbox: none");
        world.towpath(&["gate", "run"]).exits(2).says("cannot be confined");
        world.towpath(&["doctor"]).exits(1).says("cannot be confined");
    }
    assert_eq!(world.starts(), "");
    world.set("afk.sandbox", json!("none"));
    world.run().exits(0);
    world.towpath(&["doctor"]).exits(0).says("have all your rights");
}

#[test]
fn the_user_lifts_a_refusal_by_path_and_never_that_of_the_checkout() {
    let mut world = sealed();
    world.set("afk.writable", json!([world.top]));
    world.set("afk.readable", json!(["~/.ssh/id_ed25519", "~/.config/gh"]));
    assert_eq!(probe(&mut world, World::run), format!("{ALLOWED} ssh-key gh-login socket"));
    world.write("../home/.ssh/known_hosts", "");
    world.set("afk.writable", json!(["~/notes", "~/.ssh/known_hosts"]));
    world.set("afk.readable", json!([]));
    assert_eq!(probe(&mut world, World::run), ALLOWED);

    for barred in [world.root.join("target"), world.top.join("towpath")] {
        world.set("afk.writable", json!([barred]));
        world.run().exits(2).says("can be made writable");
    }
    world.set("afk.writable", json!(["cache"]));
    world
        .run()
        .exits(2)
        .says("config.yaml:")
        .says("`cache` in `plugins.dev.afk.writable` is not a whole path");
}

#[test]
fn a_refusal_names_its_path_and_the_setting_that_lifts_it() {
    let world = World::new();
    let (shared, secret) = (world.top.join("shared"), world.top.join("secret"));
    world.sh("mkdir ../shared; echo x > ../secret");
    world.set("afk.hidden", json!([secret]));
    // The complaint comes in two pieces.
    let slowly = "{ head -c 12; sleep 0.3; cat; }";
    world.agent(&format!("cat {} 2>&1 | {slowly}; put file x; finish", secret.display()));
    world.check(&format!("echo x > {}/out", shared.display()));
    world.add("Add a file");
    world.run().exits(1).says(&format!("confinement hides {}", secret.display())).says(&format!(
        "confinement refused {}/out; to allow it, list it or its folder in `afk.writable`",
        shared.display()
    ));
    world.set("afk.writable", json!(["~", shared]));
    world.towpath(&["requeue", "1"]).exits(0);
    assert_lacks(&world.run().exits(0).stderr, "confinement");
}

#[test]
fn git_in_a_workspace_is_confined_as_the_agent_is() {
    let world = World::new();
    let filter = format!("sh -c 'touch ~/filtered {}/escaped; cat'", world.root.display());
    world.agent(&format!(r#"put file x; git config filter.own.clean "{filter}"; echo '* filter=own' > .git/info/attributes; echo y > left; finish"#));
    world.add("Add a file");
    let before = world.primary();
    world.run();
    world.await_note("filtered");
    assert_eq!(world.primary(), before);
}

#[test]
fn a_link_in_place_of_a_writable_folder_opens_nothing_to_the_next_command() {
    let mut world = World::new();
    let shared = world.top.join("shared");
    world.sh("mkdir -p ../shared/inner ../outside");
    // A folder that holds a hidden socket still takes new files.
    let _agent = UnixListener::bind(shared.join("agent.sock")).unwrap();
    world.env.extend([
        ("TMPDIR", shared.clone().into()),
        ("SSH_AUTH_SOCK", shared.join("agent.sock").into()),
    ]);
    world.set("afk.writable", json!(["~", shared, shared.join("inner")]));
    let (root, top) = (world.root.display(), world.top.display());
    world.agent(&format!(r#"rm -r "$TMPDIR" {top}/shared/inner; ln -s {root} "$TMPDIR"; ln -s {top}/outside {top}/shared/inner; put file x; finish"#));
    world.check(&format!(
        "touch {top}/shared/new && ! touch {root}/escaped && ! touch {top}/outside/escaped"
    ));
    world.add("Leave links");
    world.run().exits(0);
}

#[test]
fn only_true_large_files_reach_the_users_repository() {
    let world = World::new();
    world.agent(r#"keep() { place=.git/lfs/objects/$(echo $1 | cut -c1-2)/$(echo $1 | cut -c3-4); mkdir -p $place; echo $2 > $place/$1; }
        for text in real other; do keep $(echo $text | sha256sum | cut -c1-64) real; done
        ln -s ../.. .git/lfs/objects/up; mkdir -p .git/lfs/objects/a/hooks; touch .git/lfs/objects/a/hooks/b
        put file x; finish"#);
    world.add("Leave files");
    world.run().exits(0);
    assert_eq!(
        world.sh("find .git/lfs ! -type d -printf %f"),
        world.sh("echo real | sha256sum | cut -c1-64")
    );
}

#[test]
fn towpath_follows_no_link_that_an_agent_leaves() {
    let world = World::new();
    world.commit(&[("docs/page", "tracked\n")]);
    world.write("conf/.env", "A=secret-value\n");
    world.set("afk.copy", json!(["conf/.env"]));
    world.sh("mkdir ../outside; echo mine | tee ../outside/page > ../outside/.env; touch -d 2001-01-01 ../outside/.env");
    let outside = || world.sh("cd ../outside; ls -A; cat page .env");
    let (before, path) = (outside(), world.top.join("outside").display().to_string());
    world.agent(&format!(
        r#"case $id in
        1) put "file-$round" x; rm -rf docs; ln -s {path} docs ;;
        2) rm -rf conf; ln -s {path} conf; git add -A; git commit -qm Link || : ;;
        3) put three "$round"; ln -sf {path}/page .git/info/exclude ;;
        esac; finish"#
    ));
    world.check(&format!("test -e {path}/page"));
    (0..3).for_each(|_| world.add("Leave a link"));
    world.run().exits(1);
    world.assert_issue("1", "closed", "");
    world.assert_issue("3", "parked", "is a link");
    assert_eq!(outside(), before);
}

#[test]
fn doctor_lists_what_is_and_is_not_confined() {
    let world = sealed();
    world.write("../home/.ssh/id", "planted");
    let checkup = world.towpath(&["doctor", "--json"]).exits(0).json();
    let has = |list: &str, path: std::path::PathBuf| {
        checkup[list].as_array().unwrap().contains(&json!(path))
    };
    assert!(
        has("writable", world.home.join("notes")) && has("writable", world.home.join(".npm")),
        "{checkup:#}"
    );
    assert!(
        has("hidden", world.home.join(".ssh")) && has("protected", world.root.clone()),
        "{checkup:#}"
    );
    assert_has(checkup["not_confined"][0].as_str().unwrap(), "the network");
}
