import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { initCluster, joinCluster } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { controlPlaneJoin, initFirst, jsonOf, membersOf } from './support/control-planes.ts';

const FILE = '/etc/kubernetes/enc/enc.yaml';
const FLAG = `--encryption-provider-config=${FILE}`;

function encryption(...providers: [provider: string, key: Buffer][]): string {
  const keyed = providers.map(([provider, key]) => ({
    [provider]: { keys: [{ name: 'k1', secret: key.toString('base64') }] },
  }));
  const resources = [{ resources: ['secrets'], providers: [...keyed, { identity: {} }] }];
  return JSON.stringify({ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'EncryptionConfiguration', resources });
}

async function expectRefused(host: Host, argv: string[], words: RegExp): Promise<void> {
  expect(await host.run(argv)).toMatchObject({ status: 2, stderr: expect.stringMatching(words) });
  expect(await host.exists('/etc/kubernetes/pki')).toBe(false);
}

test.for(['aescbc', 'aesgcm'])(
  'a control plane joins only with the %s key of a hand edit',
  async (provider, { lab }) => {
    const [cp1, cp2] = await Promise.all([lab.host('cp1'), lab.host('cp2')]);
    const directory = '/etc/kubernetes/enc';
    const extraVolumes = [{ name: 'enc', hostPath: directory, mountPath: directory, pathType: 'DirectoryOrCreate' }];
    await initFirst(cp1, { config: { cluster: { apiServer: { extraVolumes } } } });
    const right = encryption([provider, randomBytes(32)]);
    await cp1.write(FILE, right, 0o600);
    await cp1.must(`sed 's|^\\( *\\)- kube-apiserver$|&\\n\\1- ${FLAG}|' /etc/kubernetes/manifests/kube-apiserver.yaml >/root/edited
    mv /root/edited /etc/kubernetes/manifests/kube-apiserver.yaml`);
    await eventually(
      async () =>
        (await cp1.kubectl('-n', 'kube-system', 'get', 'pod', 'kube-apiserver-cp1', '-o', 'json')).includes(FLAG),
      { timeoutMs: 240_000 },
    );
    await eventually(() => cp1.kubectl('-n', 'kube-system', 'create', 'secret', 'generic', 'a', '--from-literal=b=c'));
    const join = await controlPlaneJoin(cp1);
    await expectRefused(cp2, join, /on cp1 runs with --encryption-provider-config[\s\S]*nodeboot config export/);

    const hasty = await lab.host('hasty');
    const unchecked = await hasty.run([...join, '--skip-phases=preflight']);
    expect(unchecked).toMatchObject({ status: 1, stderr: expect.stringContaining('encryption-differs') });
    expect(await hasty.exists('/etc/kubernetes/manifests/kube-apiserver.yaml')).toBe(false);
    await hasty.destroy();

    const patch = [{ op: 'add', path: '/spec/containers/0/command/-', value: FLAG }];
    await cp2.write('/root/patches/kube-apiserver+json.json', JSON.stringify(patch));
    const patched = [...join, '--patches', '/root/patches'];
    await expectRefused(cp2, patched, /enc.yaml is missing on this host[\s\S]*Copy it from a control-plane node/);
    await cp2.write(FILE, encryption([provider, randomBytes(32)]), 0o600);
    await expectRefused(cp2, patched, new RegExp(`its ${provider} key "k1"`));
    expect(await membersOf(cp1)).toEqual(['cp1']);

    await cp2.write(FILE, right, 0o600);
    await cp2.must(patched);
    const own = `--server=https://${cp2.address}:6443`;
    expect(await cp2.kubectl(own, '-n', 'kube-system', 'get', 'secret', 'a', '-o=jsonpath={.data.b}')).toBe(btoa('c'));
  },
);

test('a join that fails after etcd gave it a vote says so, and so does status', async ({ lab }) => {
  const [cp1, cp2] = await Promise.all([lab.host('cp1'), lab.host('cp2')]);
  await initFirst(cp1);
  const patch = [{ op: 'add', path: '/spec/containers/0/command/-', value: '--no-such-flag=1' }];
  await cp2.write('/root/patches/kube-apiserver+json.json', JSON.stringify(patch));
  const announced = expect.stringMatching(/its etcd member, cp2, has a vote[\s\S]*nodeboot reset/);
  const join = [...(await controlPlaneJoin(cp1)), '--patches', '/root/patches'];
  expect(await cp2.run(join)).toMatchObject({ status: 1, stderr: announced });
  expect(await membersOf(cp1)).toEqual(['cp1', 'cp2']);
  expect(await cp2.nodeboot('status')).toMatchObject({ status: 1, stderr: announced });

  await cp2.must('nodeboot reset --force');
  expect(await membersOf(cp1)).toEqual(['cp1']);
});

test("kubeadm's nodes have nothing to do next, and its worker is adopted without a token", async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker')]);
  await initCluster(cp, { tool: 'kubeadm' });
  await joinCluster(worker, cp, { tool: 'kubeadm' });
  for (const host of [cp, worker]) {
    expect(await host.must('nodeboot status')).toMatch(/of the working cluster[^;]*Next step +none/);
    expect(await jsonOf(host.nodeboot('status', '--json'))).toMatchObject({ state: 'foreign', condition: 'working' });
  }
  await worker.must('nodeboot join --adopt --init-system systemd');
  expect(await jsonOf(worker.nodeboot('status', '--json'))).toMatchObject({ state: 'finished', command: 'join' });
  expect(JSON.parse(await worker.read('/var/lib/nodeboot/state.json'))).toHaveProperty('initSystem', 'systemd');
});

test('a joining control plane whose firewall drops the peer port is told so, and finishes once it is open', async ({
  lab,
}) => {
  const [cp1, cp2] = await Promise.all([lab.host('cp1'), lab.host('cp2')]);
  await initFirst(cp1);
  await cp2.must(`nft 'table inet site { chain in { type filter hook input priority 0; tcp dport 2380 drop; }; }'`);
  const join = cp2.start(await controlPlaneJoin(cp1));
  await join.waitForLine(/etcd-peer-blocked/);
  await join.waitForLine(/dport 2380 drop/);
  await cp2.must('nft delete table inet site');
  expect(await join.result).toMatchObject({ status: 0 });
  expect(await membersOf(cp1)).toEqual(['cp1', 'cp2']);
});
