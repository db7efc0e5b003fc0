import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT_MOUNT } from '../support/preflight-node.ts';
import { cleanHost, World } from '../support/simulation/world.ts';

const PLUGINS = 'libexec/kubernetes/kubelet-plugins/volume/exec';

test.each([
  ['rw', {}, '/usr'],
  ['ro', {}, '/opt'],
  ['ro', { [`/usr/${PLUGINS}/`]: '' }, '/usr'],
])('with /usr mounted %s and %j, flex volumes are under %s', async (mode, files, expected) => {
  const mounts = `${ROOT_MOUNT}2 1 8:3 / /usr ${mode} shared:2 - ext4 /dev/sda3 ${mode}\n`;
  const world = new World(cleanHost({ '/proc/self/mountinfo': mounts, ...files }));
  await world.run('init');
  const { volumes } = parse(world.read('/etc/kubernetes/manifests/kube-controller-manager.yaml')!).spec;
  expect(volumes.find(({ name }) => name === 'flexvolume-dir').hostPath.path).toBe(`${expected}/${PLUGINS}`);
});
