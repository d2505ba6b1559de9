// What GitHub does unasked: CI, auto-merge and the merge queue.
import { addRun } from './checks.mjs';
import { Refusal } from './errors.mjs';
import { hasFile } from './git.mjs';
import { isOpen } from './issues.mjs';
import { build, land, merge } from './merge.mjs';
import { dequeue, enqueue, followBranches, openPulls, queue, QUEUE_LOGIN } from './pulls.mjs';
import { hasQueue, trial, verdict } from './rules.mjs';
import { config } from './state.mjs';

const tested = new Set();

function runCi({ pull: { headSha: sha } }) {
  const { name, fails_on: file } = config.ci;
  if (tested.has(`${sha} ${name}`)) return;
  tested.add(`${sha} ${name}`);
  addRun(file && hasFile(sha, file)
    ? { sha, name, conclusion: 'failure', log: `error: ${file} is not allowed` }
    : { sha, name, conclusion: 'success', log: 'ok' });
}

function autoMerge(issue) {
  const request = issue.pull.autoMerge;
  if (!request || !isOpen(issue) || verdict(issue.pull).obstacle) return;
  if (hasQueue(issue.pull.base)) return enqueue(issue, request.by);
  try {
    merge(issue, request.by, request);
  } catch (error) {
    // A refused merge is tried again on the next tick.
    if (!(error instanceof Refusal)) throw error;
  }
}

function advanceQueue() {
  const [issue] = queue;
  if (!issue) return;
  if (!config.queue) return dequeue(issue, QUEUE_LOGIN, 'queue_cleared');
  if (config.queue_outcome === 'hold') return;
  if (!trial(issue.pull).tree) return dequeue(issue, QUEUE_LOGIN, 'merge_conflict');
  const { actor } = issue.pull.entry;
  const built = build(issue, actor, { method: 'merge' });
  if (config.queue_outcome === 'merge') return land(issue, actor, built);
  const name = config.ci?.name ?? config.required_checks[0] ?? 'queue';
  addRun({ sha: built.sha, name, conclusion: 'failure', log: 'queue build broke' });
  dequeue(issue, QUEUE_LOGIN, 'failed_checks', built.sha);
}

/** Runs no git while no pull request is open. */
export function tick() {
  followBranches();
  advanceQueue();
  if (config.ci) openPulls().forEach(runCi);
  openPulls().forEach(autoMerge);
}
