//! Where agents and gates may write, what they may not read, and whether this machine can hold them to it.

mod container;
mod places;
mod refusal;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use towpath_config::FILE;
use towpath_registry::{Package, Point};
use towpath_supervisor::{Confinement, Means};

pub(crate) use self::container::{engine, find_in_image, launch_in_image};
use self::places::{Places, make};
pub(crate) use self::refusal::{RefusalWatch, refusal_in};
use crate::agent::find_program;
use crate::workspace::Environment;
use crate::{Error, Project, Result};

/// Where forges' tokens, SSH and signing keys, and the ways to agents and keyrings are usually kept.
///
/// They are here, and in no bundle, as hiding them is a promise that no plugin may take back.
const CREDENTIALS: [&str; 21] = [
    "$GH_CONFIG_DIR",
    "$GITHUB_APP_PRIVATE_KEY_FILE",
    "$GNUPGHOME",
    "$SSH_AUTH_SOCK",
    "$XDG_RUNTIME_DIR/bus",
    "$XDG_RUNTIME_DIR/gnupg",
    "$XDG_RUNTIME_DIR/keyring",
    "~/.cache/git/credential",
    "~/.config/gh",
    "~/.config/git/credentials",
    "~/.config/glab-cli",
    "~/.config/hub",
    "~/.config/tea",
    "~/.docker/config.json",
    "~/.git-credential-cache",
    "~/.git-credentials",
    "~/.gnupg",
    "~/.local/share/keyrings",
    "~/.netrc",
    "~/.ssh",
    "~/Library/Keychains",
];

/// An agent that is about to start: its runner, the runner's name, and its variables.
pub(crate) type Starting<'a> = (&'a Package, &'a str, &'a Environment);

/// For an agent, or else for gates, set-up and git. `own` are the workspace and its temporary folder.
///
/// Returns nothing with `afk.sandbox: none`.
pub(crate) fn confinement(
    project: &Project,
    own: Vec<PathBuf>,
    agent: Option<Starting<'_>>,
) -> Result<Option<Confinement>> {
    let checkout = own.first().cloned();
    confine(project, (checkout.as_deref(), own), agent, true)
}

/// For an agent that may write neither its workspace nor the caches.
pub(crate) fn read_only(
    project: &Project,
    (checkout, temporary): (&Path, &Path),
    agent: Starting<'_>,
) -> Result<Option<Confinement>> {
    confine(project, (Some(checkout), vec![temporary.to_owned()]), Some(agent), false)
}

fn confine(
    project: &Project,
    (checkout, own): (Option<&Path>, Vec<PathBuf>),
    agent: Option<Starting<'_>>,
    may_build: bool,
) -> Result<Option<Confinement>> {
    let sandbox: String = project.get("dev.afk.sandbox");
    if sandbox == "none" {
        return Ok(None);
    }
    let (repository, home) = (project.repository(), &project.source.home);
    let (users, common) =
        (Environment(std::env::vars_os().collect()), Environment::inherited(project));
    let protected: Vec<PathBuf> = [repository.root.clone(), repository.git_dir.clone()]
        .into_iter()
        .chain(home.roots())
        .collect();
    // One that is only looked at makes no folder.
    let will_start = !own.is_empty();
    let mut lifted = Places(&users).configured(project, "dev.afk.writable")?;
    // This machine's are for its own toolchains.
    let caches = if may_build && engine(project).is_none() {
        caches(project, &common, will_start)?
    } else {
        Vec::new()
    };
    let mut writable = [lifted.clone(), caches].concat();
    lifted
        .iter()
        .filter(|path| will_start && path.extension().is_none())
        .for_each(|path| make(path));
    if let Some((runner, name, environment)) = agent {
        let declared = Places(environment).all(&runner.permissions.launch.folders);
        declared.iter().filter(|path| path.extension().is_none()).for_each(|path| make(path));
        let granted =
            Places(&users).configured(project, &format!("dev.afk.runners.{name}.writable"))?;
        writable.extend(declared.iter().chain(&granted).cloned());
        lifted.extend(declared.into_iter().chain(granted));
    }
    let readable = Places(&users).configured(project, "dev.afk.readable")?;
    let container = container::container(project, checkout, readable.clone())?;

    let logins = project
        .catalog
        .exporting(Point::Runner)
        .flat_map(|runner| &runner.permissions.launch.folders);
    let mut hidden = Places(&users).all(CREDENTIALS);
    hidden.retain(|path| !readable.contains(path));
    let linked: Vec<PathBuf> = hidden.iter().flat_map(|folder| linked_from(folder)).collect();
    // Origin's address may hold a token.
    hidden.extend(
        [linked, Places(&users).all(logins), vec![repository.git_dir.join("config")]].concat(),
    );
    lifted.extend(readable);
    hidden = hidden.into_iter().flat_map(|path| without(path, &lifted)).collect();
    hidden.extend(Places(&users).configured(project, "dev.afk.hidden")?);
    let objects = repository.git_dir.join("objects");
    hidden.retain(|path| !own.iter().chain([&objects]).any(|needed| needed.starts_with(path)));
    hidden.extend(home.private().into_iter().chain([project.state_folder()]));
    // A repository of dotfiles holds every cache and login, and those must stay writable.
    let protected = match project.is_users_home() {
        true => protected[1..].to_vec(),
        false => protected,
    };
    let is_best_effort = sandbox == "partial";
    Ok(Some(Confinement {
        own,
        writable,
        protected,
        hidden,
        may_signal: false,
        is_best_effort,
        container,
    }))
}

/// A path such as `~/PATH`, by the user's own variables.
pub(crate) fn users_path(text: &str) -> Option<PathBuf> {
    Places(&Environment(std::env::vars_os().collect())).all([text]).pop()
}

/// What is to be hidden of `path`, if `lifted` are not.
fn without(path: PathBuf, lifted: &[PathBuf]) -> Vec<PathBuf> {
    if lifted.contains(&path) {
        Vec::new()
    } else if lifted.iter().any(|own| own.starts_with(&path)) {
        entries(&path).flat_map(|entry| without(entry, lifted)).collect()
    } else {
        vec![path]
    }
}

/// Dotfile managers keep a key elsewhere, and put a link in its place. Another user's file is no key of ours.
fn linked_from(folder: &Path) -> impl Iterator<Item = PathBuf> {
    entries(folder).filter(|entry| match (entry.symlink_metadata(), entry.metadata()) {
        (Ok(link), Ok(file)) => link.is_symlink() && file.is_file() && link.uid() == file.uid(),
        _ => false,
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn caches(project: &Project, environment: &Environment, makes: bool) -> Result<Vec<PathBuf>> {
    let mut caches = Vec::new();
    for setting in project.settings().chosen_paths() {
        let Some(program) = setting.strip_prefix("dev.afk.caches.") else { continue };
        let is_installed = std::cell::LazyCell::new(|| find_program(program, environment).is_ok());
        for entry in project.get::<Vec<String>>(setting) {
            let Some(path) =
                Places(environment).checked(project, setting, entry.trim_start_matches('?'))?
            else {
                continue;
            };
            if makes && !entry.starts_with('?') && !path.exists() && *is_installed {
                make(&path);
            }
            caches.push(path);
        }
    }
    Ok(caches)
}

/// What this machine cannot enforce of what `afk.sandbox: auto` promises.
pub(crate) fn gaps(means: &Means) -> Vec<&'static str> {
    let needs = [
        (
            &means.truncation,
            "a confined command could empty any file of yours, as Linux is older than 6.2",
        ),
        (
            &means.sockets,
            "a confined command could reach your SSH agent or keyring, as Linux is older than 7.1 and allows no mount namespace",
        ),
    ];
    needs.into_iter().filter(|(means, _)| means.is_none()).map(|(_, gap)| gap).collect()
}

/// Fails unless what the config asks for can be enforced.
pub(crate) fn check(project: &Project) -> Result<()> {
    let sandbox: String = project.get("dev.afk.sandbox");
    if sandbox == "none" {
        return Ok(());
    } else if engine(project).is_some() {
        return container::check(project);
    }
    let (means, to_none) = (Means::of_this_machine(), "`plugins.dev.afk.sandbox: none`");
    if means.files.is_none() {
        return Err(Error::environment("agents cannot be confined here: that needs Landlock, in Linux 5.19 or newer, or Seatbelt")
            .with_hint(format!("to run them with all your rights, set {to_none} in {FILE}")));
    }
    let gaps = gaps(&means);
    if !gaps.is_empty() && sandbox != "partial" {
        return Err(Error::environment(format!("agents cannot be fully confined here: {}", gaps.join("; ")))
            .with_hint(format!("in {FILE}, `plugins.dev.afk.sandbox: partial` accepts that and keeps the rest, and {to_none} confines nothing")));
    }
    let users = Environment(std::env::vars_os().collect());
    let Some(confinement) = confinement(project, Vec::new(), None)? else { return Ok(()) };
    for path in Places(&users).configured(project, "dev.afk.writable")? {
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        if let Some(barred) = confinement.protected.iter().find(|own| real.starts_with(own)) {
            return Err(Error::usage(format!(
                "`afk.writable` lists {}, and nothing in {} can be made writable",
                path.display(),
                barred.display()
            ))
            .with_hint("list a folder outside your checkout and towpath's own folders"));
        }
        if path.extension().is_some() && !path.exists() {
            tracing::warn!(
                "{} in `afk.writable` is not there; make it, or list its folder",
                path.display()
            );
        }
    }
    Ok(())
}
