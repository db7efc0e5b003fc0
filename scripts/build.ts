import { execFileSync, spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { BUNDLE } from '../commands/support/bundle.ts';
import { indexCommands, indexModule } from './command-index.ts';
import { inlineShell } from './inline-shell.ts';
import { bundledNotices } from './notices.ts';

const root = join(import.meta.dirname, '..');
const contents = indexModule(await indexCommands());

/** The commit's date, so that the same source gives the same bundle, unless that lies in the future. */
function buildDate(): number {
  const committed = spawnSync('git', ['log', '-1', '--format=%ct'], { cwd: root, encoding: 'utf8' }).stdout;
  return Math.min(Number(process.env['SOURCE_DATE_EPOCH'] ?? committed) * 1000 || Infinity, Date.now());
}

const generatedModules: Plugin = {
  name: 'generated-modules',
  setup(bundler) {
    bundler.onResolve({ filter: /^nodeboot:commands$/ }, ({ path }) => ({ path, namespace: 'index' }));
    bundler.onLoad({ filter: /./, namespace: 'index' }, () => ({ contents, resolveDir: root }));
    bundler.onLoad({ filter: /model[/\\]build-date\.ts$/ }, () => ({
      contents: `export const BUILD_DATE = ${buildDate()};`,
    }));
    bundler.onLoad({ filter: /host[/\\]import-module\.ts$/ }, () => ({
      contents: 'const fromLauncher = importModule; export { fromLauncher as importModule };',
    }));
  },
};

const forNode = {
  absWorkingDir: root,
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
} satisfies BuildOptions;

rmSync(join(root, 'dist'), { recursive: true, force: true });
await build({ ...forNode, entryPoints: ['commands/support/entry.ts'], outfile: 'dist/nodeboot.cjs' });
const { metafile } = await build({
  ...forNode,
  entryPoints: ['commands/support/main.ts'],
  outfile: join('dist', BUNDLE),
  // Less to parse at each start. Names stay, for the stack of an internal error.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  external: ['typescript'],
  plugins: [generatedModules, inlineShell],
  metafile: true,
});
writeFileSync(join(root, 'dist/NOTICES.txt'), bundledNotices(Object.keys(metafile.inputs), root));
execFileSync(process.execPath, [...process.execArgv, join(root, 'scripts/code-cache.ts')]);
