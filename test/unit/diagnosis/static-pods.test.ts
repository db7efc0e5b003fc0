// What doctor says of a static pod that runs again after an exit.
import { expect, test } from 'vitest';
import { CriClient } from '../../../src/cri/client.ts';
import { examineStaticPods } from '../../../src/diagnosis/doctor/static-pods.ts';
import { commandFailed, fakeNode } from './support/fake-node.ts';

const API = 'kube-apiserver';
const TAKEN = commandFailed('listen tcp 0.0.0.0:6443: bind: address already in use');

test.each([
  { lived: 1, age: 2, status: 200, ids: ['component-port-taken'] },
  { lived: 1, age: 30, status: 200, ids: [] },
  { lived: 1, age: 30, status: 500, ids: ['component-port-taken'] },
  { lived: 40, age: 30, status: 200, ids: ['component-port-taken'] },
])(
  'an exit after $lived s, and a successor of $age s whose probe gives $status',
  async ({ lived, age, status, ids }) => {
    const node = fakeNode();
    await node.allManifests();
    node.healthy('etcd', 'kube-controller-manager', 'kube-scheduler');
    const exit = node.run(API);
    await node.sleep(lived);
    await exit(1, TAKEN);
    node.run(API);
    node.probes[API] = status;
    await node.sleep(age);
    const findings = await examineStaticPods(
      {
        host: node.host,
        cri: new CriClient(node.host, 'unix:///run/cri.sock'),
        node: { manifests: {} },
        nodeName: 'node1',
        log: { entries: [] },
        origins: [],
        settingsFiles: async () => [],
      },
      true,
    );
    expect(findings.map(({ id }) => id)).toEqual(ids);
  },
);
