// A stand-in for GitHub: `node server.mjs PACKAGES_DIR DATA_DIR`.
// Once ready it writes its base URL to DATA_DIR/address. It exits when DATA_DIR is gone.
// All work on a request is synchronous, so requests and timer ticks never interleave.
import { Buffer } from 'node:buffer';
import { once } from 'node:events';
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import process from 'node:process';
import { setInterval } from 'node:timers';
import { URL } from 'node:url';
import { serveApi } from './api.mjs';
import { serveControl } from './control.mjs';
import { createRepository } from './git.mjs';
import { describe } from './openapi.mjs';
import { usePackages } from './packages.mjs';
import { routes } from './rest.mjs';
import { serveJobLog } from './routes/checks.mjs';
import { now, recordViolation, site } from './state.mjs';
import { tick } from './timer.mjs';

const TICK_MS = 200;

/** Sends `{status, headers, body or text}`, or nothing at all for `{drop: true}`. */
function send(response, { status, headers, body, text, drop }) {
  if (drop) return response.destroy();
  const content = text ?? (body === undefined ? '' : JSON.stringify(body));
  const described = status === 204 || status === 304 ? {} : {
    'content-type': `${text === undefined ? 'application/json' : 'text/plain'}; charset=utf-8`,
    'content-length': Buffer.byteLength(content),
  };
  response.writeHead(status, {
    date: new Date(now() * 1000).toUTCString(), ...described, ...headers,
  });
  response.end(content);
}

async function listen(serve) {
  // Idle connections stay open, so that none is closed just as a client reuses it.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    const chunks = [];
    incoming.on('data', (chunk) => chunks.push(chunk)).on('end', () => {
      const { method, headers } = incoming;
      try {
        const url = new URL(site.base + incoming.url);
        send(response, serve({ method, headers, url, text: Buffer.concat(chunks).toString() }));
      } catch (error) {
        send(response, recordViolation(`${method} ${incoming.url}`, error));
      }
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

if (process.argv.length !== 4) {
  process.stderr.write('usage: node server.mjs PACKAGES_DIR DATA_DIR\n');
  process.exit(2);
}
const [packagesDir, dataDir] = process.argv.slice(2).map((path) => resolve(path));

usePackages(packagesDir);
describe(routes);
createRepository(join(dataDir, 'acme', 'widgets.git'));
site.logs = await listen(serveJobLog);
site.base = await listen((request) =>
  request.url.pathname.startsWith('/_control/') ? serveControl(request) : serveApi(request));

setInterval(() => {
  if (!existsSync(dataDir)) process.exit(0);
  try {
    tick();
  } catch (error) {
    recordViolation('timer', error);
  }
}, TICK_MS);

writeFileSync(join(dataDir, 'address.draft'), site.base);
renameSync(join(dataDir, 'address.draft'), join(dataDir, 'address'));
