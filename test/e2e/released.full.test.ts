// What an earlier release left behind is taken on by this checkout. Each test starts from what that release itself made.
import { expect } from 'vitest';
import { stringify } from 'yaml';
import {
  configPath,
  expectPodRuns,
  joinArguments,
  printedJoinArguments,
  writeClusterConfig,
  type ConfigOverrides,
} from '../lab/cluster.ts';
import { release } from '../lab/disks.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { releasedNodeboot } from '../lab/released.ts';
import { killOnceWritten } from './support/kill.ts';
import * as life from './support/lifecycle.ts';

const INIT = ['init', '--config', configPath];
const RECONFIGURE = ['reconfigure', '--config', configPath, '--yes'];
const API_SERVER = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const SCHEDULER = '/etc/kubernetes/manifests/kube-scheduler.yaml';
const KUBELET_CONFIG = '/var/lib/kubelet/config.yaml';
const [PATCHED_FLAG, EDITED_FLAG, KUBELET_FLAG] = ['--event-ttl=2h', '--kube-api-burst=123', '--max-open-files=900000'];

const options = {
  released: true,
  files: {
    '/root/patches/kube-apiserver+json.json': JSON.stringify([
      { op: 'add', path: '/spec/containers/0/command/-', value: PATCHED_FLAG },
    ]),
    '/root/patches/kubeletconfiguration+merge.json': JSON.stringify({ containerLogMaxFiles: 7 }),
  },
};
const ownSettings = {
  patches: { directory: '/root/patches' },
  nodeRegistration: { kubeletExtraArgs: [{ name: 'max-open-files', value: '900000' }] },
};
const config: ConfigOverrides = { init: ownSettings };
const changedConfig: ConfigOverrides = {
  ...config,
  cluster: { apiServer: { extraArgs: [{ name: 'max-requests-inflight', value: '321' }] } },
};

const commandOf = (host: Host, program: string) =>
  eventually(() => host.must(`tr '\\0' ' ' </proc/$(pidof ${program})/cmdline`));

async function initByRelease(cp: Host): Promise<void> {
  await writeClusterConfig(cp, config);
  await cp.must([releasedNodeboot, ...INIT]);
}

async function editScheduler(cp: Host): Promise<void> {
  await cp.must(`sed -i '/- kube-scheduler$/a\\    - ${EDITED_FLAG}' ${SCHEDULER}`);
  await eventually(async () => expect(await commandOf(cp, 'kube-scheduler')).toContain(EDITED_FLAG));
}

async function editKubelet(host: Host): Promise<void> {
  await host.must(`echo 'maxPods: 77' >>${KUBELET_CONFIG}`);
  // `status` fails for an edit that the kubelet has not read.
  await host.must(host.init === 'systemd' ? 'systemctl restart kubelet' : 'rc-service kubelet restart');
  await eventually(() => host.must('nodeboot status'));
}

async function expectKubeletSettings(host: Host): Promise<void> {
  expect(await commandOf(host, 'kubelet')).toContain(KUBELET_FLAG);
  expect(await host.read('/var/lib/kubelet/kubeadm-flags.env')).toContain(KUBELET_FLAG);
  expect(await host.read(KUBELET_CONFIG)).toContain('containerLogMaxFiles: 7');
}

/** What the patches and `kubeletExtraArgs` gave. */
async function expectSettings(cp: Host): Promise<void> {
  expect(await commandOf(cp, 'kube-apiserver')).toContain(PATCHED_FLAG);
  await expectKubeletSettings(cp);
}

async function expectSchedulerEdit(cp: Host): Promise<void> {
  expect.soft(await commandOf(cp, 'kube-scheduler'), 'the edit of the scheduler').toContain(EDITED_FLAG);
}

async function expectKubeletEdit(host: Host): Promise<void> {
  expect.soft(await host.read(KUBELET_CONFIG), `the edit of ${host.name}'s kubelet`).toContain('maxPods: 77');
}

async function expectFinished(host: Host): Promise<void> {
  const { state, unfinishedChange } = await life.outcomeOf(host, ['status']);
  expect({ state, unfinishedChange }).toEqual({ state: 'finished' });
}

/** Runs a command, which has to leave the node's files and processes as they are. */
async function expectNoChange(host: Host, args: string[]): Promise<void> {
  const programs = 'kubelet etcd kube-apiserver kube-controller-manager kube-scheduler kube-proxy';
  const observe = async () => ({ files: await life.nodeFiles(host), processes: await host.must(`pidof ${programs}`) });
  const before = await observe();
  const { changed = false } = await life.outcomeOf(host, args);
  expect.soft({ changed, ...(await observe()) }, `${args[0]} on ${host.name}`).toEqual({ changed: false, ...before });
}

test("the release's control plane and worker are taken on as they are, and keep their edits", async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp', options), lab.host('worker', { ...options, init: 'openrc' })]);
  await initByRelease(cp);
  const [apiServerEndpoint, , token, , hash] = await joinArguments(cp);
  const discovery = { bootstrapToken: { apiServerEndpoint, token, caCertHashes: [hash] } };
  await worker.write(
    configPath,
    stringify({ apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'JoinConfiguration', discovery, ...ownSettings }),
  );
  const join = ['join', '--config', configPath];
  await worker.must([releasedNodeboot, ...join]);
  await Promise.all([editScheduler(cp), editKubelet(cp), editKubelet(worker)]);
  const expectWitnesses = await life.plantWitnesses(cp, 'worker');
  await Promise.all([cp, worker].map((host) => eventually(() => life.processOf(host, 'kube-proxy'))));

  expect(await life.outcomeOf(cp, ['status'])).toMatchObject({ state: 'finished', role: 'control-plane' });
  expect(await life.outcomeOf(worker, ['status'])).toMatchObject({ state: 'finished', role: 'worker' });
  for (const args of [['status'], INIT, RECONFIGURE]) await expectNoChange(cp, args);
  for (const args of [['status'], join, ['reconfigure', '--yes']]) await expectNoChange(worker, args);

  const cluster = { scheduler: { extraArgs: [{ name: 'v', value: '1' }] } };
  await life.reconfigure(cp, { ...config, cluster, kubelet: { podPidsLimit: 4321 } });
  await life.outcomeOf(worker, ['reconfigure', '--yes']);
  expect(await commandOf(cp, 'kube-scheduler')).toContain('--v=1');
  await expectSettings(cp);
  await expectKubeletSettings(worker);
  await expectSchedulerEdit(cp);
  for (const host of [cp, worker]) {
    expect(await host.read(KUBELET_CONFIG)).toContain('podPidsLimit: 4321');
    await expectKubeletEdit(host);
  }
  await expectWitnesses();
});

test('an init that the release began is finished, with the same CA and token', async ({ lab }) => {
  const cp = await lab.host('cp', options);
  await writeClusterConfig(cp, config);
  await killOnceWritten(cp, [releasedNodeboot, ...INIT], API_SERVER, 'kube-apiserver');
  const [ca, journal] = [await cp.read('/etc/kubernetes/pki/ca.crt'), await cp.read('/var/lib/nodeboot/state.json')];
  expect(await life.outcomeOf(cp, ['status'], 1)).toMatchObject({ state: 'unfinished', command: 'init' });

  const { joinCommand } = await life.outcomeOf(cp, INIT);
  const [, , token] = printedJoinArguments(joinCommand);
  expect(journal).toContain(token);
  expect(await cp.read('/etc/kubernetes/pki/ca.crt')).toBe(ca);
  await expectFinished(cp);
  await expectSettings(cp);
  await expectPodRuns(cp);
});

test('a reconfigure that the release began is finished', async ({ lab }) => {
  const cp = await lab.host('cp', options);
  await initByRelease(cp);
  // The release drops the edits of each file that it rewrites. It is killed before it gets to this one.
  await editScheduler(cp);
  const expectWitnesses = await life.plantWitnesses(cp, 'cp');
  await writeClusterConfig(cp, changedConfig);
  await killOnceWritten(cp, [releasedNodeboot, ...RECONFIGURE], API_SERVER, '--max-requests-inflight');
  expect((await life.outcomeOf(cp, ['status'], 1)).unfinishedChange.command).toBe('reconfigure');

  expect((await life.outcomeOf(cp, RECONFIGURE)).stderr).toContain('Resuming the reconfigure');
  expect(await commandOf(cp, 'kube-apiserver')).toContain('--max-requests-inflight=321');
  expect(await cp.read(API_SERVER)).not.toContain('nodeboot/interim');
  expect(await life.storedConfiguration(cp)).toContain('max-requests-inflight');
  await expectFinished(cp);
  await expectSettings(cp);
  await expectSchedulerEdit(cp);
  await expectWitnesses();
  expect(await life.outcomeOf(cp, RECONFIGURE)).toMatchObject({ changed: false });
});

test('an upgrade that the release began is finished', async ({ lab }) => {
  const [from, to] = ['1.33.4', '1.34.3'];
  const apply = ['upgrade', 'apply', `v${to}`, '--yes'];
  const cp = await lab.host('cp', { ...options, kubernetes: from, moreImages: [(await release(to)).images] });
  await initByRelease(cp);
  await Promise.all([editScheduler(cp), editKubelet(cp)]);
  const expectWitnesses = await life.plantWitnesses(cp, 'cp');
  await killOnceWritten(cp, [releasedNodeboot, ...apply], API_SERVER, to);
  expect((await life.outcomeOf(cp, ['status'], 1)).unfinishedChange.command).toBe('upgrade');

  const { stderr, backup } = await life.outcomeOf(cp, apply);
  expect(stderr).toContain('Resuming the upgrade');
  expect(await cp.must(['tar', '-xzOf', backup, `files${API_SERVER}`])).toContain(from);
  expect(JSON.parse(await cp.kubectl('get', '--raw', '/version')).gitVersion).toBe(`v${to}`);
  expect(await cp.read(API_SERVER)).not.toContain('nodeboot/interim');
  expect(await cp.read(SCHEDULER)).toContain(to);
  expect(await life.storedConfiguration(cp)).toContain(to);
  await expectFinished(cp);
  await expectSettings(cp);
  await expectSchedulerEdit(cp);
  await expectKubeletEdit(cp);
  await expectWitnesses();
  expect(await life.outcomeOf(cp, apply)).toMatchObject({ changed: false });
});

test("the release's backup is restored on a fresh host", async ({ lab }) => {
  const path = '/root/cluster.tar.gz';
  const cp = await lab.host('cp', options);
  await initByRelease(cp);
  // Its backups do not hold the kubelet's files, so only a manifest is edited.
  await editScheduler(cp);
  await cp.kubectl('create', 'secret', 'generic', 'witness', '--from-literal=word=kept');
  await cp.must([releasedNodeboot, 'backup', path]);
  const archive = await life.download(cp, path);
  await cp.destroy();

  const fresh = await lab.host('fresh');
  await fresh.write(path, archive);
  await life.outcomeOf(fresh, ['restore', path, '--yes']);
  expect(await fresh.kubectl('get', 'secret', 'witness', '-o', 'jsonpath={.data.word}')).toBe(btoa('kept'));
  await expectFinished(fresh);
  await expectSettings(fresh);
  await expectSchedulerEdit(fresh);
  await expectPodRuns(fresh);

  await life.reconfigure(fresh, config);
  await expectSettings(fresh);
  await expectSchedulerEdit(fresh);
});
