// Loads the packages of packages.txt from a directory outside the source tree.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import process from 'node:process';

let root;

export function usePackages(directory) {
  root = directory;
}

export const load = (name) => createRequire(join(root, 'index.js'))(name);

const readJson = (...path) => JSON.parse(readFileSync(join(root, ...path), 'utf8'));

/**
 * `trim` applied to a package's large JSON file. The result is kept beside the packages, for
 * this package version and `key`. Servers that start together may share the directory.
 */
export function trimmed(name, file, key, trim) {
  const { version } = readJson('node_modules', name, 'package.json');
  const digest = createHash('sha256').update(`${name} ${version} ${key}`).digest('hex');
  const cache = `trimmed-${digest.slice(0, 16)}.json`;
  if (!existsSync(join(root, cache))) {
    const draft = join(root, `${cache}.${process.pid}`);
    writeFileSync(draft, JSON.stringify(trim(readJson('node_modules', name, file))));
    renameSync(draft, join(root, cache));
  }
  return readJson(cache);
}
