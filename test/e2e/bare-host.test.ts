import { expect } from 'vitest';
import { bareHost, createBundle } from '../lab/bundles.ts';
import { configPath, fetchAcrossNodes } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';
import { expectReadyWithDns, programsAndServices } from './support/bare-host.ts';
import { outcomeOf } from './support/lifecycle.ts';

test('a bundle takes a bare host to a Ready node, and reset and uninstall take it back', async ({ lab }) => {
  const [cp] = await Promise.all([bareHost(lab, 'cp'), lab.site()]);
  const bundle = await createBundle(lab, 'kubernetes.tar');
  const before = await programsAndServices(cp);
  const init = ['init', '--config', configPath, '--bundle', bundle, '--pod-network', 'bridge'];

  const { preview } = await outcomeOf(cp, [...init, '--dry-run']);
  const previewed = preview.files.map(({ path }) => path);
  expect(previewed).toEqual(
    expect.arrayContaining([
      '/usr/local/bin/kubelet',
      '/etc/containerd/config.toml',
      '/etc/cni/net.d/99-nodeboot-bridge.conflist',
    ]),
  );
  expect(await programsAndServices(cp)).toBe(before);

  const { findings } = await outcomeOf(cp, init);
  expect(findings.filter(({ severity }) => severity !== 'info')).toEqual([]);
  await expectReadyWithDns(cp);
  expect(await cp.kubectl('get', 'node', 'cp', '-o', 'jsonpath={.spec.taints[*].key}')).not.toContain('control-plane');
  expect((await fetchAcrossNodes(cp, { from: 'cp', to: 'cp' })).page).toBe('Hello from cp');
  expect(await outcomeOf(cp, init)).toMatchObject({ changed: false });

  expect((await outcomeOf(cp, ['uninstall', '--yes'], 2)).findings[0].id).toBe('uninstall-in-use');
  await outcomeOf(cp, ['reset', '--force']);
  await outcomeOf(cp, ['uninstall', '--yes']);
  expect(await programsAndServices(cp)).toBe(before);
});
