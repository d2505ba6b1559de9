// Comments on issues and pull requests.
import { demand } from '../auth.mjs';
import { notFound } from '../errors.mjs';
import {
  addComment, comments, commentsOn, deleteComment, editComment, findIssue, isPresent,
} from '../issues.mjs';
import { commentView } from '../views.mjs';

function editable(id, login) {
  const comment = comments.get(id);
  if (!comment || !isPresent(comment.issue)) throw notFound();
  if (login !== comment.actor) demand(login, 'write');
  return comment;
}

export default {
  'GET ~/issues/{issue_number}/comments': {
    takes: ['since'],
    serve({ params: { issue_number: number, since }, page }) {
      const found = commentsOn(findIssue(number, '/comments'))
        .filter((comment) => !since || Date.parse(comment.updatedAt) >= Date.parse(since));
      return page(found).map(commentView);
    },
  },

  'POST ~/issues/{issue_number}/comments': {
    status: 201,
    takes: ['body'],
    serve: ({ login, params, body }) =>
      commentView(addComment(findIssue(params.issue_number, '/comments'), login, body.body)),
  },

  'PATCH ~/issues/comments/{comment_id}': {
    takes: ['body'],
    undocumented: [403, 404],
    serve({ login, params, body }) {
      const comment = editable(params.comment_id, login);
      editComment(comment, body.body);
      return commentView(comment);
    },
  },

  'DELETE ~/issues/comments/{comment_id}': {
    status: 204,
    undocumented: [403, 404],
    serve: ({ login, params }) => deleteComment(editable(params.comment_id, login)),
  },
};
