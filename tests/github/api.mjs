// What REST and GraphQL requests share: validation first, then identity, faults and limits.
import { authenticate } from './auth.mjs';
import { Refusal } from './errors.mjs';
import { faultAnswer, takeFault } from './faults.mjs';
import { commitFile } from './git.mjs';
import { prepareGraphql } from './graphql.mjs';
import { budget } from './limits.mjs';
import { followBranches } from './pulls.mjs';
import { prepareRest } from './rest.mjs';
import { config, recordRequest, recordViolation, site } from './state.mjs';

function serve(call, entry, limit) {
  if (limit.remaining() === 0) return call.exhausted(`API rate limit exceeded for ${entry.login}.`);
  followBranches();
  const answer = call.run(entry.login);
  entry.cost = answer.status === 304 ? 0 : 1;
  limit.spend(entry.cost);
  return answer;
}

function serveWithFaults(call, entry, limit) {
  const fault = takeFault(entry) ?? {};
  if (fault.push) commitFile(fault.push);
  const injected = faultAnswer(fault);
  if (injected && !fault.after) return injected;
  const answer = serve(call, entry, limit);
  return injected ?? answer;
}

export function serveApi(request) {
  const { pathname } = request.url;
  const isGraphql = pathname === '/graphql' || pathname === '/api/graphql';
  const prefix = pathname.startsWith('/api/v3/') ? '/api/v3' : '';
  const resource = isGraphql ? 'graphql' : 'core';
  const entry = recordRequest(request, isGraphql ? '/graphql' : pathname.slice(prefix.length));
  site.api = site.base + prefix;

  let answer;
  try {
    const call = isGraphql ? prepareGraphql(request) : prepareRest(request, entry.path);
    entry.operation = call.operation ?? null;
    entry.login = authenticate(request.headers.authorization, call.asApp);
    answer = serveWithFaults(call, entry, budget(entry.login, resource));
  } catch (error) {
    answer = error instanceof Refusal
      ? error.answer
      : recordViolation(`${entry.method} ${entry.url}`, error);
  }
  entry.status = answer.status;
  return {
    ...answer,
    headers: {
      ...budget(entry.login, resource).headers(),
      ...config.scopes !== null && { 'x-oauth-scopes': config.scopes },
      ...answer.headers,
    },
  };
}
