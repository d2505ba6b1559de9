// Primary rate limits: a budget for each login and resource, all refilled at the same moment.
import { config, now } from './state.mjs';

const spent = new Map();
let reset = 0;
let allowance = null;

function refill() {
  if (now() < reset) return;
  spent.clear();
  allowance = null;
  reset = now() + 3600;
}

/** Either value may be undefined. `remaining` also binds logins that have not called yet. */
export function setLimits(remaining, resetIn) {
  if (remaining === undefined && resetIn === undefined) return;
  refill();
  if (remaining !== undefined) {
    spent.clear();
    allowance = remaining;
  }
  if (resetIn !== undefined) reset = now() + resetIn;
}

export function budget(login, resource) {
  refill();
  const key = `${resource} ${login}`;
  const used = () => spent.get(key) ?? 0;
  const isSpent = resource === 'graphql' && config.graphql_spent;
  const remaining = () => (isSpent ? 0 : Math.max(0, (allowance ?? config.rate_limit) - used()));
  return {
    remaining,
    spend: (cost) => spent.set(key, used() + cost),
    headers: () => ({
      'x-ratelimit-limit': config.rate_limit,
      'x-ratelimit-remaining': remaining(),
      'x-ratelimit-reset': reset,
      'x-ratelimit-used': Math.max(0, config.rate_limit - remaining()),
      'x-ratelimit-resource': resource,
    }),
  };
}
