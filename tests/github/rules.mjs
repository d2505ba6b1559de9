// Whether a pull request may be merged.
import { can } from './auth.mjs';
import { results } from './checks.mjs';
import { authorOf, commitsBetween, commitTree, isAncestor, mergeTree } from './git.mjs';
import { config, TRUNK } from './state.mjs';

export const hasQueue = (branch) => config.queue && branch === TRUNK;

export const tipsOf = ({ baseSha, headSha }) => `${baseSha} ${headSha}`;

/** A trial merge of the present tips, made once for each pair. No `tree` means a conflict. */
export function trial(pull) {
  const { baseSha, headSha } = pull;
  if (pull.trial?.tips !== tipsOf(pull)) {
    const tree = mergeTree(baseSha, headSha);
    const message = `Merge ${headSha} into ${baseSha}`;
    pull.trial = {
      tips: tipsOf(pull),
      tree,
      sha: tree && commitTree(tree, [baseSha, headSha], message, authorOf('GitHub')),
      commits: commitsBetween(baseSha, headSha),
      behind: !isAncestor(baseSha, headSha),
    };
  }
  return pull.trial;
}

/** Each writer's latest verdict counts. Null when no review is needed and nobody objects. */
export function reviewDecision(pull) {
  const counted = pull.reviews.filter((one) => one.state !== 'COMMENTED' && can(one.by, 'write'));
  const verdicts = [...new Map(counted.map(({ by, state }) => [by, state])).values()];
  if (verdicts.includes('CHANGES_REQUESTED')) return 'CHANGES_REQUESTED';
  if (pull.base !== TRUNK || config.required_reviews === 0) return null;
  return verdicts.length >= config.required_reviews ? 'APPROVED' : 'REVIEW_REQUIRED';
}

function brokenRule(pull) {
  if (config.signatures && !trial(pull).commits.every((commit) => commit.signed)) {
    return 'Commits must have verified signatures.';
  }
  if (config.required_reviews > 0 && reviewDecision(pull) !== 'APPROVED') {
    return `At least ${config.required_reviews} approving review is required by reviewers with `
      + 'write access.';
  }
  for (const name of config.required_checks) {
    const named = results(pull.headSha).filter((result) => result.name === name);
    const unmet = named.find((result) => !result.passed);
    if (named.length === 0) return `Required status check "${name}" is expected.`;
    if (unmet) {
      return `Required status check "${name}" is ${unmet.pending ? 'in progress' : 'failing'}.`;
    }
  }
  return null;
}

export const ruleMessage = (message) => (config.protection === 'ruleset'
  ? `Repository rule violations found\n\n${message}\n\n`
  : message);

/** The `mergeable_state` of an open pull request and, if it may not be merged, the `obstacle`. */
export function verdict(pull) {
  const { tree, behind } = trial(pull);
  if (!tree) return { state: 'dirty', obstacle: 'Pull Request is not mergeable' };
  if (pull.draft) return { state: 'draft', obstacle: 'Pull Request is still a draft' };
  if (pull.base === TRUNK) {
    // A queue brings the branch up to date itself.
    if (config.strict && behind && !config.queue) {
      return { state: 'behind', obstacle: ruleMessage('Head branch is out of date.') };
    }
    const broken = brokenRule(pull);
    if (broken) return { state: 'blocked', obstacle: ruleMessage(broken) };
  }
  return { state: results(pull.headSha).every((result) => result.passed) ? 'clean' : 'unstable' };
}

/** Why this merge method may not be used, if it may not. */
export function methodObstacle(pull, method) {
  if (!config.methods.includes(method)) {
    const what = { merge: 'Merge commits', squash: 'Squash merges', rebase: 'Rebase merges' };
    return `${what[method]} are not allowed on this repository.`;
  }
  return method === 'merge' && config.linear_history && pull.base === TRUNK
    ? ruleMessage('This branch must not contain merge commits.')
    : null;
}
