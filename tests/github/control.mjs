// How a test sets the scene and reads what happened. Needs no token and is never logged.
import { ROLES } from './auth.mjs';
import { failure, Refusal } from './errors.mjs';
import { addFault, clearFaults } from './faults.mjs';
import { protectTrunk } from './git.mjs';
import { addLabels, allIssues, createIssue } from './issues.mjs';
import { setLimits } from './limits.mjs';
import { parseJson } from './openapi.mjs';
import { config, log } from './state.mjs';

const CHOICES = {
  protection: ['none', 'ruleset', 'classic'],
  queue_outcome: ['merge', 'fail', 'hold'],
};
const FAULT_KEYS =
  ['method', 'path', 'login', 'status', 'retry_after', 'times', 'after', 'drop', 'push'];

/** A misspelt word must fail its test, not leave it testing nothing. */
function checkKnown(words, known) {
  const unknown = words.filter((word) => !known.includes(word));
  if (unknown.length > 0) throw new Refusal(400, `Unknown: ${unknown}. Known: ${known}.`);
}

/** Each key replaces its old value, except `roles`, which is merged login by login. */
function configure({ rate_remaining: remaining, rate_reset_s: resetIn, roles = {}, ...rest }) {
  checkKnown(Object.keys(rest), Object.keys(config));
  checkKnown(Object.values(roles), ROLES);
  for (const [key, known] of Object.entries(CHOICES)) {
    if (key in rest) checkKnown([rest[key]], known);
  }
  Object.assign(config, rest, { roles: { ...config.roles, ...roles } });
  setLimits(remaining, resetIn);
  if (rest.protection) protectTrunk(rest.protection);
}

function seed({ count = 1, labels = [] }) {
  const numbers = Array.from({ length: count }, (_, index) => {
    const issue = createIssue('maintainer', `Seeded issue ${index + 1}`, null);
    addLabels(issue, 'maintainer', labels);
    return issue.number;
  });
  return { numbers };
}

function issueAt(number) {
  const issue = allIssues().find((one) => one.number === Number(number) && !one.pull);
  if (!issue) throw new Refusal(404, `There is no issue ${number}.`);
  return issue;
}

const remove = (how) => (_, number) => {
  issueAt(number).gone = how;
};

const commands = {
  'POST config': configure,
  'POST fault'(fault) {
    checkKnown(Object.keys(fault), FAULT_KEYS);
    addFault(fault);
  },
  'DELETE fault': clearFaults,
  'POST issues': seed,
  'POST backdate'({ created_at: createdAt }, number) {
    issueAt(number).createdAt = createdAt;
  },
  'POST delete': remove('deleted'),
  'POST transfer': remove('transferred'),
  'GET log': () => ({ ...log, violations: [...log.violations], mentions: [...log.mentions] }),
  'DELETE log'() {
    log.requests = [];
  },
};

export function serveControl({ method, url, text }) {
  const [name, argument] = url.pathname.split('/').slice(2);
  const command = commands[`${method} ${name}`];
  if (!command) return failure(404, `Known: ${Object.keys(commands)}.`);
  try {
    return { status: 200, body: command(parseJson(text || '{}'), argument) ?? {} };
  } catch (error) {
    if (error instanceof Refusal) return error.answer;
    throw error;
  }
}
