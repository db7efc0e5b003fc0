// npm runs this before it packs the package, and in the temporary clone of an install from git.
import { execSync } from 'node:child_process';
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { localNpm } from './install-tools.js';

execSync('npm run --silent build && npm run --silent build:types', { env: localNpm, stdio: ['ignore', 2, 2] });

// `npm install --global git+…` links the package to the clone, unpacks through that link, and then deletes the clone
// (npm/cli#8440). With a real folder in the link's place, the files land where they stay.
const { npm_config_global: global, npm_config_global_prefix: prefix = '', _PACOTE_NO_PREPARE_: inner } = process.env;
const installed = join(prefix, 'lib/node_modules/nodeboot');
const isLinkToClone = () =>
  lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() && realpathSync(installed) === process.cwd();

if (global === 'true' && !inner && basename(process.cwd()).startsWith('git-clone') && isLinkToClone()) {
  unlinkSync(installed);
  mkdirSync(installed);
}
