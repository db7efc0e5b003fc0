// Findings of reconfigure, upgrade and certs renew, on a simulated control plane.
import { expect, test } from 'vitest';
import { once } from '../../../src/model/once.ts';
import { CONFIG_FILE, configOf, madeNode, NEW, RunningNode } from '../support/simulation/running-node.ts';

const made = once(() => madeNode());
const runningNode = async () => new RunningNode(await made());

test("--update-proxy does not edit a kubelet service that is not nodeboot's", async () => {
  const node = await runningNode();
  await node.files.remove('/etc/nodeboot/kubelet.env');
  node.environment = { HTTPS_PROXY: 'http://proxy.example:3128' };
  expect((await node.run('reconfigure', { 'update-proxy': true })).ids).toContain('kubelet-proxy-unchanged');
});

test('an upgrade cannot verify an add-on whose pods were not ready before', async () => {
  const node = await runningNode();
  node.isBroken = (image) => image.includes('coredns');
  const { failure, ids } = await node.run(`upgrade apply ${NEW}`);
  expect(failure).toBeUndefined();
  expect(ids).toContain('addon-not-checked');
});

test('a rollback fails if the old component does not become healthy either', async () => {
  const node = await runningNode();
  await node.edit(CONFIG_FILE, () => configOf('scheduler: {extraArgs: [{name: v, value: "2"}]}'));
  node.failsRead = (what) => what.includes(':10259');
  expect((await node.run('reconfigure', { config: CONFIG_FILE })).ids.at(-1)).toBe('roll-back-failed');
});

test('a renewal fails if the API server keeps serving the old certificate', async () => {
  const node = await runningNode();
  const path = '/etc/kubernetes/pki/apiserver.crt';
  const [read, old] = [node.read.bind(node), node.read(path)];
  node.read = (other) => (other === path ? old : read(other));
  expect((await node.run('renew apiserver')).failure?.findings[0]?.id).toBe('certificate-not-served');
});
