// Issues, their labels, their timelines and the links between them.
import { can, demand } from '../auth.mjs';
import { invalid, notFound } from '../errors.mjs';
import {
  addLabels, allIssues, checkLabelName, close, commentsOn, createIssue, findIssue, isOpen,
  isPresent, labelIn, numbered, removeLabel, reopen, reword, touch, TRANSFER_OFFSET,
} from '../issues.mjs';
import { updatePull } from '../pulls.mjs';
import { config, OTHER_REPOSITORY, site } from '../state.mjs';
import { eventView, issueView, labelView } from '../views.mjs';

const SORT_KEYS = {
  created: (issue) => issue.number,
  updated: (issue) => issue.revision,
  comments: (issue) => commentsOn(issue).length,
};

function labelNames(given = []) {
  const names = given.map((label) => (typeof label === 'string' ? label : label.name));
  names.forEach(checkLabelName);
  return names;
}

/** Links name the other issue by its id, not its number. */
function linkable(issue, id, field) {
  const other = allIssues().find((one) => one.id === id);
  if (!other) throw notFound();
  if (other === issue || other.pull || issue.pull) throw invalid('Issue', field, 'invalid');
  return other;
}

/** What a client gets by following the redirect of a transferred issue. */
export function transferredIssue({ params: { issue_number: number } }) {
  const issue = numbered(number - TRANSFER_OFFSET);
  if (issue?.gone !== 'transferred') throw notFound();
  return {
    ...issueView(issue),
    number,
    url: `${site.api}/repos/${OTHER_REPOSITORY}/issues/${number}`,
    repository_url: `${site.api}/repos/${OTHER_REPOSITORY}`,
    html_url: `${site.base}/${OTHER_REPOSITORY}/issues/${number}`,
  };
}

export default {
  'GET ~/issues': {
    takes: ['state', 'labels', 'since', 'sort', 'direction'],
    serve({ params: { state, labels = '', since, sort, direction }, page }) {
      const wanted = labels.split(',').map((name) => name.trim()).filter(Boolean);
      const found = allIssues()
        .filter((issue) => state === 'all' || issue.state === state)
        .filter((issue) => wanted.every((name) => labelIn(issue.labels, name)))
        .filter((issue) => !since || Date.parse(issue.updatedAt) >= Date.parse(since))
        .sort((a, b) => SORT_KEYS[sort](a) - SORT_KEYS[sort](b));
      return page(direction === 'asc' ? found : found.reverse()).map(issueView);
    },
  },

  'POST ~/issues': {
    status: 201,
    takes: ['title', 'body', 'labels'],
    serve({ login, body }) {
      const names = labelNames(body.labels);
      const issue = createIssue(login, String(body.title), body.body);
      if (can(login, 'triage') || config.template_labels) addLabels(issue, login, names);
      return issueView(issue);
    },
  },

  'GET ~/issues/{issue_number}': {
    serve: ({ params }) => issueView(findIssue(params.issue_number)),
  },

  'PATCH ~/issues/{issue_number}': {
    takes: ['title', 'body', 'state', 'state_reason'],
    serve({ login, params, body }) {
      const issue = findIssue(params.issue_number);
      if (login !== issue.author) demand(login, 'triage');
      if (issue.pull) {
        updatePull(issue, login, body);
        return issueView(issue);
      }
      reword(issue, login, body);
      if (body.state === 'closed' && isOpen(issue)) {
        close(issue, login, body.state_reason ?? 'completed');
      } else if (body.state === 'open' && !isOpen(issue)) reopen(issue, login);
      return issueView(issue);
    },
  },

  'POST ~/issues/{issue_number}/labels': {
    takes: ['labels'],
    undocumented: [403],
    serve({ login, params, body }) {
      const issue = findIssue(params.issue_number, '/labels');
      demand(login, 'triage');
      addLabels(issue, login, labelNames(body.labels));
      return issue.labels.map(labelView);
    },
  },

  'DELETE ~/issues/{issue_number}/labels/{name}': {
    undocumented: [403],
    serve({ login, params }) {
      const issue = findIssue(params.issue_number, `/labels/${encodeURIComponent(params.name)}`);
      demand(login, 'triage');
      removeLabel(issue, login, params.name);
      return issue.labels.map(labelView);
    },
  },

  'GET ~/issues/{issue_number}/timeline': {
    serve: ({ params, page }) =>
      page(findIssue(params.issue_number, '/timeline').timeline).map(eventView),
  },

  'GET ~/issues/{issue_number}/sub_issues': {
    serve: ({ params, page }) =>
      page(findIssue(params.issue_number, '/sub_issues').children.filter(isPresent)).map(issueView),
  },

  'POST ~/issues/{issue_number}/sub_issues': {
    status: 201,
    takes: ['sub_issue_id'],
    serve({ login, params, body }) {
      const issue = findIssue(params.issue_number, '/sub_issues');
      demand(login, 'triage');
      const child = linkable(issue, body.sub_issue_id, 'sub_issue_id');
      if (child.parent) throw invalid('Issue', 'sub_issue_id', 'already_exists');
      child.parent = issue;
      issue.children.push(child);
      [issue, child].forEach(touch);
      return issueView(issue);
    },
  },

  'GET ~/issues/{issue_number}/dependencies/blocked_by': {
    serve({ params, page }) {
      const issue = findIssue(params.issue_number, '/dependencies/blocked_by');
      return page(issue.blockedBy.filter(isPresent)).map(issueView);
    },
  },

  'POST ~/issues/{issue_number}/dependencies/blocked_by': {
    status: 201,
    takes: ['issue_id'],
    serve({ login, params, body }) {
      const issue = findIssue(params.issue_number, '/dependencies/blocked_by');
      demand(login, 'triage');
      const blocker = linkable(issue, body.issue_id, 'issue_id');
      if (issue.blockedBy.includes(blocker)) throw invalid('Issue', 'issue_id', 'already_exists');
      issue.blockedBy.push(blocker);
      blocker.blocking.push(issue);
      [issue, blocker].forEach(touch);
      return issueView(issue);
    },
  },
};
