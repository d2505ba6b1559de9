// Check runs and commit statuses: two systems that both count towards a merge.
import { nextId, stamp } from './state.mjs';

export const runs = [];
const statuses = [];

export function addRun(fields) {
  const startedAt = stamp();
  const completedAt = fields.conclusion ? startedAt : null;
  runs.push({
    id: nextId(), status: 'completed', conclusion: null, startedAt, completedAt, ...fields,
  });
  return runs.at(-1);
}

export function addStatus(fields) {
  statuses.push({ id: nextId(), createdAt: stamp(), ...fields });
  return statuses.at(-1);
}

const latest = (all, sha) =>
  [...new Map(all.filter((one) => one.sha === sha).map((one) => [one.name, one])).values()];

const latestRuns = (sha) => latest(runs, sha);
export const latestStatuses = (sha) => latest(statuses, sha);

/** The newest result of each name in each system, as `{name, passed, pending}`. */
export const results = (sha) => [
  ...latestRuns(sha).map(({ name, conclusion }) => ({
    name, passed: ['success', 'neutral', 'skipped'].includes(conclusion), pending: !conclusion,
  })),
  ...latestStatuses(sha).map(({ name, state }) => ({
    name, passed: state === 'success', pending: state === 'pending',
  })),
];
