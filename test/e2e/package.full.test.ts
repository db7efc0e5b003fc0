import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { expectPodRuns, initCluster, joinCluster } from '../lab/cluster.ts';
import { sharedLab } from '../lab/fixture.ts';
import { Lab } from '../lab/lab.ts';
import { Operator } from '../lab/ssh.ts';
import { outcome } from './support/hosts.ts';
import { installGlobally, packageRelease } from './support/release.ts';

const shared = sharedLab(async (lab) => ({ lab, ...(await packageRelease(lab)) }));

test('the checksums match', async () => {
  const { folder, executable, tarball } = shared();
  const { stdout } = await execa({ cwd: folder })`sha256sum --check ${executable}.sha256 ${tarball}.sha256`;
  expect(stdout.match(/: OK$/gm)).toHaveLength(2);
});

test('the notices cover the bundled libraries and Node.js', () => {
  const notices = readFileSync(`${shared().executable}.NOTICES.txt`, 'utf8');
  for (const name of ['@oclif/core', 'yaml', 'node-forge', 'Node.js'])
    expect(notices).toMatch(new RegExp(`^${name} v?\\d`, 'm'));
});

const bareHost = () => ({ node: false, binds: { '/usr/local/bin/nodeboot': shared().executable } });

test('the executable runs for an unknown user with an empty environment, and without a warning', async () => {
  const host = await shared().lab.host('stranger', { ...bareHost(), init: 'none', images: false });
  const result = await host.sh('setpriv --reuid 4321 env -i /usr/local/bin/nodeboot version -o short', { cwd: '/' });
  expect(result).toMatchObject({ stdout: `v${manifest.version}\n`, stderr: '' });
});

test("the executable loads someone else's adapter", async () => {
  const files = {
    '/root/adapter.mjs': `import { hostname } from 'node:os'; throw new Error('loaded on ' + hostname());`,
  };
  const host = await shared().lab.host('custom', { ...bareHost(), init: 'none', images: false, files });
  const { stderr } = await host.nodeboot('init', '--init-system', './adapter.mjs');
  expect(stderr).toContain('loaded on custom');
});

test.for(['the executable', 'an npm install'])('%s puts itself on hosts with and without Node.js', async (form) => {
  const lab = await Lab.create();
  onTestFinished(() => lab.destroy());
  const operator = await Operator.create(lab, form === 'the executable' ? bareHost() : {});
  const light = { init: 'none', bare: true } as const;
  const hosts = await Promise.all([
    operator.host('cp1', { ...light, node: false, number: 11 }),
    operator.host('foreign', { ...light, number: 12 }),
    operator.host('stuck', { ...light, node: false, number: 13 }),
  ]);
  for (const host of hosts.slice(1)) await host.write('/usr/local/bin/uname', '#!/bin/sh\necho riscv64\n', 0o755);
  await operator.writeFile({ hosts });
  const status = await outcome(operator, ['status'], 1);
  expect(status.hosts.map(({ state }) => state)).toEqual(['not-joined', 'not-joined', 'unreachable']);
  expect(status.errors[0]).toMatchObject({ id: 'host-cannot-run', hosts: ['stuck'] });
});

test('the executable runs init and join on hosts that have no Node.js', async () => {
  const { lab } = shared();
  const options = bareHost();
  const [cp, worker] = await Promise.all([lab.host('cp', options), lab.host('worker', { ...options, init: 'openrc' })]);
  for (const host of [cp, worker]) expect((await host.sh('command -v node')).stdout).toBe('');

  await initCluster(cp);
  await joinCluster(worker, cp);

  await expectPodRuns(cp, worker.name);
  await Promise.all([cp.destroy(), worker.destroy()]);
});

test('the tarball installs, with its licence, notices and types', async () => {
  const { lab, tarball } = shared();
  const { prefix } = await installGlobally(lab, tarball);

  expect((await execa`${prefix}/bin/nodeboot version -o short`).stdout).toBe(`v${manifest.version}`);
  for (const file of ['LICENSE', 'dist/NOTICES.txt', manifest.types]) {
    expect(readFileSync(`${prefix}/lib/node_modules/nodeboot/${file}`, 'utf8')).not.toBe('');
  }
});
