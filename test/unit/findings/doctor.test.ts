import { expect, test } from 'vitest';
import { runDoctor } from '../../../src/diagnosis/doctor/doctor.ts';
import { encode } from '../../../src/cri/messages.ts';
import { ConnectionError } from '../../../src/host/network.ts';
import { JOURNAL_FILE, KUBELET_CLIENT_PEM, KUBELET_CONFIG, LOCK_FILE } from '../../../src/model/paths.ts';
import { once } from '../../../src/model/once.ts';
import { fakeHost } from '../support/fake-host.ts';
import { FakeRuntime } from '../support/fake-runtime.ts';
import { HEALTHY_PROGRAMS } from '../support/preflight-node.ts';
import { fakeSession } from '../support/simulation/session.ts';
import { cleanHost, NOW, World } from '../support/simulation/world.ts';

const NODE = '/api/v1/nodes/node1';
const DNS_ENDPOINTS = '/api/v1/namespaces/kube-system/endpoints/kube-dns';
const [DNS_SERVICE_IP, DNS_POD_IP] = ['10.96.0.10', '10.244.0.2'];

const LEASES = [
  'kube-node-lease/leases/node1',
  'kube-system/leases/kube-controller-manager',
  'kube-system/leases/kube-scheduler',
].map((path) => `/apis/coordination.k8s.io/v1/namespaces/${path}`);
const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();
const lease = (age: number) => ({ spec: { leaseDurationSeconds: 15, renewTime: ago(age) } });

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
  api.objects.set('/api/v1/namespaces/default/services/kubernetes', { spec: { clusterIP: '10.96.0.1' } });
  for (const path of LEASES) api.objects.set(path, lease(0));
  const runtime = new FakeRuntime();
  const node = {
    files,
    objects: api.objects,
    pods: [] as object[],
    events: [] as object[],
    /** Responses that come before all others, by a part of the method and URL. */
    replies: {} as Record<string, [number, object] | ConnectionError>,
    etcdErrors: [] as string[],
    unreachable: [] as string[],
    /** The error that cluster DNS gives for every name. */
    dnsError: '',
    /** What a probe from inside a pod prints. */
    errorsInPod: {} as Record<string, string>,
    nodeRows: [] as object[],
    criReplies: {} as Record<string, object>,
    diagnose,
  };

  async function request(sent) {
    const { port, pathname } = new URL(sent.url);
    const [, reply] =
      Object.entries(node.replies).find(([part]) => `${sent.method ?? 'GET'} ${sent.url}`.includes(part)) ?? [];
    if (reply instanceof ConnectionError) throw reply;
    if (reply) return api.reply(...reply);
    if (sent.method && sent.method !== 'GET' && port !== '2379') {
      expect(sent.url, 'doctor changes nothing').toContain('dryRun=All');
      return api.reply(200, {});
    }
    if (pathname === '/api/v1/nodes') return api.reply(200, { rows: node.nodeRows });
    if (pathname === '/api/v1/events') return api.reply(200, { items: node.events });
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
    if (node.dnsError) throw new ConnectionError('no such host', { stage: 'dns', code: node.dnsError, target });
    if (!node.unreachable.includes(target)) return [];
    throw new ConnectionError('timeout', { stage: 'dns', code: 'ETIMEOUT', target });
  }

  async function diagnose(options = {}) {
    const systemctl = () => ({ stdout: 'LoadState=loaded\nActiveState=active\nMainPID=77' });
    const grpc = async (call) => node.criReplies[call.method.replace(/.*\//, '')] ?? runtime.grpc(call);
    const nsenter = () => ({ stdout: JSON.stringify({ errors: node.errorsInPod }) });
    const programs = { ...HEALTHY_PROGRAMS, systemctl, nsenter, journalctl: () => {} };
    const connect = async (target) => {
      const code = node.unreachable.includes(target.host) ? 'ETIMEDOUT' : 'ECONNREFUSED';
      throw new ConnectionError(code, { stage: 'connect', code, target: target.host ?? target.path });
    };
    const host = { ...fakeHost({ now: NOW, programs, network: { request, grpc, resolveAt, connect } }), files };
    const { session, findings } = fakeSession(host, host.stop);
    await runDoctor(session, { version: '0.0.0', ...options });
    return findings;
  }
  return node;
}

type ControlPlane = Awaited<ReturnType<typeof controlPlane>>;

const withCondition = (condition: object) => (node: ControlPlane) =>
  node.objects.set(NODE, { status: { conditions: [condition] } });

const replying = (part: string, status: number, message: string) => (node: ControlPlane) => {
  node.objects.set(LEASES[2], lease(60));
  node.replies[part] = [status, { message }];
};
const timeout = (target: string, stage: 'connect' | 'tls' = 'connect') =>
  new ConnectionError('timeout', { stage, code: 'ETIMEDOUT', target });
const editJournal =
  (edit) =>
  async ({ files }: ControlPlane) => {
    const journal = JSON.parse((await files.read(JOURNAL_FILE))!);
    edit(journal);
    await files.write(JOURNAL_FILE, JSON.stringify(journal), 0o600);
  };
const withPod =
  (status: object, labels = {}) =>
  (node: ControlPlane) =>
    node.pods.push({
      metadata: { namespace: 'kube-system', name: 'one', uid: 'u', creationTimestamp: ago(99), labels },
      spec: { containers: [{ name: 'one' }] },
      status,
    });
const kubeletArguments =
  (...words: string[]) =>
  ({ files }: ControlPlane) =>
    files.write('/proc/77/cmdline', ['kubelet', ...words].join('\0'), 0o644);

const RUNNING = { phase: 'Running', podIP: '10.244.1.7', startTime: ago(99) };

const baseline = once(async () => (await controlPlane()).diagnose());

test.each<[string, string, (node: ControlPlane) => unknown]>([
  ['kubelet-not-registered', 'no Node node1', (node) => node.objects.delete(NODE)],
  ['node-not-ready', 'PLEG', withCondition({ type: 'Ready', status: 'False', message: 'PLEG is not healthy' })],
  ['node-pressure', 'DiskPressure', withCondition({ type: 'DiskPressure', status: 'True' })],
  ['manifest-missing', 'scheduler', (node) => node.files.remove('/etc/kubernetes/manifests/kube-scheduler.yaml')],
  ['etcd-alarm', 'NOSPACE', (node) => node.etcdErrors.push('memberID:1 alarm:NOSPACE ')],
  ['run-unfinished', 'init', editJournal((journal) => delete journal.run.finishedAt)],
  [
    'run-in-progress',
    '99',
    async ({ files }) => {
      await files.write(LOCK_FILE, '99', 0o600);
      await files.write('/proc/99/cmdline', 'nodeboot\0init', 0o644);
    },
  ],
  ['node-name-changed', 'other', kubeletArguments('--hostname-override=other')],
  [
    'node-name-taken',
    '192.0.2.99',
    (node) => node.objects.set(NODE, { status: { addresses: [{ type: 'InternalIP', address: '192.0.2.99' }] } }),
  ],
  ['kubelet-credential-missing', 'kubelet-client-current.pem', ({ files }) => files.remove(KUBELET_CLIENT_PEM)],
  ['kubelet-config-ignored', 'without --config', kubeletArguments('--v=2')],
  [
    'lease-not-renewed',
    'The scheduler has not renewed its Lease for 60 s',
    (node) => node.objects.set(LEASES[2], lease(60)),
  ],
  [
    'api-forbidden',
    'system:kube-scheduler',
    replying('leases/kube-scheduler', 403, 'User "system:kube-scheduler" cannot get'),
  ],
  ['api-refused', 'scheduler.conf', replying('leases/kube-scheduler', 401, 'Unauthorized')],
  ['admission-denied', 'no.example', replying('PUT ', 400, 'admission webhook "no.example" denied the request: no')],
  [
    'webhook-unreachable',
    'gone.example',
    replying('/pods?dryRun', 500, 'failed calling webhook "gone.example": no endpoints'),
  ],
  ['kubelet-unreachable', 'connection refused', replying('/proxy/configz', 503, 'dial tcp: connection refused')],
  [
    'connection-mtu',
    'large packets',
    (node) => (node.replies['GET https://192.0.2.10:6443'] = timeout('192.0.2.10:6443', 'tls')),
  ],
  ['service-unreachable', 'no pod on this node', (node) => (node.replies['//10.96.0.1'] = timeout('10.96.0.1:443'))],
  [
    'service-unreachable',
    'the Service has no endpoints',
    (node) => {
      node.replies['//10.96.0.1'] = timeout('10.96.0.1:443');
      node.objects.set('/api/v1/namespaces/default/endpoints/kubernetes', {});
    },
  ],
  [
    'cluster-info-unusable',
    'kubeadm-config',
    (node) => node.objects.delete('/api/v1/namespaces/kube-system/configmaps/kubeadm-config'),
  ],
  [
    'api-service-unavailable',
    'v1beta1.metrics.k8s.io',
    (node) =>
      node.objects.set('/apis/apiregistration.k8s.io/v1/apiservices/metrics', {
        metadata: { name: 'v1beta1.metrics.k8s.io' },
        status: { conditions: [{ status: 'False', message: 'no endpoints' }] },
      }),
  ],
  [
    'workload-not-started',
    'Insufficient cpu',
    withPod({
      phase: 'Pending',
      conditions: [{ type: 'PodScheduled', status: 'False', message: '1 Insufficient cpu.' }],
    }),
  ],
  [
    'workload-not-ready',
    'kube-system/one',
    (node) => {
      node.objects.delete(DNS_ENDPOINTS);
      const containerStatuses = [
        { name: 'coredns', restartCount: 0, ready: false, state: { running: { startedAt: ago(99) } } },
      ];
      withPod({ phase: 'Running', containerStatuses }, { 'k8s-app': 'kube-dns' })(node);
    },
  ],
  [
    'workload-not-created',
    'exceeded quota',
    (node) => {
      node.objects.set('/apis/apps/v1/namespaces/default/replicasets/web', {
        spec: { replicas: 2 },
        status: { replicas: 1 },
      });
      const involvedObject = { apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace: 'default', name: 'web', uid: 'r' };
      node.events.push({ reason: 'FailedCreate', message: 'Error creating: exceeded quota', involvedObject });
    },
  ],
  [
    'dns-wrong-address',
    '10.9.9.10',
    async ({ files, unreachable }) => {
      unreachable.push('10.9.9.10');
      await files.write(
        KUBELET_CONFIG,
        (await files.read(KUBELET_CONFIG))!.replace(DNS_SERVICE_IP, '10.9.9.10'),
        0o644,
      );
    },
  ],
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
      node.pods.push({
        metadata: { namespace: 'default', name: 'shop' },
        spec: { containers: [] },
        status: { containerStatuses },
      });
    },
  ],
  ['dns-wrong-answer', 'kubernetes.default.svc.cluster.local', (node) => (node.dnsError = 'ENOTFOUND')],
  [
    'pod-traffic-blocked',
    'although its host can',
    async (node) => {
      withPod(RUNNING)(node);
      await node.files.write('/proc/88/stat', `88 (pause) S 1 ${'0 '.repeat(20)}`, 0o644);
      await node.files.write('/proc/88/cgroup', '0::/kubepods/podu/1', 0o644);
      await node.files.symlink('net:[2]', '/proc/88/ns/net');
      node.errorsInPod['api://10.96.0.1'] = 'i/o timeout';
    },
  ],
  [
    'pod-unreachable',
    '10.244.1.7 on node2',
    (node) => {
      node.nodeRows.push({ cells: ['node2', 'Ready'] });
      withPod(RUNNING)(node);
      node.unreachable.push(RUNNING.podIP);
    },
  ],
  [
    'object-not-deleted',
    'finalizer example.com/hold',
    (node) => {
      const metadata = { namespace: 'default', name: 'old', deletionTimestamp: ago(99) };
      node.pods.push({ metadata: { ...metadata, finalizers: ['example.com/hold'] }, spec: { containers: [] } });
    },
  ],
  [
    'warning-event-repeats',
    'Node node1 keeps getting the warning ImageGCFailed',
    (node) => {
      const involvedObject = { kind: 'Node', name: 'node1' };
      node.events.push({
        reason: 'ImageGCFailed',
        message: 'no room',
        count: 4,
        lastTimestamp: ago(9),
        involvedObject,
      });
    },
  ],
  [
    'bootstrap-not-allowed',
    'kubeadm:node-autoapprove-certificate-rotation',
    (node) => (node.replies['/subjectaccessreviews'] = [201, { status: { allowed: false } }]),
  ],
  [
    'service-account-token-rejected',
    'https://192.0.2.11:6443',
    (node) => {
      const subsets = [{ addresses: [{ ip: '192.0.2.11' }], ports: [{ port: 6443 }] }];
      node.objects.set('/api/v1/namespaces/default/endpoints/kubernetes', { subsets });
      node.objects.set('/api/v1/namespaces/kube-system/configmaps/kube-root-ca.crt', { data: { 'ca.crt': 'ca' } });
      node.replies['/serviceaccounts/default/token'] = [201, { status: { token: 'token' } }];
      node.replies['//192.0.2.11:6443'] = [401, { message: 'Unauthorized' }];
    },
  ],
  [
    'webhook-unreachable',
    'its Service shop/hook does not exist',
    (node) => {
      const clientConfig = { service: { namespace: 'shop', name: 'hook' } };
      node.objects.set('/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/shop', {
        metadata: { name: 'shop' },
        webhooks: [{ name: 'shop.example', clientConfig, rules: [{ resources: ['ingresses'] }] }],
      });
    },
  ],
  [
    'node-no-pod-range',
    'node1 has no podCIDR',
    (node) => {
      const cluster = {
        apiVersion: 'kubeadm.k8s.io/v1beta4',
        kind: 'ClusterConfiguration',
        kubernetesVersion: 'v1.34.3',
      };
      const ClusterConfiguration = JSON.stringify({ ...cluster, networking: { podSubnet: '10.244.0.0/24' } });
      node.objects.set('/api/v1/namespaces/kube-system/configmaps/kubeadm-config', { data: { ClusterConfiguration } });
      node.objects.set(NODE, { ...node.objects.get(NODE), spec: {} });
    },
  ],
  [
    'limit-reached',
    'tracked connections',
    async ({ files }) => {
      for (const name of ['max', 'count'])
        await files.write(`/proc/sys/net/netfilter/nf_conntrack_${name}`, '900', 0o644);
    },
  ],
  [
    'certificate-unusable',
    'apiserver.crt does not match its private key',
    async ({ files }) =>
      files.write('/etc/kubernetes/pki/apiserver.key', (await files.read('/etc/kubernetes/pki/sa.key'))!, 0o600),
  ],
])('doctor reports %s', async (id, cause, breakNode) => {
  const node = await controlPlane();
  await breakNode(node);
  expect(await node.diagnose()).toContainEqual(expect.objectContaining({ id, cause: expect.stringContaining(cause) }));
  expect(await baseline()).not.toContainEqual(expect.objectContaining({ id }));
});

test('no area of a healthy node is left unchecked by an error', async () => {
  expect((await baseline()).filter(({ id }) => id === 'doctor-incomplete')).toEqual([]);
});

test('doctor rejects a --kubeconfig that does not exist', async () => {
  await expect((await controlPlane()).diagnose({ kubeconfig: '/root/absent' })).rejects.toMatchObject({
    kind: 'invalid',
    findings: [{ id: 'kubeconfig-unusable' }],
  });
});
