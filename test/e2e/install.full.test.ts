import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { expectPodRuns, initCluster, joinCluster } from '../lab/cluster.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import { checkout, isOnPath } from '../lab/machine.ts';
import { condaPackages } from '../lab/programs.ts';
import { installGlobally, packageRelease } from './support/release.ts';

const hasConda = isOnPath('micromamba');

describe('from the tarball', () => {
  const shared = sharedLab(async (lab) => installGlobally(lab, (await packageRelease(lab)).tarball));

  test('init works', async ({ lab }) => {
    const cp = await lab.host('cp', shared().options);
    await initCluster(cp);
    await expectPodRuns(cp);
  });

  test.skipIf(!hasConda)('init and join work on Node.js 24', async ({ lab }) => {
    const node = join(await condaPackages('node-24', ['nodejs=24']), 'bin/node');
    const { options } = shared();
    const onNode24 = {
      ...options,
      files: { ...options.files, '/usr/local/bin/node': `#!/bin/sh\nexec ${node} "$@"\n` },
    };
    const [cp, worker] = await Promise.all([lab.host('cp', onNode24), lab.host('worker', onNode24)]);
    expect(await cp.must('node --version')).toMatch(/^v24\./);

    const runs = [await initCluster(cp), await joinCluster(worker, cp)];

    for (const { stderr } of runs) expect(stderr).not.toMatch(/\(node:\d+\)/);
    await expectPodRuns(cp, worker.name);
  });

  test("an adapter's author gets the contract's types", async () => {
    const project = join(shared().prefix, 'lib/adapter');
    mkdirSync(project);
    const source = `import type { InitSystem } from 'nodeboot';
      export const stop = (init: InitSystem) => init.stop('kubelet');
      // @ts-expect-error
      export const incomplete: InitSystem = {};`;
    writeFileSync(join(project, 'adapter.mts'), source);

    const options = [
      '--noEmit',
      '--strict',
      '--module',
      'nodenext',
      '--types',
      'node',
      '--typeRoots',
      `${checkout}/node_modules/@types`,
    ];
    const result = await execa({
      cwd: project,
      reject: false,
    })`${checkout}/node_modules/.bin/tsc ${options} adapter.mts`;
    expect(result).toMatchObject({ stdout: '', exitCode: 0 });
  });
});

test('init works after an install from git, of the last commit', async ({ lab }) => {
  const { prefix, options } = await installGlobally(lab, `git+file://${checkout}`);
  expect(lstatSync(`${prefix}/lib/node_modules/nodeboot`).isDirectory()).toBe(true);

  const cp = await lab.host('cp', options);
  await initCluster(cp);
  await expectPodRuns(cp);
});

test.skipIf(!hasConda)('the workflows pass actionlint', async () => {
  const tools = await condaPackages('actionlint', ['actionlint']);
  const result = await execa({ cwd: checkout, reject: false })`${tools}/bin/actionlint`;
  expect(result).toMatchObject({ stdout: '', exitCode: 0 });
});
