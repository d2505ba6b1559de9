//! Plugins and marketplaces for tests to install from.

use std::path::Path;
use std::sync::LazyLock;

use super::{World, tools};

/// The C starter, which is the quickest to build and to compile. It fails a change that adds `TODO`.
static GATE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let world = World::empty();
    world.towpath(&["plugin", "new", "gate", "gate", "--lang", "c"]).exits(0);
    world.towpath(&["plugin", "build", "gate"]).exits(0);
    fs_err::read(world.root.join("gate/gate.wasm")).unwrap()
});

impl World {
    /// Puts `towpath` and each language's toolchain within reach.
    pub fn with_toolchains(mut self) -> Self {
        for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            self.env.insert(
                name,
                std::env::var_os(name)
                    .unwrap_or_else(|| std::env::home_dir().unwrap().join(usual).into()),
            );
        }
        // The workspace's own build has fetched every crate that a starter needs.
        self.env.insert("CARGO_NET_OFFLINE", "true".into());
        self.env.insert(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("starters").into(),
        );
        self.env.insert("XDG_CACHE_HOME", tools::cache().parent().unwrap().into());
        self.put_on_path(
            &tools::npm_package("@bytecodealliance/jco", "1.42.0").join("node_modules/.bin"),
        );
        self.put_on_path(Path::new(env!("CARGO_BIN_EXE_towpath")).parent().unwrap());
        self
    }

    /// Writes that gate under a name and a version, with `more` after its permissions. Returns its path.
    pub fn gate_file(&self, name: &str, version: &str, more: &str) -> String {
        let manifest = format!(
            "name = \"{name}\"\nversion = \"{version}\"\ndescription = \"Finds unfinished work\"\n[permissions]\nrepo = true\n{more}"
        );
        let path = self.top.join(format!("{name}.wasm"));
        fs_err::write(&path, towpath_registry::with_manifest(&GATE, &manifest, name).unwrap())
            .unwrap();
        path.display().to_string()
    }

    /// Makes a marketplace at a folder or an OCI address, and adds it.
    #[track_caller]
    pub fn market(&self, place: &str) {
        self.towpath(&["market", "init", place]).exits(0);
        self.towpath(&["market", "add", place, "--yes"]).exits(0);
    }

    #[track_caller]
    pub fn publish(&self, market: &str, name: &str, version: &str, more: &str) {
        self.towpath(&[
            "plugin",
            "publish",
            &self.gate_file(name, version, more),
            "--market",
            market,
        ])
        .exits(0);
    }

    /// A world whose marketplace `shelf` has `no-todo` 1.0.0.
    pub fn with_shelf() -> Self {
        let world = Self::new();
        world.market("../shelf");
        world.publish("shelf", "no-todo", "1.0.0", "");
        world
    }

    #[track_caller]
    pub fn install(&self, what: &str) {
        self.towpath(&["plugin", "install", what, "--yes"]).exits(0);
    }

    /// Another user, who has a copy of this checkout and an empty home.
    pub fn colleague(&self) -> Self {
        let other = Self::empty();
        other.sh(&format!(
            "cp -a {}/. .; rm -rf .git/towpath .red/tickets; git remote remove origin",
            self.root.display()
        ));
        other.set("afk.runners.command.argv", super::json!(["sh", other.home.join("agent.sh")]));
        other.agent(r#"put "file-$id" "$round"; finish"#);
        other
    }

    /// The version of a plugin or a bundle that this checkout has.
    pub fn version_of(&self, name: &str) -> String {
        self.towpath(&["plugin", "show", name, "--json"]).exits(0).json()["version"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Every file of the store and of the grants.
    pub fn store(&self) -> String {
        self.sh("cd ../towpath; find . -type f '(' -path './store-v1/*' -o -path './grants-v1/*' ')' -exec cksum {} + | sort")
    }

    /// Asserts that a command fails with one error that holds `words`, and changes nothing.
    #[track_caller]
    pub fn assert_refused(&self, arguments: &[&str], words: &str) {
        let before = (self.primary(), self.store());
        let stderr = self.towpath(arguments).exits(2).says(words).stderr;
        assert_eq!(
            stderr.lines().filter(|line| line.starts_with("error: ")).count(),
            1,
            "{stderr}"
        );
        assert_eq!((self.primary(), self.store()), before);
    }

    /// Asserts that a gate sends a change with `marker` back, and that its correction lands.
    #[track_caller]
    pub fn assert_gate_blocks(&self, gate: &str, marker: &str) {
        self.agent(&format!(r#"if [ "$round" = 1 ]; then put "notes-$id" '{marker}: later'; else put "notes-$id" whole; fi; finish"#));
        self.add("Write notes");
        let ran = self
            .run()
            .exits(0)
            .says(&format!("gate {gate}: fail"))
            .says(&format!("gate {gate}: pass"));
        assert_eq!(
            (&ran.json()["issues"][0]["outcome"], &ran.json()["issues"][0]["rounds"]),
            (&"landed".into(), &2.into())
        );
    }
}
