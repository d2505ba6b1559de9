// Failures that a test asks for.
import { STATUS_CODES } from 'node:http';
import { failure } from './errors.mjs';

let faults = [];

export function addFault(fault) {
  faults.push({ ...fault, path: new RegExp(fault.path ?? ''), times: fault.times ?? 1 });
}

export function clearFaults() {
  faults = [];
}

/** Uses up one turn of the oldest fault that matches. */
export function takeFault({ method, path, operation, login }) {
  const subject = operation ? `${path} ${operation}` : path;
  const fault = faults.find((one) => one.times !== 0 && one.path.test(subject)
    && (one.method?.toUpperCase() ?? method) === method && (one.login ?? login) === login);
  if (fault?.times > 0) fault.times -= 1;
  return fault;
}

/** What to answer in place of the real answer, if anything. */
export function faultAnswer({ status, retry_after: wait, drop }) {
  if (drop) return { status: 0, drop };
  if (!status) return undefined;
  const waits = Number.isFinite(wait);
  const message = status === 429 || (status === 403 && waits)
    ? 'You have exceeded a secondary rate limit. Please wait before you try again.'
    : STATUS_CODES[status] ?? 'Error';
  return { ...failure(status, message), headers: waits ? { 'retry-after': wait } : {} };
}
