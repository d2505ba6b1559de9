//! The checks that a repository defines at its root.

use serde_json::Value;
use towpath_sdk::{Error, Result, repo};

/// Names of `package.json` scripts and Make targets, in the order in which they run.
const SCRIPTS: [&[&str]; 4] =
    [&["build"], &["typecheck", "type-check", "check-types"], &["lint"], &["test"]];

/// A command that checks the code.
#[derive(Debug, PartialEq)]
pub struct Check {
    /// The program and its arguments.
    pub argv: Vec<String>,
}

impl Check {
    fn new(line: &str) -> Self {
        Self { argv: line.split(' ').map(str::to_owned).collect() }
    }

    /// The command as a person would type it.
    pub fn name(&self) -> String {
        self.argv.join(" ")
    }
}

/// The root of one commit.
pub struct Project {
    commit: String,
    names: Vec<String>,
}

impl Project {
    /// Looks at a commit.
    pub fn at(commit: &str) -> Result<Self> {
        let names = repo::entries(commit, "")?.into_iter().map(|entry| entry.name).collect();
        Ok(Self { commit: commit.to_owned(), names })
    }

    /// Its build, type check, lint and tests.
    ///
    /// A Makefile with a `test` target speaks for the whole project, as it wraps the other tools.
    pub fn checks(&self) -> Result<Vec<Check>> {
        let make = self.make()?;
        if make.contains(&Check::new("make test")) {
            return Ok(make);
        }
        let mut checks = self.cargo()?;
        checks.extend(self.node()?);
        checks.extend(self.python()?);
        checks.extend(self.go());
        checks.extend(make);
        Ok(checks)
    }

    /// The commands that install its dependencies in a fresh checkout.
    pub fn installers(&self) -> Result<Vec<&'static str>> {
        let mut commands = Vec::new();
        if let Some(package) = self.package()? {
            let needs_packages = ["dependencies", "devDependencies", "workspaces"]
                .iter()
                .any(|key| !package[key].is_null());
            commands.extend(match self.package_manager(&package) {
                "pnpm" if self.has("pnpm-lock.yaml") => Some("pnpm install --frozen-lockfile"),
                "yarn" if self.has(".yarnrc.yml") => Some("yarn install --immutable"),
                "yarn" if self.has("yarn.lock") => Some("yarn install --frozen-lockfile"),
                "npm" if self.has("package-lock.json") => Some("npm ci"),
                _ if !needs_packages => None,
                "pnpm" => Some("pnpm install"),
                "yarn" => Some("yarn install"),
                _ => Some("npm install --no-package-lock"),
            });
        }
        if self.has("uv.lock") {
            commands.push("uv sync --locked");
        } else if self.has("poetry.lock") {
            commands.push("poetry install");
        }
        Ok(commands)
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    /// A root file's text, or nothing.
    fn text(&self, name: &str) -> Result<String> {
        let bytes = if self.has(name) { repo::read(&self.commit, name)? } else { None };
        Ok(String::from_utf8_lossy(&bytes.unwrap_or_default())
            .trim_start_matches('\u{feff}')
            .to_owned())
    }

    fn make(&self) -> Result<Vec<Check>> {
        let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| self.has(name));
        let text = self.text(name.unwrap_or_default())?;
        let rules = text.lines().filter(|line| !line.starts_with(['\t', '#']));
        let targets: Vec<&str> = rules
            .filter_map(|line| line.split_once(':'))
            .filter(|(targets, rest)| {
                !targets.contains('=') && !rest.trim_start_matches(':').starts_with('=')
            })
            .flat_map(|(targets, _)| targets.split_whitespace())
            .collect();
        let mut found = scripts(|name| targets.contains(&name));
        if !found.contains(&"test") && targets.contains(&"check") {
            found.push("check");
        }
        Ok(found.iter().map(|target| Check::new(&format!("make {target}"))).collect())
    }

    fn cargo(&self) -> Result<Vec<Check>> {
        if !self.has("Cargo.toml") {
            return Ok(Vec::new());
        }
        let mut checks = vec![Check::new("cargo build --workspace")];
        if self.has("rustfmt.toml") || self.has(".rustfmt.toml") {
            checks.push(Check::new("cargo fmt --all --check"));
        }
        if self.has("clippy.toml")
            || self.has(".clippy.toml")
            || self.text("Cargo.toml")?.contains("lints.clippy")
        {
            checks.push(Check::new("cargo clippy --workspace --all-targets"));
        }
        checks.push(Check::new("cargo test --workspace --no-fail-fast"));
        Ok(checks)
    }

    fn package(&self) -> Result<Option<Value>> {
        if !self.has("package.json") {
            return Ok(None);
        }
        serde_json::from_str(&self.text("package.json")?).map_err(|error| {
            Error::invalid(format!("the trunk's package.json is malformed: {error}"))
        })
    }

    fn package_manager(&self, package: &Value) -> &'static str {
        let declared = package["packageManager"].as_str().unwrap_or_default();
        let by_lock =
            [("pnpm", "pnpm-lock.yaml"), ("pnpm", "pnpm-workspace.yaml"), ("yarn", "yarn.lock")];
        let declared = ["pnpm", "yarn", "npm"].into_iter().find(|name| declared.starts_with(name));
        declared
            .or(by_lock.iter().find(|(_, file)| self.has(file)).map(|(name, _)| *name))
            .unwrap_or("npm")
    }

    fn node(&self) -> Result<Vec<Check>> {
        let Some(package) = self.package()? else {
            return Ok(Vec::new());
        };
        let manager = self.package_manager(&package);
        // `npm init` writes a test script that only fails.
        let is_real =
            |script: &str| !script.trim().is_empty() && !script.contains("no test specified");
        let found = scripts(|name| package["scripts"][name].as_str().is_some_and(is_real));
        Ok(found.iter().map(|script| Check::new(&format!("{manager} run {script}"))).collect())
    }

    fn python(&self) -> Result<Vec<Check>> {
        let mut settings = String::new();
        for name in
            ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"]
        {
            settings += &self.text(name)?;
        }
        let is_test = |name: &str| {
            name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
        };
        let mut has_tests = self.has("pytest.ini")
            || self.has("conftest.py")
            || settings.contains("pytest")
            || self.names.iter().any(|name| is_test(name));
        for folder in ["tests", "test"] {
            let is_python = !settings.is_empty() || self.has("setup.py");
            has_tests |= repo::entries(&self.commit, folder)?.iter().any(|entry| {
                is_test(&entry.name)
                    || (is_python
                        && matches!(entry.name.as_str(), "conftest.py" | "__init__.py" | "unit"))
            });
        }
        let (tool, python) = if self.has("uv.lock") {
            ("uv run ", "uv run python")
        } else if self.has("poetry.lock") {
            ("poetry run ", "poetry run python")
        } else {
            ("", "python3")
        };
        // An editable install would otherwise import the package from the user's own checkout.
        let own_code = if self.has("src") { "env PYTHONPATH=src " } else { "" };
        let checks = [
            (
                self.has("mypy.ini") || self.has(".mypy.ini") || settings.contains("[tool.mypy]"),
                format!("{python} -m mypy ."),
            ),
            (
                self.has("ruff.toml") || self.has(".ruff.toml") || settings.contains("[tool.ruff"),
                format!("{tool}ruff check ."),
            ),
            (has_tests, format!("{own_code}{python} -m pytest")),
        ];
        Ok(checks
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, line)| Check::new(line))
            .collect())
    }

    fn go(&self) -> Vec<Check> {
        let lines = ["go build ./...", "go vet ./...", "go test ./..."];
        lines.into_iter().filter(|_| self.has("go.mod")).map(Check::new).collect()
    }
}

fn scripts(exists: impl Fn(&str) -> bool) -> Vec<&'static str> {
    SCRIPTS
        .iter()
        .filter_map(|spellings| spellings.iter().copied().find(|name| exists(name)))
        .collect()
}
