// Merges a pull request in git, and closes the issues that it names.
import { Refusal } from './errors.mjs';
import { authorOf, commitTree, moveBranch, rebase } from './git.mjs';
import { close, isOpen, isPresent, numbered } from './issues.mjs';
import { followBranches, markMerged } from './pulls.mjs';
import { hasQueue, methodObstacle, ruleMessage, trial, verdict } from './rules.mjs';
import { owner, TRUNK } from './state.mjs';
import { closedBy, outsideCode, recordMentions } from './text.mjs';

/** The commit that would become the base's tip, and its message. Moves no ref. */
export function build(issue, actor, { method, title, message }) {
  const { pull, number } = issue;
  const { tree, commits } = trial(pull);
  if (method === 'rebase') return { sha: rebase(pull.baseSha, commits), text: '' };
  if (method === 'squash') {
    const messages = commits.map((commit) => `* ${commit.message}`).join('\n\n');
    const text = `${title ?? `${issue.title} (#${number})`}\n\n${message ?? messages}`;
    return { sha: commitTree(tree, [pull.baseSha], text, authorOf(issue.author)), text };
  }
  const subject = title ?? `Merge pull request #${number} from ${owner()}/${pull.head}`;
  const text = `${subject}\n\n${message ?? issue.title}`;
  return { sha: commitTree(tree, [pull.baseSha, pull.headSha], text, authorOf(actor)), text };
}

/** False, with nothing changed, if the base has moved since the build. */
export function land(issue, actor, { sha, text }) {
  const { pull } = issue;
  const messages = [text, ...trial(pull).commits.map((commit) => commit.message)];
  if (!moveBranch(pull.base, sha, pull.baseSha)) return false;
  markMerged(issue, actor, sha);
  recordMentions(...messages);
  if (pull.base === TRUNK) {
    // Commit messages are not Markdown, so backticks do not disarm a keyword there.
    for (const number of [outsideCode(issue.body ?? ''), ...messages].flatMap(closedBy)) {
      const named = numbered(number);
      if (named && isPresent(named) && isOpen(named) && !named.pull) {
        close(named, actor, 'completed', sha);
      }
    }
  }
  followBranches();
  return true;
}

/** Merges now, if every rule allows it, and returns the base's new tip. */
export function merge(issue, actor, options) {
  const { pull } = issue;
  if (!isOpen(issue)) throw new Refusal(405, 'Pull Request is not mergeable');
  if (options.sha !== undefined && options.sha !== pull.headSha) {
    throw new Refusal(409, 'Head branch was modified. Review and try the merge again.');
  }
  const obstacle = hasQueue(pull.base)
    ? ruleMessage('Changes must be made through the merge queue')
    : methodObstacle(pull, options.method) ?? verdict(pull).obstacle;
  if (obstacle) throw new Refusal(405, obstacle);
  const built = build(issue, actor, options);
  if (!built.sha) throw new Refusal(405, "This branch can't be rebased");
  if (!land(issue, actor, built)) {
    throw new Refusal(405, 'Base branch was modified. Review and try the merge again.');
  }
  return built.sha;
}
