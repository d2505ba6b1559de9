// Comments on issues and pull requests, and reactions to them.
import { demand } from '../auth.mjs';
import { notFound } from '../errors.mjs';
import {
  addComment, comments, commentsOn, deleteComment, editComment, findIssue, isPresent,
} from '../issues.mjs';
import { nextId, stamp } from '../state.mjs';
import { commentView, reactionView } from '../views.mjs';

function findComment(id) {
  const comment = comments.get(id);
  if (!comment || !isPresent(comment.issue)) throw notFound();
  return comment;
}

function editable(id, login) {
  const comment = findComment(id);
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

  'GET ~/issues/comments/{comment_id}/reactions': {
    takes: ['content'],
    serve({ params: { comment_id: id, content }, page }) {
      const found = findComment(id).reactions.filter((one) => !content || one.content === content);
      return page(found).map(reactionView);
    },
  },

  // A reaction moves neither the comment's `updated_at` nor the issue's.
  'POST ~/issues/comments/{comment_id}/reactions': {
    takes: ['content'],
    undocumented: [404],
    serve({ login, params, body: { content }, setStatus }) {
      const { reactions } = findComment(params.comment_id);
      const known = reactions.find((one) => one.by === login && one.content === content);
      if (known) return reactionView(known);
      reactions.push({ id: nextId(), by: login, content, at: stamp() });
      setStatus(201);
      return reactionView(reactions.at(-1));
    },
  },
};
