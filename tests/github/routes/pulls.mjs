// Pull requests, their reviews and their merging.
import { demand } from '../auth.mjs';
import { notFound, Violation } from '../errors.mjs';
import { isOpen, numbered } from '../issues.mjs';
import { merge } from '../merge.mjs';
import { allPulls, openPull, updatePull } from '../pulls.mjs';
import { addReply, addReview, requestReviews } from '../reviews.mjs';
import { tipsOf, verdict } from '../rules.mjs';
import { owner, sameName } from '../state.mjs';
import { listedPullView, pullView, reviewCommentView, reviewView } from '../views.mjs';

function findPull({ pull_number: number }) {
  if (!numbered(number)?.pull) throw notFound();
  return numbered(number);
}

/** GitHub ignores a `head` filter that names no owner. */
function hasHead({ pull }, filter = '') {
  const [user, branch] = filter.split(':');
  return branch === undefined || (sameName(user, owner()) && branch === pull.head);
}

/** Unknown until these tips have been read once, since GitHub works it out in the background. */
const knownState = (issue) =>
  (isOpen(issue) && issue.pull.read === tipsOf(issue.pull) ? verdict(issue.pull).state : 'unknown');

export default {
  'GET ~/pulls': {
    takes: ['state', 'head', 'base', 'sort', 'direction'],
    serve({ params: { state, head, base, sort, direction }, page }) {
      const key = { created: 'number', updated: 'revision' }[sort];
      if (!key) throw new Violation(`sort=${sort} is not served`);
      const found = allPulls()
        .filter((issue) => state === 'all' || issue.state === state)
        .filter((issue) => hasHead(issue, head) && (!base || issue.pull.base === base))
        .sort((a, b) => a[key] - b[key]);
      const descending = direction ? direction === 'desc' : sort === 'created';
      return page(descending ? found.reverse() : found).map(listedPullView);
    },
  },

  'POST ~/pulls': {
    status: 201,
    takes: ['title', 'body', 'head', 'base', 'draft', 'maintainer_can_modify'],
    serve({ login, body }) {
      demand(login, 'write');
      return pullView(openPull(login, body));
    },
  },

  'GET ~/pulls/{pull_number}': {
    serve({ params }) {
      const issue = findPull(params);
      const state = knownState(issue);
      issue.pull.read = tipsOf(issue.pull);
      return pullView(issue, state);
    },
  },

  'PATCH ~/pulls/{pull_number}': {
    takes: ['title', 'body', 'state', 'base'],
    undocumented: [404],
    serve({ login, params, body }) {
      const issue = findPull(params);
      if (login !== issue.author) demand(login, 'write');
      updatePull(issue, login, body);
      return pullView(issue, knownState(issue));
    },
  },

  'PUT ~/pulls/{pull_number}/merge': {
    takes: ['sha', 'merge_method', 'commit_title', 'commit_message'],
    serve({ login, params, body }) {
      const issue = findPull(params);
      demand(login, 'write');
      const sha = merge(issue, login, {
        sha: body.sha,
        method: body.merge_method ?? 'merge',
        title: body.commit_title,
        message: body.commit_message,
      });
      return { sha, merged: true, message: 'Pull Request successfully merged' };
    },
  },

  'GET ~/pulls/{pull_number}/reviews': {
    undocumented: [404],
    serve({ params, page }) {
      const issue = findPull(params);
      return page(issue.pull.reviews).map((review) => reviewView(issue, review));
    },
  },

  'POST ~/pulls/{pull_number}/reviews': {
    takes: ['event', 'body', 'commit_id', 'comments'],
    undocumented: [404],
    serve({ login, params, body }) {
      const issue = findPull(params);
      return reviewView(issue, addReview(issue, login, body));
    },
  },

  'GET ~/pulls/{pull_number}/comments': {
    takes: ['since'],
    undocumented: [404],
    serve({ params, page }) {
      const issue = findPull(params);
      const found = issue.pull.reviewComments
        .filter(({ review }) => !params.since || Date.parse(review.at) >= Date.parse(params.since));
      return page(found).map((comment) => reviewCommentView(issue, comment));
    },
  },

  'POST ~/pulls/{pull_number}/comments/{comment_id}/replies': {
    status: 201,
    takes: ['body'],
    undocumented: [422],
    serve({ login, params, body }) {
      const issue = findPull(params);
      return reviewCommentView(issue, addReply(issue, login, params.comment_id, body.body));
    },
  },

  'POST ~/pulls/{pull_number}/requested_reviewers': {
    status: 201,
    takes: ['reviewers'],
    undocumented: [404, 422],
    serve({ login, params, body }) {
      const issue = findPull(params);
      demand(login, 'triage');
      requestReviews(issue, login, body.reviewers);
      return listedPullView(issue);
    },
  },
};
