import { beforeAll, expect, test } from 'vitest';
import { CONFIG_FILE, configOf, madeNode, RunningNode } from '../support/simulation/running-node.ts';

const LEASE = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/nodeboot';
const STORED = '/api/v1/namespaces/kube-system/configmaps/kubeadm-config';

let made;
beforeAll(async () => void (made = await madeNode()));

async function reconfigure(node: RunningNode) {
  await node.edit(CONFIG_FILE, () => configOf('scheduler: {extraArgs: [{name: v, value: "3"}]}'));
  return node.run('reconfigure', { config: CONFIG_FILE });
}

/** Another node's command, which renews the Lease at each look until it has been looked at that often. */
function holdFor(node: RunningNode, looks: number, atEnd = () => {}) {
  node.failsRead = (what) => {
    if (!what.endsWith(LEASE) || looks < 0) return false;
    node.api.objects.set(LEASE, { spec: { holderIdentity: 'cp2', renewTime: new Date(node.now).toISOString() } });
    if (looks-- > 0) return false;
    node.api.objects.delete(LEASE);
    atEnd();
    return false;
  };
}

test("a change waits for another control plane's, and leaves no Lease", async () => {
  const node = new RunningNode(made);
  holdFor(node, 60);
  expect((await reconfigure(node)).failure).toBeUndefined();
  expect(node.now - made.now).toBeGreaterThan(60_000);
  expect([node.started.at(-1), node.api.objects.has(LEASE)]).toEqual(['kube-scheduler', false]);
});

test('it is refused if the other has changed the configuration meanwhile', async () => {
  const node = new RunningNode(made);
  holdFor(node, 3, () => {
    const stored = structuredClone(node.api.objects.get(STORED));
    stored.data.ClusterConfiguration = stored.data.ClusterConfiguration.replace(
      'clusterName: kubernetes',
      'clusterName: other',
    );
    node.api.objects.set(STORED, stored);
  });
  expect(await reconfigure(node)).toMatchObject({ failure: { kind: 'refused' }, ids: ['cluster-busy'] });
  expect(node.started).toEqual([]);
});

test('it goes ahead, with a warning, if nobody can use the Lease', async () => {
  const node = new RunningNode(made);
  node.failsRead = (what) => what.endsWith(LEASE);
  expect(await reconfigure(node)).toMatchObject({ failure: undefined, ids: ['lease-not-taken'] });
});
