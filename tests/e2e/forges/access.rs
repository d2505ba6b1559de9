//! Credentials, `setup`, and what is checked before any money is spent.

use super::outcomes;
use crate::examples::example;
use crate::on_both;
use crate::support::forge::{Forge, on_gitea, on_github, texts};
use crate::support::server::{Server, answer};
use crate::support::{assert_has, assert_lacks, json};

on_both!(setup_creates_the_labels_and_asks_who_merges);

fn setup_creates_the_labels_and_asks_who_merges(forge: &Forge) {
    let answering = |answers: &str| {
        forge.sh(&format!(
            "printf '{answers}' | script -qec '{} setup' /dev/null || true",
            env!("CARGO_BIN_EXE_towpath")
        ))
    };
    let labels = || {
        let size = if forge.is_gitea() { "limit=50" } else { "per_page=100" };
        texts(forge.get(&format!("/labels?{size}")), "name")
    };
    forge.call("writer", "POST", "/labels", json!({ "name": "Running", "color": "ededed" }));
    forge.set("command_guard.protect_work", json!(true));
    let before = labels();
    assert_has(&answering("y\\nn\\n"), "May towpath merge each pull request itself");
    assert_eq!(labels(), before);

    answering("n\\ny\\n");
    assert_has(&forge.read(".red/config.yaml"), "by: person");
    assert!(labels().contains(&"blocked:ci".into()) && !labels().contains(&"running".into()));
    assert_has(&answering(""), "There is nothing to change");
}

#[test]
fn the_token_comes_from_either_variable_or_from_gh() {
    on_github(|forge| {
        forge.world.env.remove("GH_TOKEN");
        forge.ready("One");
        forge.run().exits(2).says("there is no token").says("gh auth login");
        let asks_as = |forge: &Forge, login: &str| {
            forge.forget_requests();
            forge.towpath(&["issue", "list"]).exits(0).says("One");
            assert_eq!(forge.requests()[0]["login"], login);
        };
        forge.write(
            "../home/.config/gh/hosts.yml",
            "127.0.0.1:\n  user: stored\n  oauth_token: token-stored\n",
        );
        forge.write("../home/.config/gh/config.yml", "version: \"1\"\n");
        asks_as(forge, "stored");
        forge.world.env.insert("GITHUB_TOKEN", "token-second\n".into());
        asks_as(forge, "second");
        forge.world.env.insert("GH_TOKEN", "token-first".into());
        asks_as(forge, "first");
        forge.world.env.insert("GH_TOKEN", "wrong".into());
        forge.run().exits(2).says("Bad credentials");
        assert_eq!(forge.starts(), "");

        forge.world.env.retain(|name, _| !name.ends_with("_TOKEN"));
        forge.configure(json!({ "roles": { "stored": "write" } }));
        // A home that holds a hidden login takes no new entries from an agent.
        forge.sh("touch ~/starts ~/told ~/prompt-1-1");
        let ask = r#"gh auth token --hostname 127.0.0.1 >> "$HOME/told" 2>&1 || true"#;
        forge.agent(&format!("{ask}; put file x; finish"));
        forge.check(ask);
        forge.towpath(&["run", "--once"]).exits(0);
        assert_eq!(
            forge.note("told").matches("no oauth token").count(),
            2,
            "{}",
            forge.note("told")
        );
    });
}

#[test]
fn an_app_lands_an_issue_on_an_enterprise_server_that_origins_host_names() {
    on_github(|forge| {
        let public = forge.sh(
            "ssh-keygen -q -t rsa -m PEM -N '' -f ../app.pem; ssh-keygen -e -m PKCS8 -f ../app.pem",
        );
        forge.configure(json!({ "app_id": 7, "app_public_key": public, "scopes": null }));
        // The stand-in serves no git, so git is told where the server's repositories lie.
        let address = forge.address.clone();
        forge.sh(&format!(
            "git remote set-url origin {address}/acme/widgets.git; git config --global url.{}/forge/.insteadOf {address}/",
            forge.top.display()
        ));
        let key = forge.top.join("app.pem");
        forge.world.env.retain(|name, _| !["GH_TOKEN", "GITHUB_API_URL"].contains(name));
        forge
            .world
            .env
            .extend([("GITHUB_APP_ID", "7".into()), ("GITHUB_APP_PRIVATE_KEY_FILE", key.into())]);
        forge.protect();
        forge.start_ci();
        forge.agent(r#"[ "$round" != 1 ] || { echo '<promise>BLOCKED</promise>'; exit; }; put file x; finish"#);
        forge.ready("One");
        forge.forget_requests();
        forge.run().exits(1);
        // The app is no trusted person, and its label still carries the maintainer's approval.
        forge.towpath(&["requeue", "1"]).exits(0);
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
        for request in forge.requests() {
            assert_has(request["login"].as_str().unwrap(), "towpath-app");
            assert!(request["url"].as_str().unwrap().starts_with("/api/"), "{request}");
        }
    });
}

#[test]
fn what_would_stop_the_landing_stops_the_run_before_any_agent() {
    on_github(|forge| {
        forge.ready("One");
        let usual = json!({ "scopes": "repo", "archived": false, "signatures": false, "protection": "ruleset", "roles": { "maintainer": "admin" } });
        for (config, words) in [
            (json!({ "scopes": "read:org" }), "lacks the `repo` scope"),
            (json!({ "archived": true }), "is archived"),
            (json!({ "roles": { "maintainer": "triage" } }), "no write access"),
            (json!({ "signatures": true }), "takes only signed commits"),
            (json!({ "signatures": true, "protection": "classic" }), "takes only signed commits"),
        ] {
            forge.configure(usual.clone());
            forge.configure(config);
            forge.run().exits(2).says(words);
        }
        forge.configure(json!({ "signatures": false, "roles": { "maintainer": "write" } }));
        forge.configure(json!({ "scopes": null, "roles": { "github-actions[bot]": "write" } }));
        forge.world.env.insert("GH_TOKEN", "token-github-actions[bot]".into());
        forge.towpath(&["run", "--dry-run"]).exits(0).says("starts no CI");
        forge.set("landing", json!("direct"));
        forge.run().exits(2).says("pull-request");
        assert_eq!(
            (forge.starts(), forge.standing("1")),
            (String::new(), "open ready-for-agent".into())
        );
    });
}

#[test]
fn the_host_signs_the_agents_commits() {
    on_github(|forge| {
        forge.protect();
        forge.start_ci();
        forge.configure(json!({ "signatures": true }));
        forge.sh("git config gpg.format ssh; git config commit.gpgsign true; git config user.signingkey \"$PWD/../key\"");
        forge.agent(r#"put a x; put b x; git cat-file commit HEAD > "$HOME/made"; git config -l > "$HOME/config"; finish"#);
        forge.ready("One");
        forge.run().exits(2).says("cannot sign a commit");
        forge.sh("ssh-keygen -q -t ed25519 -N '' -f ../key; echo \"test@localhost $(cat ../key.pub)\" > ../signers");
        forge.run().exits(0);
        assert_lacks(&forge.note("made"), "gpgsig");
        assert_lacks(&forge.note("config"), "/key");
        let signers = format!("-c gpg.ssh.allowedSignersFile={}/signers", forge.top.display());
        assert_eq!(forge.origin(&format!("{signers} log --format=%G? main^1..main^2")), "G\nG");
    });
}

#[test]
fn giteas_token_is_checked_and_goes_to_no_other_server_unless_the_user_allows_it() {
    on_gitea(|forge| {
        forge.ready("One");
        let narrow = forge.sh(
            "cd ../forge; HOME=$PWD GITEA_WORK_DIR=$PWD gitea -c $PWD/app.ini admin user generate-access-token \
                 --username writer --raw --scopes read:issue,write:repository,read:user | tail -1",
        );
        let token = forge.world.env.insert("GITEA_TOKEN", narrow.into()).unwrap();
        forge.run().exits(2).says("lacks the scope write:issue");
        forge.world.env.remove("GITEA_TOKEN");
        forge.run().exits(2).says("`GITEA_TOKEN` is not set");

        forge.world.env.insert("GITEA_TOKEN", token.clone());
        let other = Server::start(|_| answer(429, b""));
        forge.set("gitea.url", json!(other.address));
        forge.towpath(&["issue", "list"]).exits(2).says("towpath plugin allow GITEA_TOKEN");
        assert_eq!(other.requests().len(), 0);
        forge.world.install_towpath();
        let allow = example("plugins/using", "allow") + " --yes";
        forge.sh(&allow.replace("https://git.example.org:3000", &other.address));
        forge.towpath(&["issue", "list"]).exits(75).says("Gitea answered 429");
        assert_has(&other.requests()[0].head, token.to_str().unwrap());
        assert_eq!(forge.starts(), "");
    });
}
