// The GraphQL mutations for the merge queue, auto-merge and drafts.
import { demand } from './auth.mjs';
import { Refusal, Violation } from './errors.mjs';
import { addEvent, isOpen, touch } from './issues.mjs';
import { allPulls, dequeue, enqueue, queue } from './pulls.mjs';
import { hasQueue, methodObstacle, verdict } from './rules.mjs';
import { config } from './state.mjs';
import { pullNodeId } from './views.mjs';

function refuseIf(condition, message = condition) {
  if (condition) throw new Refusal(422, message);
}

/** Runs `change` on an open pull request that the caller may write to and expects to find. */
const mutation = (change) => (_, { input }, login) => {
  const unserved = ['jump', 'includeStack', 'authorEmail'].find((name) => input[name]);
  if (unserved) throw new Violation(`the input ${unserved} is not served`);
  const id = input.pullRequestId ?? input.id;
  const issue = allPulls().find((one) => pullNodeId(one) === id);
  if (!issue) throw new Refusal(404, `Could not resolve to a node with the global id of '${id}'`);
  demand(login, 'write');
  refuseIf(config.archived, 'Repository was archived so is read-only.');
  refuseIf(!isOpen(issue), 'Pull request is closed');
  refuseIf((input.expectedHeadOid ?? issue.pull.headSha) !== issue.pull.headSha,
    'Head branch was modified. Review and try the merge again.');
  change(issue, login, input);
  const { clientMutationId } = input;
  return { clientMutationId, pullRequest: issue, mergeQueueEntry: issue.pull.entry };
};

export const mutations = {
  enqueuePullRequest: mutation((issue, login) => {
    refuseIf(!hasQueue(issue.pull.base), `No merge queue found for branch '${issue.pull.base}'`);
    refuseIf(queue.includes(issue), 'Pull request is already in the queue');
    refuseIf(verdict(issue.pull).obstacle);
    enqueue(issue, login);
  }),

  dequeuePullRequest: mutation((issue, login) => {
    refuseIf(!queue.includes(issue), 'Pull request is not in the queue');
    dequeue(issue, login, 'manual');
  }),

  // The expected head is checked now and never again: a later push is merged too.
  enablePullRequestAutoMerge: mutation((issue, login, input) => {
    const { pull } = issue;
    const method = (input.mergeMethod ?? 'MERGE').toLowerCase();
    const { state, obstacle } = verdict(pull);
    refuseIf(!config.auto_merge, 'Auto merge is not allowed for this repository');
    refuseIf(pull.draft, 'Pull request is a draft');
    refuseIf(queue.includes(issue), 'Pull request is already in the queue');
    refuseIf(!hasQueue(pull.base) && methodObstacle(pull, method));
    refuseIf(!obstacle, `Pull request Pull request is in ${state} status`);
    pull.autoMerge = { by: login, method, title: input.commitHeadline, message: input.commitBody };
    touch(issue);
  }),

  disablePullRequestAutoMerge: mutation((issue) => {
    if (issue.pull.autoMerge) touch(issue);
    issue.pull.autoMerge = null;
  }),

  markPullRequestReadyForReview: mutation((issue, login) => {
    if (issue.pull.draft) addEvent(issue, 'ready_for_review', login);
    issue.pull.draft = false;
  }),
};
