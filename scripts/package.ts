// `npm run package [-- --out FOLDER --url URL]`: the executable for this machine's architecture, the npm tarball and
// install.sh, with checksums. URL is where they will be published, from which that install.sh downloads.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import manifest from '../package.json' with { type: 'json' };
import { commandLine } from '../src/model/shell.ts';
import { buildExecutable } from './executable.ts';
import { notice } from './notices.ts';

const root = join(import.meta.dirname, '..');
const { values } = parseArgs({
  options: { out: { type: 'string', default: 'release' }, url: { type: 'string', default: '' } },
});
const out = resolve(values.out);
const tarball = `${manifest.name}-${manifest.version}.tgz`;
const executable = `${manifest.name}-linux-${process.arch}`;

function nodeLicence(): string {
  const places = ['../../LICENSE', '../../share/doc/nodejs/LICENSE', '../../share/doc/node/LICENSE'];
  const path = places.map((place) => join(process.execPath, place)).find(existsSync);
  if (path) return readFileSync(path, 'utf8');

  console.error(`This Node.js came without its licence, so ${executable}.NOTICES.txt only links to it.`);
  return `See https://github.com/nodejs/node/blob/${process.version}/LICENSE`;
}

mkdirSync(out, { recursive: true });
execFileSync('npm', ['pack', '--loglevel=error', '--pack-destination', out], { cwd: root }); // builds first
buildExecutable(join(out, executable));

const notices = [
  notice(`${manifest.name} ${manifest.version}`, readFileSync(join(root, 'LICENSE'), 'utf8')),
  readFileSync(join(root, 'dist/NOTICES.txt'), 'utf8'),
  notice(`Node.js ${process.version}`, nodeLicence()),
];
writeFileSync(join(out, `${executable}.NOTICES.txt`), notices.join('\n'));

const installer = readFileSync(join(root, 'install.sh'), 'utf8');
const withUrl = installer.replace(/^published_at=.*/m, () => `published_at=${commandLine([values.url])}`);
writeFileSync(join(out, 'install.sh'), withUrl, { mode: 0o755 });

for (const name of [executable, tarball, 'install.sh']) {
  const checksum = createHash('sha256')
    .update(readFileSync(join(out, name)))
    .digest('hex');
  writeFileSync(join(out, `${name}.sha256`), `${checksum}  ${name}\n`);
  console.log(join(out, name));
}
