// Issues, with their labels, comments and timelines. A pull request is an issue with a `pull`.
import { moved, notFound, Refusal } from './errors.mjs';
import { nextId, OTHER_REPOSITORY, sameName, site, stamp } from './state.mjs';
import { checkLength, checkPresent, MAX_BODY, recordMentions } from './text.mjs';

/** Added to an issue's number when it is transferred. */
export const TRANSFER_OFFSET = 9000;

const issues = [];
export const labels = [];
export const comments = new Map();

export const isPresent = (issue) => !issue.gone;
export const isOpen = (issue) => issue.state === 'open';
export const allIssues = () => issues.filter(isPresent);
/** Finds deleted and transferred issues too. */
export const numbered = (number) => issues[number - 1];

export function findIssue(number, subpath = '') {
  const issue = numbered(number);
  if (!issue) throw notFound();
  if (issue.gone === 'deleted') throw new Refusal(410, 'This issue was deleted');
  if (issue.gone === 'transferred') {
    const target = `${OTHER_REPOSITORY}/issues/${number + TRANSFER_OFFSET}${subpath}`;
    throw moved(301, `${site.api}/repos/${target}`);
  }
  return issue;
}

export function touch(issue) {
  issue.updatedAt = stamp();
  // Orders the changes made within one second.
  issue.revision = nextId();
}

export function addEvent(issue, event, actor, details = {}) {
  issue.timeline.push({ id: nextId(), event, actor, createdAt: stamp(), ...details });
  touch(issue);
}

export function checkWording(title, body) {
  checkPresent('Issue', 'title', title);
  checkLength('Issue', 'title', title, 256);
  checkLength('Issue', 'body', body, MAX_BODY);
}

export function createIssue(author, title, body) {
  checkWording(title, body);
  const issue = {
    id: nextId(),
    number: issues.length + 1,
    author,
    title,
    body: body || null,
    state: 'open',
    stateReason: null,
    createdAt: stamp(),
    editedAt: null,
    closedAt: null,
    closedBy: null,
    labels: [],
    timeline: [],
    parent: null,
    children: [],
    blockedBy: [],
    blocking: [],
  };
  issues.push(issue);
  touch(issue);
  recordMentions(title, body);
  return issue;
}

/** Only a new body counts as an edit. A new title shows in the timeline alone. */
export function reword(issue, actor, fields) {
  const title = String(fields.title ?? issue.title);
  const body = fields.body === undefined ? issue.body : fields.body || null;
  checkWording(title, body);
  if (title !== issue.title) {
    addEvent(issue, 'renamed', actor, { rename: { from: issue.title, to: title } });
    issue.title = title;
  }
  if (body !== issue.body) {
    Object.assign(issue, { body, editedAt: stamp() });
    touch(issue);
  }
  recordMentions(title, body);
}

export function close(issue, actor, reason, commit) {
  Object.assign(issue, {
    state: 'closed', stateReason: reason, closedAt: stamp(), closedBy: actor,
  });
  addEvent(issue, 'closed', actor, { stateReason: reason, commit });
}

export function reopen(issue, actor) {
  const stateReason = issue.pull ? null : 'reopened';
  Object.assign(issue, { state: 'open', stateReason, closedAt: null, closedBy: null });
  addEvent(issue, 'reopened', actor, { stateReason });
}

export const labelIn = (list, name) => list.find((label) => sameName(label.name, name));

export function checkLabelName(name) {
  checkPresent('Label', 'name', name);
  checkLength('Label', 'name', name, 50);
}

export function createLabel(name, color = 'ededed', description = null) {
  labels.push({ id: nextId(), name, color, description });
  return labels.at(-1);
}

export function addLabels(issue, actor, names) {
  for (const name of names) {
    if (labelIn(issue.labels, name)) continue;
    const label = labelIn(labels, name) ?? createLabel(name);
    issue.labels.push(label);
    addEvent(issue, 'labeled', actor, { label });
  }
}

export function removeLabel(issue, actor, name) {
  const label = labelIn(issue.labels, name);
  if (!label) throw new Refusal(404, 'Label does not exist');
  issue.labels = issue.labels.filter((other) => other !== label);
  addEvent(issue, 'unlabeled', actor, { label });
}

/** A comment is its own timeline event, so the timeline shows its edits and its deletion. */
export const commentsOn = (issue) => issue.timeline.filter(({ event }) => event === 'commented');

function checkComment(body) {
  checkPresent('IssueComment', 'body', body);
  checkLength('IssueComment', 'body', body, MAX_BODY);
}

export function addComment(issue, author, body) {
  checkComment(body);
  addEvent(issue, 'commented', author, { issue, body, reactions: [] });
  const comment = issue.timeline.at(-1);
  comment.updatedAt = comment.createdAt;
  comments.set(comment.id, comment);
  recordMentions(body);
  return comment;
}

export function editComment(comment, body) {
  checkComment(body);
  Object.assign(comment, { body, updatedAt: stamp() });
  touch(comment.issue);
  recordMentions(body);
}

export function deleteComment(comment) {
  comments.delete(comment.id);
  comment.issue.timeline = comment.issue.timeline.filter((event) => event !== comment);
  touch(comment.issue);
}
