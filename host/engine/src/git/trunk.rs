//! The branch that work starts from and lands on: origin's, or `landed/<trunk>` with no remote.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use towpath_runtime::contract::tracker::Fence;

use super::{Merged, Repository};
use crate::lock::FileLock;
use crate::{Error, ErrorKind, Project, Result, Stop};

/// Origin is not asked again within this time. A push of a stale candidate is refused, so this
/// can cost a retry and nothing more.
const FRESH_FOR: Duration = Duration::from_secs(1);
const RETRY_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

/// How a push ended.
pub(crate) enum Pushed {
    /// The trunk holds the commit.
    Landed,
    /// The trunk had moved, or a fence had.
    Overtaken,
    /// The server said no, in these words.
    Refused(String),
}

pub(crate) struct Trunk<'a> {
    project: &'a Project,
    repository: &'a Repository,
    pub name: String,
    fetched: Mutex<Option<Instant>>,
    /// With no origin: a commit of the user's trunk, and one of `landed/<trunk>` that is known to hold it.
    known: Mutex<Option<(String, String)>>,
}

impl<'a> Trunk<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self::named(project, project.trunk_name())
    }

    pub fn named(project: &'a Project, name: String) -> Self {
        let (fetched, known) = Default::default();
        Self { project, repository: project.repository(), name, fetched, known }
    }

    fn has_origin(&self) -> bool {
        self.repository.origin().is_some()
    }

    /// Our own copy of the tip. The user's remote-tracking branches are left alone.
    fn own_ref(&self) -> String {
        format!("refs/towpath/trunk/{}", self.name)
    }

    fn landed_ref(&self) -> String {
        format!("refs/heads/landed/{}", self.name)
    }

    /// Those that hold the tip as we last saw it: with an origin, and with none.
    pub fn refs(&self) -> [String; 2] {
        [self.own_ref(), self.landed_ref()]
    }

    /// The branch that receives changes, as a person would name it.
    pub fn destination(&self) -> String {
        format!("{}/{}", if self.has_origin() { "origin" } else { "landed" }, self.name)
    }

    /// Refuses a name that is no branch name, and a remote that we would silently pass over.
    pub fn check(&self) -> Result<()> {
        if self.repository.git(&["check-ref-format", &self.own_ref()]).ask()?.is_none() {
            return Err(Error::usage(format!("the trunk `{}` is not a branch name", self.name)));
        }
        let mut remotes = self
            .repository
            .config()
            .filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url"));
        if let Some(remote) = remotes.next().filter(|_| !self.has_origin()) {
            tracing::warn!(
                "remote `{remote}` is not named `origin`, so changes land locally, on {}",
                self.destination()
            );
        }
        Ok(())
    }

    /// The commit that new work starts from.
    pub fn tip(&self, stop: &Stop) -> Result<String> {
        let _turn = FileLock::take(&self.project.state_folder().join("trunk.lock"), stop)?;
        if !self.has_origin() {
            return self.local_tip();
        }
        let is_fresh = self.fetched.lock().is_some_and(|at| at.elapsed() < FRESH_FOR);
        if !is_fresh {
            with_retries(stop, || self.fetch(stop))?;
        }
        let tip = self.repository.commit(&self.own_ref())?.ok_or_else(|| self.missing("origin"))?;
        if !is_fresh {
            if self.repository.is_partial() {
                // Archiving makes a partial clone fetch the files that workspaces will borrow.
                self.repository
                    .git(&["archive", &tip])
                    .env("GIT_LFS_SKIP_SMUDGE", "1")
                    .until(stop)
                    .stream(|_| {})?
                    .checked()?;
            }
            *self.fetched.lock() = Some(Instant::now());
        }
        Ok(tip)
    }

    /// Makes the next [`Self::tip`] ask origin.
    pub fn forget(&self) {
        *self.fetched.lock() = None;
    }

    /// The tip as origin has it now, however lately it was asked.
    pub fn fresh_tip(&self, stop: &Stop) -> Result<String> {
        self.forget();
        self.tip(stop)
    }

    fn fetch(&self, stop: &Stop) -> Result<()> {
        let refspec = format!("+refs/heads/{}:{}", self.name, self.own_ref());
        let fetched = self
            .repository
            .write_refs(&self.repository.fetch().args(["origin", &refspec]).until(stop))?;
        match fetched.code {
            0 => Ok(()),
            _ if fetched.stderr.contains("couldn't find remote ref") => Err(self.missing("origin")),
            _ => Err(fetched
                .error()
                .with_hint("check that `git fetch origin` works without asking for a password")),
        }
    }

    fn missing(&self, place: &str) -> Error {
        Error::usage(format!("{place} has no branch `{}`", self.name))
            .with_hint("commit and push it, or set `plugins.dev.trunk` to the branch that changes should land on")
    }

    /// The user's trunk and `landed/<trunk>` together, so that work builds on both.
    fn local_tip(&self) -> Result<String> {
        let repository = self.repository;
        let own = repository.commit(&format!("refs/heads/{}", self.name))?;
        let landed = repository.commit(&self.landed_ref())?;
        let own = own.ok_or_else(|| self.missing("this repository"))?;
        let Some(landed) = landed else {
            return Ok(own);
        };
        let pair = Some((own.clone(), landed.clone()));
        // Git would walk all that has landed since the user last took it.
        if *self.known.lock() == pair {
            return Ok(landed);
        }
        match repository.merge_base(&own, &landed)? {
            Some(shared) if shared == own => {
                *self.known.lock() = pair;
                return Ok(landed);
            }
            Some(shared) if shared == landed => return Ok(own),
            _ => {}
        }
        if let Some(joined) = repository.commit(&self.own_ref())?
            && self.project.objects().parents(&joined)? == [landed.as_str(), &own]
        {
            return Ok(joined);
        }
        let (name, destination) = (&self.name, self.destination());
        match repository.merge(
            self.project.objects(),
            &landed,
            &own,
            &format!("merge: {name} into {destination}"),
        )? {
            Merged::Commit(joined) => {
                repository.set_ref(&self.own_ref(), &joined)?;
                Ok(joined)
            }
            Merged::Conflict(paths) => Err(Error::environment(format!(
                "{name} and {destination} conflict in {}",
                paths.join(", ")
            ))
            .with_hint(format!("on {name}, run `git merge {destination}` and resolve it"))),
        }
    }

    /// Moves the trunk from `tip` to its descendant `commit`, never by force, and only while every fence stands.
    pub fn advance(
        &self,
        tip: &str,
        commit: &str,
        fences: &[Fence],
        stop: &Stop,
    ) -> Result<Pushed> {
        if self.has_origin() {
            with_retries(stop, || self.push(tip, commit, fences, stop))
        } else {
            self.advance_locally(tip, commit)
        }
    }

    fn push(&self, tip: &str, commit: &str, fences: &[Fence], stop: &Stop) -> Result<Pushed> {
        let repository = self.repository;
        repository.push_large_files(commit, stop)?;
        let mut options: Vec<String> =
            fences.first().map(|_| "--atomic".into()).into_iter().collect();
        let mut refspecs = vec![format!("{commit}:refs/heads/{}", self.name)];
        // A trunk that was set back meanwhile would take the push too, and regain what it had lost. This forces nothing.
        if self.pushes_where_it_fetches()
            && self.project.objects().parents(commit)?.iter().any(|parent| parent == tip)
        {
            options.push(format!("--force-with-lease=refs/heads/{}:{tip}", self.name));
        }
        // Git checks only the refs that a push changes, so each claim is written again.
        for Fence { name, commit: note } in fences {
            options.push(format!("--force-with-lease={name}:{note}"));
            refspecs.push(format!("{}:{name}", repository.note_again(note)?));
        }
        let push = repository.push(&options, &refspecs);
        let pushed = push.until(stop).printed()?;
        if pushed.code == 0 {
            let _turn =
                FileLock::take(&self.project.state_folder().join("trunk.lock"), &Stop::default())?;
            repository.set_ref(&self.own_ref(), commit)?;
            return Ok(Pushed::Landed);
        }
        // A push that failed may have arrived all the same. Only the trunk can say.
        let now = self.fresh_tip(stop)?;
        if repository.is_ancestor(commit, &now)? {
            Ok(Pushed::Landed)
        } else if now != tip || pushed.text().contains("(stale info)") {
            Ok(Pushed::Overtaken)
        } else if let Some(words) = pushed.refusal() {
            Ok(Pushed::Refused(words))
        } else {
            Err(pushed
                .error()
                .with_hint("check that `git push origin` works without asking for a password"))
        }
    }

    /// If not, what is pushed to may rightly be behind the tip.
    fn pushes_where_it_fetches(&self) -> bool {
        let count = |name: &str| self.repository.config().filter(|(key, _)| *key == name).count();
        count("remote.origin.pushurl") == 0 && count("remote.origin.url") == 1
    }

    fn advance_locally(&self, tip: &str, commit: &str) -> Result<Pushed> {
        let (repository, landed) = (self.repository, self.landed_ref());
        let found = repository
            .git(&["for-each-ref", "--format=%(objectname) %(worktreepath)", &landed])
            .run()?;
        let command = match found.split_once(' ') {
            None => format!("create {landed} {commit}"),
            Some((_, checkout)) if !checkout.is_empty() => {
                return Err(Error::environment(format!(
                    "{} is checked out in {checkout}, so it cannot move",
                    self.destination()
                ))
                .with_hint("switch that checkout to another branch"));
            }
            Some((old, _)) if old == tip || repository.is_ancestor(old, commit)? => {
                format!("update {landed} {commit} {old}")
            }
            Some(_) => return Ok(Pushed::Overtaken),
        };
        repository.update_refs(&[command])?;
        if let Some((_, holder)) = self.known.lock().as_mut().filter(|(_, holder)| holder == tip) {
            commit.clone_into(holder);
        }
        Ok(Pushed::Landed)
    }

    /// Warns of changes that landed before there was an origin, and never reached it.
    pub fn warn_of_stranded(&self, tip: &str) -> Result<()> {
        if self.has_origin()
            && let Some(landed) = self.repository.commit(&self.landed_ref())?
            && !self.repository.is_ancestor(&landed, tip)?
        {
            let (name, destination) = (&self.name, self.destination());
            tracing::warn!(
                "landed/{name} has changes that {destination} lacks, so no issue builds on them; merge and push that branch, or delete it"
            );
        }
        Ok(())
    }

    /// The one command that brings landed changes into the user's trunk, if any wait there.
    pub fn take_command(&self) -> Result<Option<String>> {
        let (repository, name, branch) =
            (self.repository, &self.name, format!("refs/heads/{}", self.name));
        if self.has_origin() {
            return Ok(None);
        }
        let (Some(landed), Some(own)) =
            (repository.commit(&self.landed_ref())?, repository.commit(&branch)?)
        else {
            return Ok(None);
        };
        if repository.is_ancestor(&landed, &own)? {
            return Ok(None);
        }
        let is_checked_out =
            repository.git(&["symbolic-ref", "--quiet", "HEAD"]).ask()? == Some(branch);
        Ok(Some(match (is_checked_out, repository.is_ancestor(&own, &landed)?) {
            (true, true) => format!("git merge --ff-only landed/{name}"),
            (true, false) => format!("git merge landed/{name}"),
            (false, true) => format!("git fetch . landed/{name}:{name}"),
            (false, false) => format!("git switch {name} && git merge landed/{name}"),
        }))
    }
}

/// Rides out a short break in the network.
pub(crate) fn with_retries<T>(stop: &Stop, action: impl Fn() -> Result<T>) -> Result<T> {
    for pause in RETRY_PAUSES {
        match action() {
            Err(error) if error.kind == ErrorKind::Environment => {
                tracing::debug!("{error}; trying again")
            }
            settled => return settled,
        }
        if stop.sleep(pause) {
            return Err(Error::stopped());
        }
    }
    action()
}
