// Reviews of a pull request, the threads on its lines, and requests for a review.
import { can } from './auth.mjs';
import { invalid, Refusal, Violation } from './errors.mjs';
import { forkPoint, hunks, resolveCommit } from './git.mjs';
import { addEvent } from './issues.mjs';
import { fullName, nextId, sameName, stamp } from './state.mjs';
import { checkLength, checkPresent, isLonger, MAX_BODY, recordMentions } from './text.mjs';

const STATES = { APPROVE: 'APPROVED', REQUEST_CHANGES: 'CHANGES_REQUESTED', COMMENT: 'COMMENTED' };

function refuseIf(condition, reason) {
  if (condition) throw new Refusal(422, 'Unprocessable Entity', { errors: [reason] });
}

function checkBody(body) {
  refuseIf(isLonger(body, MAX_BODY), `Body is too long (maximum is ${MAX_BODY} characters)`);
}

/** Where a new thread starts. Its line must show in the diff, if only as context. */
function anchor(pull, commit, { path, line, side = 'RIGHT', body, ...others }) {
  const [unserved] = side === 'RIGHT' ? Object.keys(others) : [`side=${side}`];
  if (unserved) throw new Violation(`${unserved} is not served in a review's comments`);
  refuseIf(!body.trim(), "Body can't be blank");
  checkBody(body);
  const sha = resolveCommit(commit);
  const fork = sha && forkPoint(pull.baseSha, sha);
  const shown = fork && path ? hunks(fork, sha, path, 3) : [];
  refuseIf(shown.length === 0, 'Path could not be resolved');
  const hunk = shown.find(({ after }) => line >= after.start && line < after.start + after.count);
  refuseIf(!hunk, 'Line could not be resolved');
  // GitHub cuts the hunk off after the line.
  const [header, ...rows] = hunk.rows;
  const kept = rows.flatMap((row, index) => (/^[-\\]/.test(row) ? [] : [index]));
  const excerpt = [header, ...rows.slice(0, kept[line - hunk.after.start] + 1)].join('\n');
  return { path, line, sha, excerpt };
}

/** The line at which a thread stands in the head, or null if a push has changed that line. */
export function presentLine({ headSha }, thread) {
  if (thread.followed?.headSha !== headSha) {
    const changes = hunks(thread.sha, headSha, thread.path, 0);
    // A hunk that only inserts starts at the line before its own.
    const reached = changes.filter(({ before }) => before.start + !before.count <= thread.line);
    const outdated = reached.some(({ before }) => thread.line < before.start + before.count);
    const shift = reached.reduce((sum, { before, after }) => sum + after.count - before.count, 0);
    thread.followed = { headSha, line: outdated ? null : thread.line + shift };
  }
  return thread.followed.line;
}

function submit(issue, by, fields, comments) {
  const { pull } = issue;
  const review = { id: nextId(), by, at: stamp(), ...fields };
  pull.reviews.push(review);
  pull.reviewComments.push(...comments.map((comment) => ({ id: nextId(), review, ...comment })));
  pull.requested = pull.requested.filter((login) => !sameName(login, by));
  addEvent(issue, 'reviewed', by);
  recordMentions(review.body, ...comments.map((comment) => comment.body));
  return review;
}

/** Adds the review and all its comments or, on a refusal, nothing. */
export function addReview(issue, login, { event, body = '', commit_id: commit, comments = [] }) {
  if (!event) throw new Violation('pending reviews are not served');
  checkBody(body);
  refuseIf(event !== 'APPROVE' && !body && comments.length === 0,
    'Body is required for this event');
  refuseIf(event !== 'COMMENT' && login === issue.author,
    `Can not ${event === 'APPROVE' ? 'approve' : 'request changes on'} your own pull request`);
  const sha = commit ?? issue.pull.headSha;
  const placed = comments.map((one) => ({ body: one.body, thread: anchor(issue.pull, sha, one) }));
  return submit(issue, login, { state: STATES[event], body, sha }, placed);
}

/** A reply comes in a review of its own, which has no words. */
export function addReply(issue, login, id, body) {
  const { pull } = issue;
  const parent = pull.reviewComments.find((comment) => comment.id === id && !comment.parent);
  if (!parent) throw new Refusal(404, 'Parent comment not found');
  checkPresent('PullRequestReviewComment', 'body', body);
  checkLength('PullRequestReviewComment', 'body', body, MAX_BODY);
  const review = { state: STATES.COMMENT, body: '', sha: pull.headSha };
  submit(issue, login, review, [{ body, thread: parent.thread, parent }]);
  return pull.reviewComments.at(-1);
}

/** Asks everyone or, on a refusal, nobody. Their earlier verdicts still stand. */
export function requestReviews(issue, actor, logins) {
  const { requested } = issue.pull;
  if (!logins) throw invalid('PullRequest', 'reviewers', 'missing_field');
  if (logins.some((login) => sameName(login, issue.author))) {
    throw new Refusal(422, 'Review cannot be requested from pull request author.');
  }
  if (!logins.every((login) => can(login, 'triage'))) {
    throw new Refusal(422, 'Reviews may only be requested from collaborators. One or more of the '
      + `users or teams you specified is not a collaborator of the ${fullName()} repository.`);
  }
  for (const reviewer of logins) {
    if (requested.includes(reviewer)) continue;
    requested.push(reviewer);
    addEvent(issue, 'review_requested', actor, { reviewer });
  }
}
