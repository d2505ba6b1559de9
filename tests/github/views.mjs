// The REST form of each thing. Fields that no client should need are left to `shape`.
import { can } from './auth.mjs';
import { commentsOn, isOpen, isPresent } from './issues.mjs';
import { shape } from './openapi.mjs';
import { presentLine } from './reviews.mjs';
import { config, fullName, nextId, owner, REPOSITORY_ID, site, TRUNK } from './state.mjs';

const REACTIONS = ['+1', '-1', 'laugh', 'confused', 'heart', 'hooray', 'rocket', 'eyes'];

const userIds = new Map();

export const apiUrl = (path = '') => `${site.api}/repos/${fullName()}${path}`;
export const webUrl = (path = '') => `${site.base}/${fullName()}${path}`;
const pageOf = ({ pull, number }) => `/${pull ? 'pull' : 'issues'}/${number}`;

export const pullNodeId = (issue) => `PR_${issue.pull.id}`;
export const association = (login) => (can(login, 'triage') ? 'COLLABORATOR' : 'NONE');

export function userView(login, type = login?.endsWith('[bot]') ? 'Bot' : 'User') {
  if (!login) return null;
  if (!userIds.has(login)) userIds.set(login, nextId());
  const id = userIds.get(login);
  return shape('simple-user', { login, id, node_id: `U_${id}`, type });
}

export const ownerView = () => userView(owner(), 'Organization');

export const permissionsView = (login) => ({
  admin: can(login, 'admin'),
  maintain: can(login, 'maintain'),
  push: can(login, 'write'),
  triage: can(login, 'triage'),
  pull: can(login, 'read'),
});

export const repositoryView = (schema, more) => shape(schema, {
  id: REPOSITORY_ID,
  node_id: `R_${REPOSITORY_ID}`,
  name: fullName().split('/')[1],
  full_name: fullName(),
  owner: ownerView(),
  url: apiUrl(),
  html_url: webUrl(),
  default_branch: TRUNK,
  archived: config.archived,
  has_issues: true,
  ...more,
});

export const labelView = (label) => shape('label', {
  ...label, node_id: `LA_${label.id}`, url: apiUrl(`/labels/${encodeURIComponent(label.name)}`),
});

const sharedFields = (issue) => ({
  number: issue.number,
  html_url: webUrl(pageOf(issue)),
  comments_url: apiUrl(`/issues/${issue.number}/comments`),
  state: issue.state,
  title: issue.title,
  body: issue.body,
  user: userView(issue.author),
  author_association: association(issue.author),
  labels: issue.labels.map(labelView),
  assignees: [],
  created_at: issue.createdAt,
  updated_at: issue.updatedAt,
  closed_at: issue.closedAt,
});

function relations(issue) {
  const [children, blockedBy, blocking] =
    [issue.children, issue.blockedBy, issue.blocking].map((list) => list.filter(isPresent));
  const completed = children.filter((child) => !isOpen(child)).length;
  const { parent } = issue;
  return {
    parent_issue_url: parent && isPresent(parent) ? apiUrl(`/issues/${parent.number}`) : null,
    sub_issues_summary: {
      total: children.length,
      completed,
      percent_completed: Math.floor((100 * completed) / (children.length || 1)),
    },
    issue_dependencies_summary: {
      blocked_by: blockedBy.filter(isOpen).length,
      blocking: blocking.filter(isOpen).length,
      total_blocked_by: blockedBy.length,
      total_blocking: blocking.length,
    },
  };
}

const pullLinks = (issue) => ({
  url: apiUrl(`/pulls/${issue.number}`),
  html_url: webUrl(pageOf(issue)),
  diff_url: webUrl(`${pageOf(issue)}.diff`),
  patch_url: webUrl(`${pageOf(issue)}.patch`),
  merged_at: issue.pull.merged?.at ?? null,
});

export const issueView = (issue) => shape('issue', {
  ...sharedFields(issue),
  id: issue.id,
  node_id: issue.pull ? pullNodeId(issue) : `I_${issue.id}`,
  url: apiUrl(`/issues/${issue.number}`),
  repository_url: apiUrl(),
  state_reason: issue.stateReason,
  closed_by: userView(issue.closedBy),
  comments: commentsOn(issue).length,
  ...issue.pull ? { draft: issue.pull.draft, pull_request: pullLinks(issue) } : relations(issue),
});

export const reactionView = (reaction) => shape('reaction', {
  id: reaction.id,
  node_id: `REA_${reaction.id}`,
  user: userView(reaction.by),
  content: reaction.content,
  created_at: reaction.at,
});

const reactionCounts = ({ id, reactions }) => ({
  url: apiUrl(`/issues/comments/${id}/reactions`),
  total_count: reactions.length,
  ...Object.fromEntries(REACTIONS.map((content) =>
    [content, reactions.filter((reaction) => reaction.content === content).length])),
});

export const commentView = (comment) => shape('issue-comment', {
  id: comment.id,
  node_id: `IC_${comment.id}`,
  url: apiUrl(`/issues/comments/${comment.id}`),
  html_url: webUrl(`${pageOf(comment.issue)}#issuecomment-${comment.id}`),
  issue_url: apiUrl(`/issues/${comment.issue.number}`),
  body: comment.body,
  user: userView(comment.actor),
  author_association: association(comment.actor),
  created_at: comment.createdAt,
  updated_at: comment.updatedAt,
  reactions: reactionCounts(comment),
});

/** A queue removal's reason is left out: only GraphQL has it. */
export function eventView(entry) {
  const { id, event, label, commit } = entry;
  const actor = userView(entry.actor);
  if (event === 'commented') return { ...commentView(entry), event, actor };
  return shape('state-change-issue-event', {
    id,
    node_id: `E_${id}`,
    url: apiUrl(`/issues/events/${id}`),
    event,
    actor,
    created_at: entry.createdAt,
    commit_id: commit ?? null,
    commit_url: commit ? apiUrl(`/commits/${commit}`) : null,
    label: label && { name: label.name, color: label.color },
    rename: entry.rename,
    state_reason: entry.stateReason,
    ...entry.reviewer && { review_requester: actor, requested_reviewer: userView(entry.reviewer) },
  });
}

const sideView = (ref, sha) => ({
  label: `${owner()}:${ref}`, ref, sha, user: ownerView(), repo: repositoryView('repository'),
});

function pullFields(issue) {
  const { pull } = issue;
  return {
    ...sharedFields(issue),
    ...pullLinks(issue),
    id: pull.id,
    node_id: pullNodeId(issue),
    issue_url: apiUrl(`/issues/${issue.number}`),
    draft: pull.draft,
    requested_reviewers: pull.requested.map((login) => userView(login)),
    head: sideView(pull.head, pull.headSha),
    base: sideView(pull.base, pull.baseSha),
    merge_commit_sha: pull.merged?.sha ?? pull.trial?.sha ?? null,
    auto_merge: pull.autoMerge && {
      enabled_by: userView(pull.autoMerge.by),
      merge_method: pull.autoMerge.method,
      commit_title: pull.autoMerge.title ?? '',
      commit_message: pull.autoMerge.message ?? '',
    },
  };
}

export const listedPullView = (issue) => shape('pull-request-simple', {
  ...pullFields(issue),
  // In this form alone, a label's description may not be null.
  labels: issue.labels.map((one) => labelView({ ...one, description: one.description ?? '' })),
});

export const pullView = (issue, state = 'unknown') => shape('pull-request', {
  ...pullFields(issue),
  merged: Boolean(issue.pull.merged),
  merged_by: userView(issue.pull.merged?.by),
  mergeable: state === 'unknown' ? null : state !== 'dirty',
  mergeable_state: state,
  comments: commentsOn(issue).length,
  review_comments: issue.pull.reviewComments.length,
});

export const reviewView = (issue, review) => shape('pull-request-review', {
  id: review.id,
  node_id: `PRR_${review.id}`,
  html_url: webUrl(`${pageOf(issue)}#pullrequestreview-${review.id}`),
  pull_request_url: apiUrl(`/pulls/${issue.number}`),
  user: userView(review.by),
  author_association: association(review.by),
  body: review.body,
  state: review.state,
  commit_id: review.sha,
  submitted_at: review.at,
});

/** An outdated comment has no `line`. GitHub sends null, which its description does not allow. */
export function reviewCommentView(issue, { id, body, review, thread, parent }) {
  const line = presentLine(issue.pull, thread);
  const self = apiUrl(`/pulls/comments/${id}`);
  const html = webUrl(`${pageOf(issue)}#discussion_r${id}`);
  const pull = apiUrl(`/pulls/${issue.number}`);
  return shape('pull-request-review-comment', {
    id,
    node_id: `PRRC_${id}`,
    url: self,
    html_url: html,
    pull_request_url: pull,
    _links: { self: { href: self }, html: { href: html }, pull_request: { href: pull } },
    pull_request_review_id: review.id,
    in_reply_to_id: parent?.id,
    user: userView(review.by),
    author_association: association(review.by),
    body,
    path: thread.path,
    diff_hunk: thread.excerpt,
    subject_type: 'line',
    side: 'RIGHT',
    line: line ?? undefined,
    original_line: thread.line,
    commit_id: line ? issue.pull.headSha : thread.sha,
    original_commit_id: thread.sha,
    created_at: review.at,
    updated_at: review.at,
  });
}

/** As on GitHub Actions, a run's id is also its job's id. */
export const runView = (run) => shape('check-run', {
  id: run.id,
  node_id: `CR_${run.id}`,
  url: apiUrl(`/check-runs/${run.id}`),
  html_url: webUrl(`/actions/runs/1/job/${run.id}`),
  details_url: run.detailsUrl ?? webUrl(`/actions/runs/1/job/${run.id}`),
  name: run.name,
  head_sha: run.sha,
  status: run.status,
  conclusion: run.conclusion,
  started_at: run.startedAt,
  completed_at: run.completedAt,
  output: {
    title: run.output?.title ?? null,
    summary: run.output?.summary ?? null,
    text: run.output?.text ?? null,
    annotations_count: 0,
    annotations_url: apiUrl(`/check-runs/${run.id}/annotations`),
  },
  app: shape('nullable-integration', { id: 15368, slug: 'github-actions', name: 'GitHub Actions' }),
});

export const statusView = (status) => shape('simple-commit-status', {
  id: status.id,
  node_id: `SC_${status.id}`,
  url: apiUrl(`/statuses/${status.sha}`),
  context: status.name,
  state: status.state,
  description: status.description ?? null,
  target_url: status.targetUrl ?? null,
  created_at: status.createdAt,
  updated_at: status.createdAt,
});
