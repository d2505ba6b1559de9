// The life of a pull request: opening, following its branches, queueing and closing.
import { invalid, Refusal } from './errors.mjs';
import { areRelated, branches, isAncestor, setRef } from './git.mjs';
import {
  addEvent, allIssues, checkWording, close, createIssue, isOpen, reopen, reword, touch,
} from './issues.mjs';
import { config, nextId, owner, sameName, stamp } from './state.mjs';

export const QUEUE_LOGIN = 'github-merge-queue[bot]';

/** The queued pull requests, first to land first. */
export const queue = [];

export const allPulls = () => allIssues().filter((issue) => issue.pull);
export const openPulls = () => allPulls().filter(isOpen);

const refuse = (message) => invalid('PullRequest', undefined, 'custom', message);

/** The tips of two branches between which a pull request may be open. */
function tipsFor(head, base, self) {
  const tips = branches();
  const [headSha, baseSha] = [tips.get(head), tips.get(base)];
  if (!baseSha) throw invalid('PullRequest', 'base', 'invalid');
  if (!headSha) throw invalid('PullRequest', 'head', 'invalid');
  if (openPulls().some(({ pull }) => pull !== self && pull.head === head && pull.base === base)) {
    throw refuse(`A pull request already exists for ${owner()}:${head}.`);
  }
  if (isAncestor(headSha, baseSha)) throw refuse(`No commits between ${base} and ${head}`);
  if (!areRelated(headSha, baseSha)) {
    throw refuse(`The ${head} branch has no history in common with ${base}`);
  }
  return { headSha, baseSha };
}

const publishHead = ({ number, pull }) => setRef(`refs/pull/${number}/head`, pull.headSha);

export function openPull(author, { title, body, head: label, base, draft = false }) {
  const [head, user = owner()] = label.split(':').reverse();
  if (!sameName(user, owner())) throw invalid('PullRequest', 'head', 'invalid');
  const tips = tipsFor(head, base);
  if (draft && !config.drafts) {
    throw new Refusal(422, 'Draft pull requests are not supported in this repository.');
  }
  const issue = createIssue(author, title, body);
  issue.pull = {
    id: nextId(),
    head,
    base,
    ...tips,
    draft,
    reviews: [],
    reviewComments: [],
    requested: [],
    autoMerge: null,
    merged: null,
  };
  publishHead(issue);
  return issue;
}

export function enqueue(issue, actor) {
  Object.assign(issue.pull, { autoMerge: null, entry: { id: nextId(), actor } });
  queue.push(issue);
  addEvent(issue, 'added_to_merge_queue', actor);
}

/** Does nothing to a pull request that is not queued. */
export function dequeue(issue, actor, reason, beforeCommit = null) {
  if (!queue.includes(issue)) return;
  queue.splice(queue.indexOf(issue), 1);
  addEvent(issue, 'removed_from_merge_queue', actor, { reason, beforeCommit });
}

function closePull(issue, actor) {
  dequeue(issue, actor, 'manual');
  issue.pull.autoMerge = null;
  close(issue, actor, null);
}

/** Changes everything asked for or, on a refusal, nothing. */
export function updatePull(issue, actor, fields) {
  const { pull } = issue;
  const { base = pull.base, state = issue.state } = fields;
  const reopens = state === 'open' && !isOpen(issue);
  checkWording(String(fields.title ?? issue.title), fields.body);
  if (reopens && pull.merged) throw refuse('A merged pull request cannot be reopened.');
  if (base !== pull.base && state === 'closed') {
    throw refuse('Cannot change the base branch of a closed pull request.');
  }
  if (reopens || base !== pull.base) {
    Object.assign(pull, tipsFor(pull.head, base, pull), { base, autoMerge: null });
    dequeue(issue, actor, 'manual');
    publishHead(issue);
    touch(issue);
  }
  reword(issue, actor, fields);
  if (reopens) reopen(issue, actor);
  else if (state === 'closed' && isOpen(issue)) closePull(issue, actor);
}

export function markMerged(issue, actor, sha) {
  Object.assign(issue.pull, { merged: { sha, by: actor, at: stamp() }, autoMerge: null });
  addEvent(issue, 'merged', actor, { commit: sha });
  close(issue, actor, null);
  // GitHub reports leaving the queue on success too.
  dequeue(issue, QUEUE_LOGIN, 'merged', sha);
}

/** Catches up with pushes. These carry no login, so the pull request's author is the actor. */
export function followBranches() {
  const open = openPulls();
  if (open.length === 0) return;
  const tips = branches();
  for (const issue of open) {
    const { pull, author } = issue;
    const [headSha, baseSha] = [tips.get(pull.head), tips.get(pull.base)];
    if (headSha === pull.headSha && baseSha === pull.baseSha) continue;
    const headMoved = headSha && headSha !== pull.headSha;
    if (headMoved) {
      pull.headSha = headSha;
      publishHead(issue);
      touch(issue);
      dequeue(issue, QUEUE_LOGIN, 'head_changed');
    }
    const contained = baseSha && isAncestor(pull.headSha, baseSha);
    // Pushing the head onto the base merges; resetting the head to the base only closes.
    if (contained && !isAncestor(pull.headSha, pull.baseSha)) {
      markMerged(issue, author, pull.headSha);
    } else if (contained || !headSha || !baseSha) closePull(issue, author);
    else pull.baseSha = baseSha;
  }
}
