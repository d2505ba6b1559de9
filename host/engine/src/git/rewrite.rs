//! Makes commits again with other messages or with a signature, and with the same trees.

use std::collections::HashMap;

use super::Repository;
use crate::{Error, Result};

/// Hash, tree, parents, the author's name, address and date, and the message.
const FIELDS: &str = "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%ad%x00%B";

impl Repository {
    /// Whether the user has git sign their commits.
    pub fn signs(&self) -> bool {
        self.is_set("commit.gpgsign")
    }

    /// Fails if signing does, as with a key that is locked.
    pub fn check_signing(&self, commit: &str) -> Result<()> {
        let signed = self.commit_tree(&format!("{commit}^{{tree}}")).input("test").run();
        signed.map(drop).map_err(|error| {
            error
                .during("cannot sign a commit")
                .with_hint("unlock the key, and check `user.signingkey`")
        })
    }

    /// A `commit-tree` by the user, signed if they sign.
    pub fn commit_tree(&self, tree: &str) -> super::Git {
        let commit = self.git(&["commit-tree", tree]).args(self.signs().then_some("-S"));
        self.identity().into_iter().fold(commit, |commit, (key, value)| commit.config(key, value))
    }

    /// Returns `head` as it is once the commits that `settled` lacks are reworded and signed. One that needs neither keeps its id.
    pub fn rewrite(
        &self,
        head: &str,
        settled: &[&str],
        reword: impl FnOnce(&[String]) -> Result<Vec<String>>,
    ) -> Result<String> {
        let options = [
            "log",
            "-z",
            "--reverse",
            "--topo-order",
            "--no-show-signature",
            "--ignore-missing",
            "--date=raw",
            FIELDS,
            head,
        ];
        let listed = self
            .git(&options)
            .args(settled.iter().map(|commit| format!("^{commit}")))
            .args(["--"])
            .run()?;
        let fields: Vec<&str> = listed.split('\0').collect();
        let commits = fields.as_chunks::<7>().0;
        let messages =
            reword(&commits.iter().map(|commit| commit[6].to_owned()).collect::<Vec<_>>())?;
        if messages.len() != commits.len() {
            return Err(Error::fault("the forge plugin did not give back each commit's message"));
        }
        let mut made = HashMap::<&str, String>::new();
        for ([id, tree, parents, name, address, date, old], message) in commits.iter().zip(messages)
        {
            let parents = parents.split_whitespace();
            if self.signs()
                || message != *old
                || parents.clone().any(|parent| made.contains_key(parent))
            {
                let parents = parents
                    .flat_map(|parent| ["-p", made.get(parent).map_or(parent, String::as_str)]);
                let commit = self
                    .commit_tree(tree)
                    .args(parents)
                    .env("GIT_AUTHOR_NAME", name)
                    .env("GIT_AUTHOR_EMAIL", address);
                made.insert(
                    id,
                    commit.env("GIT_AUTHOR_DATE", format!("@{date}")).input(message).run()?,
                );
            }
        }
        Ok(made.remove(head).unwrap_or_else(|| head.to_owned()))
    }
}
