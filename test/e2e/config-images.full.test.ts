import { expect } from 'vitest';
import { configPath, writeClusterConfig } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';

test('config images pull brings what config images list names', async ({ lab }) => {
  const registry = await lab.registry();
  const host = await lab.host('node', { images: false, registry });
  await writeClusterConfig(host, { cluster: { imageRepository: registry.address } });
  const images = (await host.must(['nodeboot', 'config', 'images', 'list', '--config', configPath])).split('\n');

  expect(await host.nodeboot('config', 'images', 'pull', '--config', configPath)).toMatchObject({ status: 0 });

  const present = await host.must(['ctr', '-n', 'k8s.io', 'images', 'list', '--quiet']);
  expect(images).toHaveLength(7);
  expect(present.split('\n')).toEqual(expect.arrayContaining(images));
});
