import { expect, test } from 'vitest';
import { recheckHost } from '../../../src/diagnosis/doctor/host.ts';
import { fakeContext } from '../support/fake-host.ts';
import { preflight, preflightNode, summarise, SWAP, WORKER } from '../support/preflight-node.ts';

const broken = { machine: { cpus: 1 }, files: { ...SWAP, '/etc/machine-id': undefined } };

test('all errors come together, and nothing is changed or pulled', async () => {
  const { host, runtime, run } = preflightNode({ ...broken, runtime: { lacks: () => true } });
  expect((await run()).summary).toEqual([
    'warning machine-id-missing MachineID',
    'error host-too-small NumCPU',
    'error swap-enabled Swap',
  ]);
  expect([...host.effects, ...runtime.effects]).toEqual([]);
});

test.each([
  [['numcpu'], 'refused'],
  [['NUMCPU', ' Swap'], 'unchanged'],
  [['All'], 'unchanged'],
])('ignoring %j: %s', async (ignorePreflightErrors, status) => {
  const result = await preflight({ ...broken, node: { ignorePreflightErrors } });
  expect(result.status).toBe(status);
  expect(result.summary).toContain('warning host-too-small NumCPU');
});

test('a preview goes on for any user, on a machine with no Kubernetes', async () => {
  const { status, summary } = await preflight({
    isPreview: true,
    machine: { uid: 1000 },
    programs: { kubelet: undefined, containerd: undefined },
    files: { '/proc/50/stat': undefined },
    runtime: { state: 'down' },
    init: { state: async () => ({ status: 'absent', enabled: false }) },
  });
  expect(status).toBe('unchanged');
  expect(summary).toEqual([
    'error not-root IsPrivilegedUser',
    'error program-missing KubeletVersion',
    'error runtime-missing CRI',
  ]);
});

test('in a preview, an error that is ignored or that --fix would mend is no refusal', async () => {
  const { summary } = await preflight({
    ...broken,
    isPreview: true,
    subject: { fix: true },
    node: { ignorePreflightErrors: ['NumCPU'] },
  });
  expect(summary).toContain('warning host-too-small NumCPU');
  expect(summary.filter((line) => line.startsWith('error'))).toEqual([]);
});

test("join's two stages share the checks between them", async () => {
  const before = await preflight({ ...broken, subject: { ...WORKER, stage: 'host', cluster: undefined } });
  const after = await preflight({ ...broken, subject: { ...WORKER, stage: 'cluster' } });
  expect([before.summary, after.summary]).toEqual([
    ['warning machine-id-missing MachineID'],
    ['error swap-enabled Swap'],
  ]);
});

test('a file that cannot be read is unknown, not wrong', async () => {
  const { host, run } = preflightNode();
  host.disk.read = () => Promise.reject(Object.assign(new Error('denied'), { code: 'EACCES' }));
  expect((await run()).findings).toEqual([]);
});

test('a pull is a change, and the next run has none', async () => {
  const { runtime, run } = preflightNode({ runtime: { lacks: () => true } });
  expect([(await run()).status, (await run()).status]).toEqual(['changed', 'unchanged']);
  expect(runtime.pulled).toHaveLength(7);
});

test('a node that is made is held only to the checks that still apply', async () => {
  const { host, runtime, subject } = preflightNode({
    machine: { cpus: 1 },
    files: { ...SWAP, '/var/lib/etcd/member/': '', '/var/lib/kubelet/config.yaml': 'cgroupDriver: systemd' },
  });
  const settings = { ...subject.cluster, node: subject.node, localAPIEndpoint: subject.localAPIEndpoint };
  const findings = await recheckHost(fakeContext(host), subject.init, settings);
  expect(findings.map(summarise)).toEqual([
    'error cgroup-driver-needs-systemd CgroupDriver',
    'error swap-enabled Swap',
  ]);
  expect([...host.effects, ...runtime.effects]).toEqual([]);
});
