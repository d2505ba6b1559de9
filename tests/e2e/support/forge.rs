//! A checkout whose origin is on a forge: a real Gitea, or the stand-in for GitHub.
//!
//! Both have `acme/widgets`, and the accounts `maintainer`, `writer` and `outsider`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use towpath_registry::net::reqwest::StatusCode;
use towpath_registry::net::reqwest::blocking::Client;

use super::model::without_network;
use super::process::{Ran, Running, wait_until};
use super::{World, tools};

pub const READY: &str = "ready-for-agent";
/// CI fails on a commit that has this file. No gate does.
pub const CI_BAD: &str = "ci-bad";
const GITEA: &str = "http://127.0.0.1:3000";

pub struct Forge {
    _server: Running,
    pub world: World,
    pub address: String,
    /// Only Gitea has one. It acts for any account.
    gitea_token: Option<String>,
    client: Client,
    /// The commits that Gitea's CI has reported on, while there is CI.
    tested: RefCell<Option<HashSet<String>>>,
}

impl std::ops::Deref for Forge {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

/// It fails if any request or answer strays from GitHub's schemas, or anybody is mentioned.
pub fn on_github(test: impl FnOnce(&mut Forge)) {
    github_packages();
    without_network(|| {
        let mut forge = Forge::github();
        test(&mut forge);
        let log = forge.control("GET", "log", Value::Null);
        assert_eq!((&log["violations"], &log["mentions"]), (&json!([]), &json!([])));
    });
}

pub fn on_gitea(test: impl FnOnce(&mut Forge)) {
    without_network(|| test(&mut Forge::gitea()));
}

/// Makes each of these functions a test on each forge.
#[macro_export]
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod github {
            $(#[test] fn $test() { $crate::support::forge::on_github(|forge| super::$test(forge)) })+
        }
        mod gitea {
            $(#[test] fn $test() { $crate::support::forge::on_gitea(|forge| super::$test(forge)) })+
        }
    };
}

fn stand_in() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/github")
}

fn github_packages() -> PathBuf {
    let packages = fs_err::read_to_string(stand_in().join("packages.txt")).unwrap();
    tools::npm_packages(&packages.split_whitespace().collect::<Vec<_>>())
}

impl Forge {
    pub fn github() -> Self {
        let (world, packages) = (World::without_origin(), github_packages());
        let mut node = world.command("node");
        node.arg(stand_in().join("server.mjs")).arg(packages).arg(world.top.join("forge"));
        let (mut server, file) = (Running::start(node), world.top.join("forge/address"));
        wait_until("the stand-in listens", || server.has_ended() || file.exists());
        let Ok(address) = fs_err::read_to_string(file) else { panic!("{}", server.wait().stderr) };
        Self::new(server, world, address, None).connected()
    }

    /// Its port is fixed, so it needs a network of its own.
    pub fn gitea() -> Self {
        let world = World::without_origin();
        world.write("../forge/app.ini", include_str!("gitea.ini"));
        let made = world.sh(
            "cd ../forge; export HOME=$PWD GITEA_WORK_DIR=$PWD
             gitea -c $PWD/app.ini migrate
             gitea -c $PWD/app.ini admin user create --username maintainer --password git-password \
                 --email maintainer@example.org --admin --must-change-password=false --access-token",
        );
        let token = made.split_whitespace().next_back().unwrap().to_owned();
        let (mut gitea, folder) = (world.command("gitea"), world.top.join("forge"));
        gitea.arg("-c").arg(folder.join("app.ini")).arg("web");
        gitea.env("HOME", &folder).env("GITEA_WORK_DIR", &folder);
        let mut forge = Self::new(Running::start(gitea), world, GITEA.into(), Some(token));
        wait_until("Gitea listens", || {
            assert!(!forge._server.has_ended(), "Gitea did not start");
            forge.client.get(format!("{GITEA}/api/v1/version")).send().is_ok()
        });
        let post = |path: &str, body| forge.send("maintainer", "POST", path, body);
        for name in ["writer", "outsider"] {
            let email = format!("{name}@example.org");
            post(
                "/admin/users",
                json!({ "username": name, "email": email, "password": "git-password", "must_change_password": false }),
            );
        }
        post("/orgs", json!({ "username": "acme" }));
        post("/orgs/acme/repos", json!({ "name": "widgets", "default_branch": "main" }));
        forge.call("maintainer", "PUT", "/collaborators/writer", json!({ "permission": "write" }));
        forge.call("maintainer", "POST", "/labels", json!({ "name": READY, "color": "ededed" }));
        let forge = forge.connected();
        // Gitea takes in a push a moment after it.
        wait_until("Gitea has the trunk", || forge.get("")["empty"] == false);
        forge
    }

    fn new(server: Running, world: World, address: String, gitea_token: Option<String>) -> Self {
        let client = towpath_registry::net::client().no_proxy().build().unwrap();
        Self { _server: server, world, address, gitea_token, client, tested: RefCell::default() }
    }

    fn connected(mut self) -> Self {
        self.world.env.extend(self.credentials());
        self.sh("ln -s forge/acme/widgets.git ../origin.git");
        self.connect(&self.world);
        self.sh("git push -qu origin main");
        self
    }

    fn credentials(&self) -> Vec<(&'static str, std::ffi::OsString)> {
        match &self.gitea_token {
            Some(token) => vec![("GITEA_TOKEN", token.into())],
            None => vec![
                ("GH_TOKEN", "token-maintainer".into()),
                ("GITHUB_API_URL", self.address.clone().into()),
            ],
        }
    }

    fn connect(&self, world: &World) {
        let (tracker, url) = match self.gitea_token {
            Some(_) => ("gitea", format!("{GITEA}/acme/widgets.git")),
            None => ("github", format!("{}/forge/acme/widgets.git", self.top.display())),
        };
        // Not in git's usual file, as agents could make no note in a home that holds a hidden one.
        world.sh(&format!(
            "git remote add origin {url}; git config --global credential.helper 'store --file ~/login'
             echo http://maintainer:git-password@127.0.0.1:3000 > ~/login"
        ));
        world.set("tracker", json!(tracker));
        world.set("afk.poll_s", json!(1));
        world.set("github.write_gap_ms", json!(0));
    }

    /// Another clone with a home of its own, and the same account.
    pub fn machine(&self) -> World {
        let mut world = World::empty();
        world.env.extend(self.credentials());
        world.sh("git init -q -b main");
        world.configure();
        self.connect(&world);
        world.sh("git pull -q origin main");
        world.write(
            ".red/config.yaml",
            &self
                .read(".red/config.yaml")
                .replace(self.home.to_str().unwrap(), world.home.to_str().unwrap()),
        );
        world
    }

    pub fn is_gitea(&self) -> bool {
        self.gitea_token.is_some()
    }

    /// A request that must succeed. `path` follows the API's root.
    #[track_caller]
    pub fn send(&self, account: &str, method: &str, path: &str, body: Value) -> Value {
        let (status, text) = self.ask(account, method, path, body);
        assert!(status.is_success(), "{method} {path}: {status} {text}");
        serde_json::from_str(&text).unwrap_or_default()
    }

    fn ask(&self, account: &str, method: &str, path: &str, body: Value) -> (StatusCode, String) {
        let (root, token) = match &self.gitea_token {
            Some(token) => ("/api/v1", token.clone()),
            None => ("", format!("token-{account}")),
        };
        let url = format!("{}{root}{path}", self.address);
        let request = self.client.request(method.parse().unwrap(), url);
        let request = request.header("authorization", format!("token {token}"));
        let request = request.header("sudo", account).header("content-type", "application/json");
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let answer = request.body(body).send().unwrap();
        (answer.status(), answer.text().unwrap())
    }

    /// As `send`, below the repository.
    #[track_caller]
    pub fn call(&self, account: &str, method: &str, path: &str, body: Value) -> Value {
        self.send(account, method, &format!("/repos/acme/widgets{path}"), body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("writer", "GET", path, Value::Null)
    }

    /// Sets the stand-in's scene. `tests/github/control.mjs` has the commands.
    #[track_caller]
    pub fn control(&self, method: &str, command: &str, body: Value) -> Value {
        self.send("writer", method, &format!("/_control/{command}"), body)
    }

    #[track_caller]
    pub fn configure(&self, config: Value) {
        self.control("POST", "config", config);
    }

    /// Closes or reopens an issue or a pull request, as a person would.
    pub fn set_state(&self, path: &str, state: &str) {
        self.call("writer", "PATCH", path, json!({ "state": state }));
    }

    /// Leaves only the pull requests to the stand-in for GitHub.
    pub fn use_local_tickets(&self) {
        self.set("tracker", json!("files"));
        self.set("forge", json!("github"));
    }

    #[track_caller]
    pub fn fault(&self, fault: Value) {
        self.control("POST", "fault", fault);
    }

    /// The stand-in's log of what accounts other than the test's own `writer` have asked.
    pub fn requests(&self) -> Vec<Value> {
        let all = list(self.control("GET", "log", Value::Null)["requests"].take());
        all.into_iter().filter(|request| request["login"] != "writer").collect()
    }

    pub fn forget_requests(&self) {
        self.control("DELETE", "log", json!({}));
    }

    /// The trunk takes only pull requests on which `ci` has passed. Nothing reports it yet.
    pub fn protect(&self) {
        if self.is_gitea() {
            let rule = json!({
                "rule_name": "main",
                "enable_status_check": true,
                "status_check_contexts": ["ci"],
                "block_admin_merge_override": true,
            });
            self.call("maintainer", "POST", "/branch_protections", rule);
        } else {
            self.configure(json!({ "protection": "ruleset", "required_checks": ["ci"] }));
        }
    }

    /// From now on `ci` reports on each pull request's commits. On Gitea it does so during `until`.
    pub fn start_ci(&self) {
        if self.is_gitea() {
            self.tested.replace(Some(HashSet::new()));
        } else {
            self.configure(json!({ "ci": { "name": "ci", "fails_on": CI_BAD } }));
        }
    }

    pub fn report(&self, commit: &str, state: &str, words: &str) {
        let status = json!({ "context": "ci", "state": state, "description": words });
        self.call("writer", "POST", &format!("/statuses/{commit}"), status);
    }

    #[track_caller]
    pub fn until(&self, what: &str, mut is_so: impl FnMut() -> bool) {
        wait_until(what, || {
            if let Some(tested) = self.tested.borrow_mut().as_mut() {
                let heads = self.origin("for-each-ref --format='%(objectname)' refs/pull");
                for head in heads.lines().filter(|head| tested.insert((*head).to_owned())) {
                    match self.origin(&format!("ls-tree {head} {CI_BAD}")).as_str() {
                        "" => self.report(head, "success", "ok"),
                        _ => {
                            self.report(head, "failure", &format!("error: {CI_BAD} is not allowed"))
                        }
                    }
                }
            }
            is_so() || {
                std::thread::sleep(Duration::from_millis(150));
                false
            }
        });
    }

    /// As `until`, but it fails at once if the run ends first.
    #[track_caller]
    pub fn during(&self, mut run: Running, what: &str, mut is_so: impl FnMut() -> bool) -> Running {
        self.until(what, || run.has_ended() || is_so());
        if run.has_ended() && !is_so() {
            let Ran { stdout, stderr, .. } = run.wait();
            panic!("the run ended before {what}:\n{stdout}\n{stderr}");
        }
        run
    }

    #[track_caller]
    pub fn finish(&self, mut run: Running) -> Ran {
        self.until("the run ends", || run.has_ended());
        run.wait()
    }

    #[track_caller]
    pub fn run(&self) -> Ran {
        self.finish(self.start(&["run", "--json"]))
    }

    /// Files an issue on the forge itself, with no label.
    #[track_caller]
    pub fn file(&self, author: &str, title: &str, body: &str) -> String {
        let issue = self.call(author, "POST", "/issues", json!({ "title": title, "body": body }));
        issue["number"].to_string()
    }

    /// Files an issue that the maintainer has written and made ready.
    #[track_caller]
    pub fn ready(&self, title: &str) -> String {
        let id = self.file("maintainer", title, "");
        self.label("maintainer", &id, READY);
        id
    }

    #[track_caller]
    pub fn label(&self, account: &str, id: &str, name: &str) {
        self.call(account, "POST", &format!("/issues/{id}/labels"), json!({ "labels": [name] }));
    }

    #[track_caller]
    pub fn unlabel(&self, id: &str, name: &str) {
        let labels = list(self.get(&format!("/issues/{id}"))["labels"].take());
        let label = labels.iter().find(|label| label["name"] == name).expect("it has that label");
        let key = if self.is_gitea() { label["id"].to_string() } else { name.to_owned() };
        self.call("maintainer", "DELETE", &format!("/issues/{id}/labels/{key}"), Value::Null);
    }

    #[track_caller]
    pub fn comment(&self, account: &str, id: &str, text: &str) -> Value {
        self.call(account, "POST", &format!("/issues/{id}/comments"), json!({ "body": text }))
    }

    /// Reviews the one pull request's last commit. Each thread is a file, a line and its words.
    #[track_caller]
    pub fn review(&self, account: &str, event: &str, words: &str, threads: &[(&str, u32, &str)]) {
        let ((number, head), line) =
            (self.pull(), if self.is_gitea() { "new_position" } else { "line" });
        let event = if event == "APPROVE" && self.is_gitea() { "APPROVED" } else { event };
        let comments: Vec<Value> = threads
            .iter()
            .map(|(path, at, body)| json!({ "path": path, line: at, "body": body }))
            .collect();
        let review =
            json!({ "event": event, "body": words, "commit_id": head, "comments": comments });
        self.call(account, "POST", &format!("/pulls/{number}/reviews"), review);
    }

    /// Every comment on a line of the one pull request.
    pub fn line_comments(&self) -> Vec<String> {
        let path = format!("/pulls/{}", self.pull().0);
        if !self.is_gitea() {
            return texts(self.get(&format!("{path}/comments")), "body");
        }
        let reviews = list(self.get(&format!("{path}/reviews")));
        reviews
            .iter()
            .flat_map(|review| {
                texts(self.get(&format!("{path}/reviews/{}/comments", review["id"])), "body")
            })
            .collect()
    }

    /// Whether the one pull request waits for this account's review.
    pub fn awaits_review_by(&self, account: &str) -> bool {
        let path = format!("/pulls/{}", self.pull().0);
        if !self.is_gitea() {
            return texts(self.get(&path)["requested_reviewers"].take(), "login") == [account];
        }
        list(self.get(&format!("{path}/reviews")))
            .iter()
            .any(|own| own["state"] == "REQUEST_REVIEW" && own["user"]["login"] == account)
    }

    /// The reactions to what `comment` returned, joined by spaces.
    pub fn reactions(&self, comment: &Value) -> String {
        let all = self.get(&format!("/issues/comments/{}/reactions", comment["id"]));
        if all.is_null() { String::new() } else { texts(all, "content").join(" ") }
    }

    /// An issue's state and its labels, joined by spaces.
    #[track_caller]
    pub fn standing(&self, id: &str) -> String {
        let mut issue = self.get(&format!("/issues/{id}"));
        let mut words = texts(issue["labels"].take(), "name");
        words.sort();
        words.insert(0, issue["state"].as_str().unwrap().to_owned());
        words.join(" ")
    }

    /// The comments on an issue or a pull request that hold `part`.
    #[track_caller]
    pub fn comments(&self, id: &str, part: &str) -> Vec<String> {
        let mut comments = texts(self.get(&format!("/issues/{id}/comments")), "body");
        comments.retain(|comment| comment.contains(part));
        comments
    }

    /// Every pull request, oldest first.
    pub fn pulls(&self) -> Vec<Value> {
        let size = if self.is_gitea() { "limit=50" } else { "per_page=100" };
        let mut pulls = list(self.get(&format!("/pulls?state=all&{size}")));
        pulls.sort_by_key(|pull| pull["number"].as_u64());
        pulls
    }

    /// The number and the head of the one pull request.
    #[track_caller]
    pub fn pull(&self) -> (String, String) {
        let [pull] = <[Value; 1]>::try_from(self.pulls()).expect("there is one pull request");
        (pull["number"].to_string(), pull["head"]["sha"].as_str().unwrap().to_owned())
    }

    /// Merges as a person would.
    pub fn merge(&self, number: &str) {
        let path = format!("/pulls/{number}");
        if self.is_gitea() {
            wait_until("Gitea has tested the merge", || self.get(&path)["mergeable"] == true);
            // After a push it tests it again, and may begin that a moment late.
            wait_until("Gitea merges", || {
                let path = format!("/repos/acme/widgets{path}/merge");
                let (status, text) = self.ask("writer", "POST", &path, json!({ "Do": "merge" }));
                assert!(status.is_success() || text.contains("try again later"), "{status} {text}");
                status.is_success()
            });
        } else {
            self.call("writer", "PUT", &format!("{path}/merge"), json!({}));
        }
    }

    /// The branches on origin, and towpath's own refs there.
    pub fn refs(&self) -> String {
        let refs =
            self.origin("for-each-ref --format='%(refname:lstrip=2)' refs/heads refs/towpath");
        refs.replace('\n', " ")
    }
}

pub fn list(value: Value) -> Vec<Value> {
    serde_json::from_value(value).unwrap()
}

/// One field of each item.
pub fn texts(items: Value, field: &str) -> Vec<String> {
    list(items).iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

/// Both forges date things in whole seconds, and Gitea's dates get one of slack.
pub fn let_time_pass() {
    std::thread::sleep(Duration::from_millis(2100));
}
