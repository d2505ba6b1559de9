// The bare repository behind the API. Clients reach it by path, so refs are never cached.
import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { now, TRUNK } from './state.mjs';

let directory;

/** Git's output, or null if it exits with a status listed in `no`. Ignores the user's config. */
function git(args, { input, env, no = [] } = {}) {
  const date = `${now()} +0000`;
  const result = spawnSync('git', args, {
    input,
    encoding: 'utf8',
    maxBuffer: Infinity,
    env: {
      PATH: process.env.PATH,
      GIT_DIR: directory,
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_AUTHOR_DATE: date,
      GIT_COMMITTER_DATE: date,
      GIT_COMMITTER_NAME: 'GitHub',
      GIT_COMMITTER_EMAIL: 'noreply@github.invalid',
      ...env,
    },
  });
  if (no.includes(result.status)) return null;
  if (result.status !== 0) throw new Error(`git ${args[0]}: ${result.error ?? result.stderr}`);
  return result.stdout.trimEnd();
}

const lines = (text) => (text ? text.split('\n') : []);

export function createRepository(path) {
  directory = path;
  mkdirSync(join(path, 'hooks'), { recursive: true });
  git(['init', '--bare', '--template=', `--initial-branch=${TRUNK}`]);
  // A pusher's own core.hooksPath must not switch protection off.
  git(['config', 'core.hooksPath', join(path, 'hooks')]);
  git(['config', 'receive.hideRefs', 'refs/pull']);
  // Test merges and queue builds have no ref to keep them.
  git(['config', 'receive.autogc', 'false']);
}

const REFUSALS = {
  ruleset: `GH013: Repository rule violations found for refs/heads/${TRUNK}.`,
  classic: `GH006: Protected branch update failed for refs/heads/${TRUNK}.`,
};

export function protectTrunk(protection) {
  const hook = join(directory, 'hooks', 'pre-receive');
  if (protection === 'none') return rmSync(hook, { force: true });
  writeFileSync(hook, `#!/bin/sh
status=0
while read -r old new ref; do
  [ "$ref" = refs/heads/${TRUNK} ] || continue
  echo 'error: ${REFUSALS[protection]}' >&2
  echo '- Changes must be made through a pull request.' >&2
  status=1
done
exit $status
`, { mode: 0o755 });
}

/** A map from each branch to its tip. */
export function branches() {
  const listed = git(['for-each-ref', '--format=%(refname:lstrip=2) %(objectname)', 'refs/heads']);
  return new Map(lines(listed).map((line) => line.split(' ')));
}

export const resolveCommit = (ref) =>
  git(['rev-parse', '-q', '--verify', '--end-of-options', `${ref}^{commit}`], { no: [1, 128] });

export const isAncestor = (older, newer) =>
  git(['merge-base', '--is-ancestor', older, newer], { no: [1] }) !== null;

export const forkPoint = (a, b) => git(['merge-base', a, b], { no: [1] });

export const areRelated = (a, b) => forkPoint(a, b) !== null;

export const hasFile = (sha, path) =>
  git(['cat-file', '-e', `${sha}:${path}`], { no: [1, 128] }) !== null;

export const setRef = (ref, sha) => git(['update-ref', ref, sha]);

/** False if the branch no longer stands at `old`. */
export const moveBranch = (branch, sha, old) =>
  git(['update-ref', `refs/heads/${branch}`, sha, old ?? ''], { no: [128] }) !== null;

/** The commits of `head` that `base` lacks, oldest first. */
export function commitsBetween(base, head) {
  return lines(git(['rev-list', '--reverse', '--topo-order', `${base}..${head}`])).map((sha) => {
    const [headers, ...paragraphs] = git(['cat-file', 'commit', sha]).split('\n\n');
    const [, name, email, date] = /^author (.*) <(.*)> (.*)$/m.exec(headers);
    return {
      sha,
      parents: [...headers.matchAll(/^parent (\w+)$/gm)].map((match) => match[1]),
      author: { name, email, date },
      signed: /^gpgsig(-sha256)? /m.test(headers),
      message: paragraphs.join('\n\n'),
    };
  });
}

/** How one file differs between two commits, with `context` lines around each change. */
export function hunks(from, to, path, context) {
  const changed = git(['diff', '--name-only', '--no-renames', '-z', from, to]).split('\0');
  if (!changed.includes(path)) return [];
  const diff = git(['diff', `--unified=${context}`, from, to, '--', `:(literal)${path}`]);
  const range = (start, count = 1) => ({ start: Number(start), count: Number(count) });
  return diff.split(/\n(?=@@ )/).slice(1).map((text) => {
    const [, a, b, c, d] = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(text);
    return { before: range(a, b), after: range(c, d), rows: lines(text) };
  });
}

/** The merged tree, or null on a conflict. */
export function mergeTree(ours, theirs, base) {
  const options = base ? [`--merge-base=${base}`] : ['--allow-unrelated-histories'];
  return git(['merge-tree', '--write-tree', ...options, ours, theirs], { no: [1] });
}

export const authorOf = (login) => ({ name: login, email: `${login}@users.github.invalid` });

export function commitTree(tree, parents, message, { name, email, date }) {
  return git(['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])], {
    input: `${message.trimEnd()}\n`,
    env: { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, ...date && { GIT_AUTHOR_DATE: date } },
  });
}

/** The new tip after replaying `commits` on `onto`, or null if they cannot be replayed. */
export function rebase(onto, commits) {
  let tip = onto;
  for (const { sha, parents, message, author } of commits) {
    if (parents.length > 1) continue;
    const tree = mergeTree(tip, sha, parents[0]);
    if (!tree) return null;
    tip = commitTree(tree, [tip], message, author);
  }
  return tip;
}

/** Commits a file onto the trunk, protected or not. Its content differs each time. */
export function commitFile(path) {
  const old = branches().get(TRUNK);
  const env = { GIT_INDEX_FILE: join(directory, 'race-index') };
  const blob = git(['hash-object', '-w', '--stdin'], { input: `after ${old ?? 'nothing'}\n` });
  git(['read-tree', old ?? '--empty'], { env });
  git(['update-index', '--add', '--cacheinfo', '100644', blob, path], { env });
  const tree = git(['write-tree'], { env });
  const sha = commitTree(tree, old ? [old] : [], `Add ${path}`, authorOf('maintainer'));
  git(['update-ref', `refs/heads/${TRUNK}`, sha, old ?? '']);
}
