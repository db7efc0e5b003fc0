// What a wait reports about the kubelet and the static pods.
import { expect, test } from 'vitest';
import { commandFailed, fakeNode, klog } from '../diagnosis/support/fake-node.ts';

const API = 'kube-apiserver';

async function watched(components: string[]) {
  const node = fakeNode();
  await node.allManifests();
  node.healthy('etcd');
  return Object.assign(node, { over: (await node.watch()).over(components) });
}

test.each([
  ['component-file-missing', 'open /etc/audit.yaml: no such file or directory', '/etc/audit.yaml does not exist'],
  ['component-port-taken', 'listen tcp 0.0.0.0:6443: bind: address already in use', 'listens on port 6443'],
])('%s', async (id, error, remedy) => {
  const node = await watched([API]);
  const { findings } = await node.wait(node.over, async () => {
    for (let time = 0; time < 2; time++) await node.sleep(2).then(() => node.run(API)(1, commandFailed(error)));
  });
  expect(findings).toMatchObject([{ id }]);
  expect(findings[0].remedies[0].text).toContain(remedy);
});

test('a container that is killed three times', async () => {
  const node = await watched([API]);
  const { findings } = await node.wait(node.over, async () => {
    for (let time = 0; time < 3; time++) await node.sleep(2).then(() => node.run(API)(137));
  });
  expect(findings).toMatchObject([{ id: 'component-stopped', cause: expect.stringContaining('keeps being killed') }]);
});

test('an etcd whose member was removed, and that exits with 0', async () => {
  const node = await watched(['etcd']);
  const log = [
    '{"level":"warn","msg":"server error","error":"the member has been permanently removed from the cluster"}',
    ...Array.from({ length: 9 }, () => '{"level":"info","msg":"stopped remote peer"}'),
  ];
  const { findings } = await node.wait(node.over, async () => {
    for (let time = 0; time < 3; time++) await node.sleep(2).then(() => node.run('etcd')(0, ...log));
  });
  expect(findings).toMatchObject([{ id: 'component-exits', cause: expect.stringContaining('permanently removed') }]);
  expect(findings[0].remedies[0].text).toContain('Reset this node');
});

test('a pod that the kubelet does not admit', async () => {
  const node = await watched([API]);
  const denied = `"Pod admission denied" pod="kube-system/${API}-node1" message="Node didn't have enough resource: cpu"`;
  const { findings } = await node.wait(node.over, async () => node.kubeletLog.push(klog('I', denied)));
  expect(findings).toMatchObject([{ id: 'pod-not-admitted', cause: expect.stringContaining('resource: cpu') }]);
});

test('a reserved node label', async () => {
  const node = await watched([]);
  const error = `failed to validate kubelet flags: unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: [node-role.kubernetes.io/worker]`;
  const { findings } = await node.wait(node.over, async () => {
    node.kubeletLog.push(commandFailed(error));
    node.kubelet.pid = undefined;
  });
  expect(findings).toMatchObject([{ id: 'kubelet-label-refused' }]);
  expect(findings[0].remedies[0].argv).toEqual([
    'kubectl',
    'label',
    'node',
    'node1',
    'node-role.kubernetes.io/worker=',
  ]);
});
