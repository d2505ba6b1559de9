//! Machines that keep nothing: a job on Actions, a container, and Kubernetes' pods.

use crate::examples::example;
use crate::install::{VERSION, package_towpath};
use crate::support::forge::{Forge, on_github};
use crate::support::model::without_network_as_root;
use crate::support::podman::BASE;
use crate::support::process::{Ran, Running};
use crate::support::{World, assert_has, assert_lacks, json, tools};

const CALLER: &str = ".github/workflows/towpath.yml";

#[test]
fn setup_writes_a_caller_and_every_workflow_passes_actionlint() {
    on_github(|forge| {
        let setup =
            |release: &str| forge.towpath(&["setup", "--yes", "--no-proof", "--actions", release]);
        setup("acme/towpath@v1\nrun: x").exits(2).says("is not OWNER/REPO@REF");
        forge.set("afk.default_runner", json!("codex"));
        setup("acme/towpath@1.0").says("add the secrets TOWPATH_TOKEN and CODEX_API_KEY");
        let (caller, remote) = (forge.read(CALLER), "acme/towpath/.github/workflows/lane.yml@1.0");
        assert_has(&caller, remote);
        setup("acme/towpath@2.0").says(&format!("{CALLER} is there already, and is yours"));
        assert_eq!(forge.read(CALLER), caller);

        // What is called by a local path has its inputs and secrets checked.
        forge.write(CALLER, &caller.replace(remote, "./.github/workflows/lane.yml"));
        let source = tools::source("").display().to_string();
        forge.sh(&format!("cp '{source}'/.github/workflows/* .github/workflows; mkdir towpath; cp '{source}/action.yml' towpath; actionlint"));
        forge.sh("sed -i 's/^  grants:/  other:/' towpath/action.yml; ! actionlint");
        let lines = forge.sh(r#"awk '/^ *(- )?[a-z_A-Z-]+:/ { key = $1 == "-" ? $2 : $1 } key == "run:"' towpath/action.yml .github/workflows/*"#);
        assert_has(&lines, "action.sh");
        assert_lacks(&lines, "${{");
    });
}

/// One step of the action, with the variables that a runner and `action.yml` give it. Returns its outputs too.
fn step(forge: &Forge, name: &str, variables: &[(&str, &str)]) -> (Ran, String) {
    let temporary = forge.top.join("runner");
    forge.sh("mkdir -p ../runner; : > ../runner/output; : > ../runner/summary");
    let mut command = forge.command(tools::source("lanes/action.sh"));
    command.arg(name).current_dir(forge.top.join("job")).env("RUNNER_TEMP", &temporary);
    command
        .env("GITHUB_OUTPUT", temporary.join("output"))
        .env("GITHUB_STEP_SUMMARY", temporary.join("summary"));
    command.envs([
        ("GITHUB_REPOSITORY", "acme/widgets"),
        ("GITHUB_EVENT_NAME", "issues"),
        ("GITHUB_ACTOR", "maintainer"),
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
    ]);
    command
        .envs(
            ["TOWPATH_ISSUE", "TOWPATH_GRANTS", "AGENT_KEY_NAME", "AGENT_KEY_VALUE"]
                .map(|name| (name, "")),
        )
        .envs(variables.iter().copied());
    (forge.finish(Running::start(command)), forge.read("../runner/output"))
}

#[test]
fn the_actions_steps_land_an_issue_for_a_writer_and_grant_only_what_is_named() {
    // Its build may need the network.
    drop(World::empty().gate_file("no-todo", "1.0.0", ""));
    on_github(|forge| {
        forge.set("afk.merge.without_ci", json!(true));
        forge.set("afk.runners.command.env", json!(["MODEL_KEY"]));
        forge.agent(r#"mark key "$MODEL_KEY:${GH_TOKEN:-}"; put file x; finish"#);
        fs_err::copy(
            forge.root.join(forge.gate_file("no-todo", "1.0.0", "")),
            forge.root.join("gate.wasm"),
        )
        .unwrap();
        let grant =
            forge.towpath(&["plugin", "install", "gate.wasm", "--yes", "--json"]).exits(0).json()
                [0]["grant"]
                .take();
        forge.sh("git add -A; git commit -qm Adopt; git push -q; git clone -q $(git remote get-url origin) ../job");
        let id = forge.ready("</td> $(touch ~/owned) **bold** ::error::x");

        for (actor, trusted) in [("outsider", false), ("nobody[bot]", false), ("writer", true)] {
            let (ran, outputs) = step(forge, "trust", &[("GITHUB_ACTOR", actor)]);
            assert_eq!((ran.exits(0).code, outputs), (Some(0), format!("trusted={trusted}\n")));
        }
        step(forge, "trust", &[("GITHUB_ACTOR", "writer"), ("GH_TOKEN", "wrong")])
            .0
            .exits(2)
            .says("GitHub answered 401");

        package_towpath(forge, &format!("../site/acme/towpath/releases/download/v{VERSION}"));
        let site = forge.top.join("site").display().to_string();
        let (ran, outputs) = step(
            forge,
            "install",
            &[("GITHUB_SERVER_URL", &site), ("RELEASES_OF", "acme/towpath")],
        );
        ran.exits(0);
        let compiled = outputs.lines().find_map(|line| line.strip_prefix("compiled=")).unwrap();
        forge.sh(&format!(
            "mkdir -p $(dirname {compiled}); cp -P ../towpath/compiled-v1 {compiled}"
        ));

        step(forge, "run", &[("TOWPATH_ISSUE", "1; id")]).0.exits(2).says("is not a number");
        step(forge, "run", &[])
            .0
            .exits(2)
            .says("the lock pins what is not granted")
            .says(grant.as_str().unwrap());
        assert_has(&forge.read("../runner/summary"), "exited with status 2");
        let variables = [
            ("TOWPATH_ISSUE", id.as_str()),
            ("TOWPATH_GRANTS", grant.as_str().unwrap()),
            ("AGENT_KEY_NAME", "MODEL_KEY"),
            ("AGENT_KEY_VALUE", "fake-key"),
        ];
        forge.origin(&format!("update-ref refs/towpath/claims/{id} main"));
        step(forge, "run", &variables).0.exits(0).says("own account put this issue back");
        forge.sh(&example("claims", "push origin :").replace('7', &id));
        let log = step(forge, "run", &variables).0.exits(0).stdout;
        assert!(log.starts_with("::stop-commands::") && log.contains("claimed: </td>"), "{log}");
        assert_eq!((forge.standing(&id), forge.note("key")), ("closed".into(), "fake-key:".into()));
        assert_has(&forge.landed_files(), "file");
        assert_has(
            &forge.read("../runner/summary"),
            "<td>landed</td><td>&lt;/td&gt; $(touch ~/owned)",
        );
        assert!(!forge.home.join("owned").exists());
    });
}

#[test]
fn the_image_lands_an_issue_on_gitea_and_a_second_run_finishes_what_a_killed_one_began() {
    without_network_as_root(|| {
        let mut forge = Forge::gitea();
        forge.world.install_podman("");
        let lanes = tools::source("lanes").display().to_string();
        forge.sh(&format!(
            "mkdir ../image; strip -o ../image/towpath '{}'; cp '{lanes}/Containerfile' '{lanes}/once.sh' ../image
             podman build --quiet --layers=false --isolation chroot --build-arg BASE={BASE} --tag lane ../image",
            env!("CARGO_BIN_EXE_towpath")
        ));
        let agent = r#"cat > /dev/null; commit() { git add -A; git commit -qm "$1"; echo '<promise>DONE</promise>'; }
            if [ ! -e bad ]; then echo "$(id -u) ${GITEA_TOKEN:-no token} $(cat /proc/1/environ || echo unread)" > bad; commit First
            elif [ -n "${STALL:-}" ]; then sleep 9999
            else git mv bad good; commit Second; fi"#;
        forge.write("agent.sh", agent);
        forge.set("afk.runners.command.argv", json!(["sh", "agent.sh"]));
        forge.set("afk.runners.command.env", json!(["STALL"]));
        forge.set("afk.writable", json!([]));
        forge.set("afk.merge.without_ci", json!(true));
        forge.set("afk.claim_reaper.refresh_s", json!(2));
        forge.set("afk.claim_reaper.stale_tolerance", json!(8));
        forge.sh("git add -A; git commit -qm Adopt; git push -q");
        let id = forge.ready("One");
        // As the pods have it.
        let start = |name: &str, stall: &str| {
            let mut podman = forge.command("podman");
            podman.args("run --rm --read-only --cap-drop=all --security-opt=no-new-privileges --volume=/home/towpath --env=GITEA_TOKEN".split(' '));
            podman.arg(format!("--env=TOWPATH_REPOSITORY={}/acme/widgets.git", forge.address));
            podman.args(["--name", name, "--env", stall, "lane"]);
            Running::start(podman)
        };
        let first = start("first", "STALL=yes");
        let has_saved = || {
            !forge.sh(&format!(
                "git -C ../origin.git ls-tree refs/towpath/claims/{id}^ bad 2> /dev/null || true"
            )).is_empty()
        };
        let first = forge.during(first, "the first round's work is on the forge", has_saved);
        forge.sh("podman kill first");
        first.wait().exits(137);
        forge.until("the claim lapses", || forge.issue(&id)["state"] == "ready");

        forge.finish(start("second", "STALL=")).exits(0).says("landed");
        assert_eq!(
            (forge.standing(&id), forge.origin("show main:good")),
            ("closed".into(), "10001 no token unread".into())
        );
        assert_eq!((forge.containers("--all"), forge.refs()), (String::new(), "main".into()));
    });
}

#[test]
fn the_manifests_build_into_jobs_that_have_their_settings() {
    let built = World::empty()
        .sh(&format!("kubectl kustomize '{}'", tools::source("lanes/kubernetes").display()));
    let name = built.lines().find_map(|line| line.strip_prefix("  name: towpath-")).unwrap();
    assert_has(&built, &format!("- configMapRef:\n                name: towpath-{name}\n"));
    assert_has(&built, "image: towpath-lane:latest");
}
