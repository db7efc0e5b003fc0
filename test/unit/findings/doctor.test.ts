import { expect, test } from 'vitest';
import { runDoctor } from '../../../src/diagnosis/doctor/doctor.ts';
import { encode } from '../../../src/cri/messages.ts';
import { ConnectionError } from '../../../src/host/network.ts';
import { once } from '../../../src/model/once.ts';
import { fakeHost } from '../support/fake-host.ts';
import { FakeRuntime } from '../support/fake-runtime.ts';
import { HEALTHY_PROGRAMS } from '../support/preflight-node.ts';
import { fakeSession } from '../support/simulation/session.ts';
import { cleanHost, NOW, World } from '../support/simulation/world.ts';

const NODE = '/api/v1/nodes/node1';
const DNS_ENDPOINTS = '/api/v1/namespaces/kube-system/endpoints/kube-dns';
const [DNS_SERVICE_IP, DNS_POD_IP] = ['10.96.0.10', '10.244.0.2'];

async function setUpNode() {
  const world = new World(cleanHost());
  await world.run('init');
  return world.state();
}
const setUpOnce = once(setUpNode);

/** A control plane with a working API, etcd and DNS, which a test then breaks. */
async function controlPlane() {
  const { api, files } = new World(await setUpOnce());
  api.objects.set(DNS_ENDPOINTS, { subsets: [{ addresses: [{ ip: DNS_POD_IP }] }] });
  const runtime = new FakeRuntime();
  const node = {
    files,
    objects: api.objects,
    pods: [] as object[],
    etcdErrors: [] as string[],
    unreachable: [] as string[],
    criReplies: {} as Record<string, object>,
    diagnose,
  };

  async function request(sent) {
    const { port, pathname } = new URL(sent.url);
    if (port === '2379') {
      const members = [
        { ID: '1', name: 'node1', peerURLs: ['https://192.0.2.10:2380'], clientURLs: ['https://192.0.2.10:2379'] },
      ];
      return api.reply(200, { members, header: { member_id: '1' }, leader: '1', errors: node.etcdErrors });
    }
    if (pathname === '/api/v1/pods') return api.reply(200, { items: node.pods });
    return pathname.startsWith('/api') ? api.request(sent) : api.reply(200, {});
  }

  async function resolveAt(target: string) {
    if (!node.unreachable.includes(target)) return [];
    throw new ConnectionError('timeout', { stage: 'dns', code: 'ETIMEOUT', target });
  }

  async function diagnose(options = {}) {
    const systemctl = () => ({ stdout: 'LoadState=loaded\nActiveState=active\nMainPID=77' });
    const grpc = async (call) => node.criReplies[call.method.replace(/.*\//, '')] ?? runtime.grpc(call);
    const programs = { ...HEALTHY_PROGRAMS, systemctl, journalctl: () => {} };
    const host = { ...fakeHost({ now: NOW, programs, network: { request, grpc, resolveAt } }), files };
    const { session, findings } = fakeSession(host, host.stop);
    await runDoctor(session, { version: '0.0.0', ...options });
    return findings;
  }
  return node;
}

type ControlPlane = Awaited<ReturnType<typeof controlPlane>>;

const withCondition = (condition: object) => (node: ControlPlane) =>
  node.objects.set(NODE, { status: { conditions: [condition] } });

const baseline = once(async () => (await controlPlane()).diagnose());

test.each<[string, string, (node: ControlPlane) => unknown]>([
  ['kubelet-not-registered', 'no Node node1', (node) => node.objects.delete(NODE)],
  ['node-not-ready', 'PLEG', withCondition({ type: 'Ready', status: 'False', message: 'PLEG is not healthy' })],
  ['node-pressure', 'DiskPressure', withCondition({ type: 'DiskPressure', status: 'True' })],
  ['manifest-missing', 'scheduler', (node) => node.files.remove('/etc/kubernetes/manifests/kube-scheduler.yaml')],
  ['etcd-alarm', 'NOSPACE', (node) => node.etcdErrors.push('memberID:1 alarm:NOSPACE ')],
  ['dns-no-endpoints', 'CoreDNS', (node) => node.objects.delete(DNS_ENDPOINTS)],
  ['dns-no-route', DNS_POD_IP, (node) => node.unreachable.push(DNS_POD_IP)],
  ['dns-service-unreachable', DNS_SERVICE_IP, (node) => node.unreachable.push(DNS_SERVICE_IP)],
  [
    'runtime-call-failed',
    'Version',
    (node) => (node.criReplies['Version'] = { code: 2, details: 'broken', message: new Uint8Array() }),
  ],
  [
    'certificate-foreign',
    'scheduler.conf',
    async ({ files }) => {
      const path = '/etc/kubernetes/scheduler.conf';
      await files.write(path, new World(await setUpNode()).read(path)!, 0o600);
    },
  ],
  [
    'cni-not-working',
    '10-broken.conf',
    async (node) => {
      await node.files.write('/etc/cni/net.d/10-broken.conf', '{', 0o644);
      const conditions = [
        { type: 'RuntimeReady', status: true },
        { type: 'NetworkReady', status: false, message: 'cni config load failed' },
      ];
      node.criReplies['Status'] = { code: 0, details: '', message: encode('StatusReply', { status: { conditions } }) };
    },
  ],
  [
    'workload-crash-loop',
    'default/shop',
    (node) => {
      const containerStatuses = [{ name: 'web', restartCount: 3, state: { waiting: { reason: 'CrashLoopBackOff' } } }];
      node.pods.push({ metadata: { namespace: 'default', name: 'shop' }, spec: {}, status: { containerStatuses } });
    },
  ],
])('doctor reports %s', async (id, cause, breakNode) => {
  const node = await controlPlane();
  await breakNode(node);
  expect(await node.diagnose()).toContainEqual(expect.objectContaining({ id, cause: expect.stringContaining(cause) }));
  expect(await baseline()).not.toContainEqual(expect.objectContaining({ id }));
});

test('doctor rejects a --kubeconfig that does not exist', async () => {
  await expect((await controlPlane()).diagnose({ kubeconfig: '/root/absent' })).rejects.toMatchObject({
    kind: 'invalid',
    findings: [{ id: 'kubeconfig-unusable' }],
  });
});
