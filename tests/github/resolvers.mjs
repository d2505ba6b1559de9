// Every GraphQL field that is served, by type. Each takes (source, arguments, login).
import { Refusal, Violation } from './errors.mjs';
import { branches } from './git.mjs';
import { allIssues } from './issues.mjs';
import { mutations } from './mutations.mjs';
import { queue } from './pulls.mjs';
import { hasQueue, reviewDecision } from './rules.mjs';
import { config, isOurs, REPOSITORY_ID, TRUNK } from './state.mjs';
import { pullNodeId } from './views.mjs';

const fields = (...names) =>
  Object.fromEntries(names.map((name) => [name, (source) => source[name] ?? null]));

function find(number, type) {
  const issue = allIssues().find((one) => one.number === number);
  if (issue && (issue.pull ? 'PullRequest' : 'Issue') === type) return issue;
  const what = type === 'Issue' ? 'an Issue' : 'a PullRequest';
  throw new Refusal(404, `Could not resolve to ${what} with the number of ${number}.`);
}

function removals(issue, { itemTypes, first, last, ...others }) {
  if (String(itemTypes) !== 'REMOVED_FROM_MERGE_QUEUE_EVENT' || Object.keys(others).length > 0) {
    throw new Violation('timelineItems is served only for REMOVED_FROM_MERGE_QUEUE_EVENT');
  }
  const count = first ?? last;
  if (!(count >= 1 && count <= 100) || (first && last)) {
    throw new Violation('timelineItems needs either first or last, from 1 to 100');
  }
  const events = issue.timeline.filter(({ event }) => event === 'removed_from_merge_queue');
  const nodes = first ? events.slice(0, first) : events.slice(-last);
  return { nodes: nodes.map((event) => ({ ...event, __typename: 'RemovedFromMergeQueueEvent' })) };
}

export const resolvers = {
  Query: {
    viewer: (_, __, login) => ({ login }),
    repository(_, { owner, name }) {
      if (isOurs(`${owner}/${name}`)) return {};
      throw new Refusal(404, `Could not resolve to a Repository with the name '${owner}/${name}'.`);
    },
  },
  User: fields('login'),
  Repository: {
    issue: (_, { number }) => find(number, 'Issue'),
    pullRequest: (_, { number }) => find(number, 'PullRequest'),
    mergeQueue: (_, { branch }) => (hasQueue(branch ?? TRUNK) ? {} : null),
    ref(_, { qualifiedName }) {
      const name = qualifiedName.replace(/^refs\/heads\//, '');
      return branches().has(name) ? { name } : null;
    },
  },
  Issue: {
    ...fields('number', 'title'),
    body: (issue) => issue.body ?? '',
    lastEditedAt: (issue) => issue.editedAt,
  },
  Ref: {
    refUpdateRule: ({ name }) => (name === TRUNK && config.protection === 'classic' ? {} : null),
  },
  RefUpdateRule: {
    // The hook refuses everyone.
    viewerCanPush: () => false,
    requiredApprovingReviewCount: () => config.required_reviews,
    requiredStatusCheckContexts: () => config.required_checks,
    requiresLinearHistory: () => config.linear_history,
    requiresSignatures: () => config.signatures,
  },
  MergeQueue: { id: () => `MQ_${REPOSITORY_ID}` },
  PullRequest: {
    ...fields('number'),
    id: pullNodeId,
    state: (issue) => (issue.pull.merged ? 'MERGED' : issue.state.toUpperCase()),
    merged: ({ pull }) => Boolean(pull.merged),
    isDraft: ({ pull }) => pull.draft,
    headRefOid: ({ pull }) => pull.headSha,
    reviewDecision: ({ pull }) => reviewDecision(pull),
    isInMergeQueue: (issue) => queue.includes(issue),
    timelineItems: removals,
  },
  PullRequestTimelineItemsConnection: fields('nodes'),
  RemovedFromMergeQueueEvent: {
    ...fields('reason', 'createdAt', 'beforeCommit'),
    id: ({ id }) => `E_${id}`,
  },
  Commit: { oid: (sha) => sha },

  Mutation: mutations,
  MergeQueueEntry: { id: ({ id }) => `MQE_${id}` },
  EnqueuePullRequestPayload: fields('clientMutationId', 'mergeQueueEntry'),
  DequeuePullRequestPayload: fields('clientMutationId', 'mergeQueueEntry'),
  EnablePullRequestAutoMergePayload: fields('clientMutationId', 'pullRequest'),
  DisablePullRequestAutoMergePayload: fields('clientMutationId', 'pullRequest'),
  MarkPullRequestReadyForReviewPayload: fields('clientMutationId', 'pullRequest'),
};
