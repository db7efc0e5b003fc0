import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { indexCommands, indexModule } from './command-index.ts';
import { bundledNotices } from './notices.ts';

const root = join(import.meta.dirname, '..');
const contents = indexModule(await indexCommands());

const commandIndex: Plugin = {
  name: 'command-index',
  setup(bundler) {
    bundler.onResolve({ filter: /^nodeboot:commands$/ }, ({ path }) => ({ path, namespace: 'index' }));
    bundler.onLoad({ filter: /./, namespace: 'index' }, () => ({ contents, resolveDir: root }));
  },
};

rmSync(join(root, 'dist'), { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: { nodeboot: join(root, 'commands/support/entry.ts') },
  outdir: join(root, 'dist'),
  outExtension: { '.js': '.cjs' },
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  // Less to parse at each start. Names stay, for the stack of an internal error.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  external: ['typescript'],
  plugins: [commandIndex],
  metafile: true,
  logLevel: 'warning',
});
writeFileSync(join(root, 'dist/NOTICES.txt'), bundledNotices(Object.keys(metafile.inputs), root));
