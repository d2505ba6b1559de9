//! Each command, as a person uses it.

use super::NOTES;
use crate::support::{World, assert_has, assert_lacks, json};

#[test]
fn init_enables_and_pins_it_and_the_loop_need_not_be_on() {
    let world = World::empty();
    world.sh("git init -q");
    world.towpath(&["memory", "recall", "x"]).exits(2).says("run `towpath memory init`");
    world.towpath(&["memory", "--help"]).exits(0).says("supersede");
    assert_eq!(world.sh("ls -A"), ".git");
    world.towpath(&["memory", "init"]).exits(0);
    assert_eq!(world.read(".red/config.yaml"), "plugins:\n  memory:\n    enabled: true\n");
    assert_has(&world.read(".red/towpath.lock"), "memory.source-hash");
    let id = world.remember("Deploys need the VPN.", &[]);
    world.towpath(&["memory", "init"]).exits(0).says("notes: 1");
    assert_eq!(world.recall("how do I deploy?"), [id]);
    world.towpath(&["plugin", "remove", "memory"]).exits(0);
    world.towpath(&["memory", "stats"]).exits(2).says("not enabled");
    assert_has(&world.sh(&format!("cat {NOTES}/deploys-*")), "Deploys need the VPN.");
}

#[test]
fn a_note_has_its_origin_and_goes_stale_with_the_files_that_it_cites() {
    let world = World::with_memory();
    world.commit(&[("src/pool.rs", "one\n"), ("src/db.rs", "two\n")]);
    world.write(".env", "POOL=8");
    let text = "The pool in src/pool.rs holds 8 connections, as .env says.";
    let stored = world.feed(
        "src",
        &["memory", "store", "-", "--file", "db.rs", "--issue", "#7", "--json"],
        text,
    );
    let id = stored.exits(0).json()["id"].as_str().unwrap().to_owned();
    let note = world.memory(&["show", &id[id.len() - 6..]]);
    assert_eq!(
        json!([note["author"], note["commit"], note["issue"], note["files"], note["stale"]]),
        json!(["Test", world.sh("git rev-parse HEAD"), "7", ["src/db.rs", "src/pool.rs"], false])
    );
    let changed = || world.memory(&["recall", "connection pool"])[0]["changed"].take();
    world.write("src/pool.rs", "one\r\n");
    assert_eq!(changed(), json!([]));
    world.write("src/pool.rs", "edited\n");
    assert_eq!(changed(), json!(["src/pool.rs"]));
    world.sh("git rm -q src/db.rs; git commit -qam Move");
    assert_eq!(changed(), json!(["src/db.rs", "src/pool.rs"]));
    assert_eq!(world.memory(&["stats"])["stale"], 1);
    world.towpath(&["memory", "doctor"]).exits(0).says("is stale");

    world.commit(&[("src/db.rs", "back\n")]);
    assert_eq!(world.memory(&["confirm", &id])["standing"], "holding");
    assert_eq!((changed(), world.memory(&["stats"])["stale"].take()), (json!([]), json!(0)));
    world
        .towpath(&["memory", "store", "x", "--file", "nowhere.rs"])
        .exits(2)
        .says("no file of this repository");
}

#[test]
fn a_superseded_note_gives_way_to_the_last_of_its_successors() {
    let world = World::with_memory();
    let first = world.remember("Install packages with yarn.", &[]);
    let second = world.remember("We moved to npm.", &["--supersedes", &first]);
    let third = world.remember("Only pnpm works now.", &[]);
    world.memory(&["supersede", &second, &third, "--reason", "workspaces"]);
    assert_eq!(world.recall("yarn"), [third.as_str()]);
    assert_eq!(world.memory(&["show", &first])["superseded_by"], json!([third]));
    world.towpath(&["memory", "supersede", &third, &first]).exits(2).says("cannot give way");
    let events = world.memory(&["timeline", &second]);
    assert_eq!(json!([events[0]["event"], events[0]["id"]]), json!(["superseded", second]));
    assert_eq!(events.as_array().unwrap().len(), 5, "{events:#}");

    let rival = world.remember("Bun is the installer.", &["--supersedes", &second]);
    assert_eq!(world.memory(&["conflicts"])[0]["kind"], "two-successors");
    world.memory(&["forget", &rival]);
    assert_eq!(world.memory(&["conflicts"]), json!([]));
    world.memory(&["forget", &second]);
    assert_eq!(world.recall("yarn"), [third.as_str()]);
    assert_eq!(world.memory(&["forget", &third])["removed"].as_array().unwrap().len(), 2);
    assert_eq!(world.recall("yarn"), [first]);
}

#[test]
fn a_duplicate_is_not_stored_and_a_likeness_is_stored_and_named() {
    let world = World::with_memory();
    let first = world
        .remember("Run the database migrations before the integration tests on port 5432.", &[]);
    let again = world
        .memory(&["store", "always run database migration before integration tests on port 5432"]);
    assert_eq!(json!([again["stored"], again["duplicate_of"]]), json!([false, first]));
    let other = world.memory(&[
        "store",
        "Run the database migrations before the integration tests on port 6543.",
    ]);
    assert_eq!(json!([other["stored"], other["resembles"]]), json!([true, [first]]));
    assert_eq!(world.memory(&["conflicts"])[0]["kind"], "alike");
    world.memory(&["supersede", &first, other["id"].as_str().unwrap()]);
    assert_eq!(
        (world.memory(&["conflicts"]), world.memory(&["stats"])["notes"].take()),
        (json!([]), json!(2))
    );
}

#[test]
fn evidence_orders_notes_and_halves_in_90_days() {
    let world = World::with_memory();
    for id in ["doubted", "neutral", "proven"] {
        world.write_note(id, &format!("The cache is {id}."));
    }
    let then = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(90 * 24 + 1);
    for (name, about) in [("a", "proven"), ("b", "doubted")] {
        world.write(
            &format!(".red/memory/evidence/{name}.md"),
            &format!("---\nkind: confirmed\nabout: {about}\ncreated: {then:.0}\n---\n"),
        );
    }
    world.write(
        ".red/memory/evidence/c.md",
        "---\nkind: disputed\nabout: neutral\ncreated: 2016-01-01\n---\n",
    );
    assert_eq!(world.memory(&["show", "proven"])["balance"], 0.5);
    let disputed = world.memory(&["dispute", "doubted", "--reason", "it was removed"]);
    assert_eq!(json!([disputed["standing"], disputed["balance"]]), json!(["disputed", -0.5]));
    assert_eq!(world.recall("cache"), ["proven", "neutral", "doubted"]);
    assert_eq!(world.memory(&["show", "doubted"])["evidence"][1]["detail"], "it was removed");
    let stats = world.memory(&["stats"]);
    assert_eq!(
        json!([stats["holding"], stats["unconfirmed"], stats["disputed"]]),
        json!([1, 1, 1])
    );
}

#[test]
fn links_are_followed_by_recall_and_by_neighbors() {
    let world = World::with_memory();
    world.write_note("symptom", "Uploads hang at 99%. See [[cause]], and not `[[code]]`.");
    world.write_note("cause", "---\nlinks: remedy\n---\nThe proxy buffers bodies.");
    world.write_note("remedy", "Turn request_buffering off.");
    let found = world.memory(&["recall", "upload hangs"]);
    assert_eq!(
        json!([found[1]["id"], found[1]["via"]]),
        json!(["cause", { "from": "symptom", "relation": "related_to", "to": "cause" }])
    );
    let count =
        |depth| world.memory(&["neighbors", "symptom", "--depth", depth]).as_array().unwrap().len();
    assert_eq!(["1", "2"].map(count), [1, 2]);
    assert_eq!(world.memory(&["doctor"])["warnings"], json!([]));
}

#[test]
fn punctuation_is_text_and_any_language_is_found() {
    let world = World::with_memory();
    let cases = [
        ("Call pool.acquire() NEAR the start", "\"pool.acquire(*) AND NOT near/2 ^col:-"),
        ("Never pass --frobnicate", "--frobnicate"),
        ("数据库连接池的上限是八个", "连接池"),
        ("デプロイの前に必ずマイグレーションを実行する", "マイグレーションはいつ?"),
        ("ฐานข้อมูลต้องสำรองทุกคืน", "สำรอง"),
        ("배포는 금요일에 하지 않는다", "배포"),
        ("Кэш очищается ночью", "КЭШ"),
        ("La clé expire à midi", "cle"),
        ("يتم حذف السجلات يوميا", "السجلات"),
        ("डेटाबेस हर रात साफ़ होता है", "डेटाबेस"),
        ("retryBackoffMillis doubles", "retry_backoff"),
        ("The scheduler is idempotent", "idempotnet"),
    ];
    let ids = cases.map(|(text, _)| world.remember(text, &[]));
    for ((_, query), id) in cases.iter().zip(ids) {
        assert_eq!(world.recall(query).first(), Some(&id), "{query}");
    }
    for query in ["", "\"", "*", "'; DROP TABLE files; --x", "🙂"] {
        assert_eq!(world.recall(query), [""; 0], "{query}");
    }
    world.towpath(&["memory", "recall", "x", "--limit", "0"]).exits(2).says("from 1 to 500");
}

#[test]
fn a_secret_is_neither_stored_nor_repeated() {
    let mut world = World::with_memory();
    let (own, token) = ("0f".repeat(20), format!("ghp_{}", "Zz9".repeat(12)));
    world.env.insert("GITEA_TOKEN", own.as_str().into());
    for secret in [own.as_str(), &token, "postgres://app:opensesame@db/shop"] {
        let ran = world
            .towpath(&["memory", "store", &format!("Log in with {secret}")])
            .exits(2)
            .says("a secret");
        assert_lacks(&ran.stderr, secret);
    }
    world.towpath(&["memory", "store", " \n"]).exits(2).says("no text");
    assert!(!world.root.join(NOTES).exists());
    world.write_note("leak", &format!("Log in with {token}"));
    assert_lacks(
        &world
            .towpath(&["memory", "doctor"])
            .exits(1)
            .says("leak.md: it seems to hold a secret")
            .stdout,
        &token,
    );
}

#[test]
fn a_note_on_a_file_that_is_gone_cannot_be_confirmed_and_a_secret_is_not_recalled() {
    let world = World::with_memory();
    let stored = world.towpath(&["memory", "store", "README.md greets.", "--json"]).exits(0).json();
    assert_eq!(stored["files"], json!(["README.md"]));
    world.sh("git mv README.md HELLO.md");
    world.towpath(&["memory", "confirm", "readme-m"]).exits(2).says("README.md, which is gone");
    world.write_note("admin", "The admin password is Xk29fLq8zPw3");
    let recalled =
        world.towpath(&["memory", "recall", "admin"]).exits(0).says("seems to hold a secret");
    assert!(!recalled.stdout.contains("Xk29"));
}
