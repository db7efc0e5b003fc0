// A control plane that is in use, in memory, for the real day-two commands to run against. Its kubelet and its pods
// read their files as they start, and go on running from what they read, so a restart that was forgotten shows.
import { createHash } from 'node:crypto';
import { runReconfigure } from '../../../../phases/reconfigure/workflow.ts';
import { runRenew } from '../../../../phases/renew/workflow.ts';
import { runRestore } from '../../../../phases/restore/workflow.ts';
import { runRotateKey } from '../../../../phases/secrets/workflow.ts';
import { runUpgrade } from '../../../../phases/upgrade/workflow.ts';
import { loadInit } from '../../../../src/config/load-init.ts';
import { loadUpgrade } from '../../../../src/config/load-upgrade.ts';
import { decode, encode } from '../../../../src/cri/messages.ts';
import { Files } from '../../../../src/host/files.ts';
import type { Host } from '../../../../src/host/host.ts';
import { ConnectionError } from '../../../../src/host/network.ts';
import { createPreviewHost } from '../../../../src/host/preview-host.ts';
import type { Entry } from '../../../../src/host/preview/overlay-disk.ts';
import { settingsToBackUp } from '../../../../src/lifecycle/backup/settings.ts';
import { writeBackup } from '../../../../src/lifecycle/backup/write.ts';
import { exportEdits } from '../../../../src/lifecycle/export/export.ts';
import { maintain } from '../../../../src/lifecycle/maintain/maintain.ts';
import { openNode, requireControlPlane } from '../../../../src/lifecycle/open-node.ts';
import { recordToBackUp } from '../../../../src/lifecycle/plan/earlier-settings.ts';
import { loadReconfigure } from '../../../../src/lifecycle/reconfigure/input.ts';
import { planFromCluster } from '../../../../src/lifecycle/upgrade/cluster-plan.ts';
import { planUpgrade } from '../../../../src/lifecycle/upgrade/prepare.ts';
import { Failure } from '../../../../src/model/failure.ts';
import { manifestPath, STATIC_PODS } from '../../../../src/model/paths.ts';
import { tryFromYaml } from '../../../../src/model/yaml.ts';
import { asFailure } from '../../../../src/pipeline/errors.ts';
import { fakeApi } from '../fake-api.ts';
import { fakeHost, type FakeHostOptions } from '../fake-host.ts';
import { FakeRuntime } from '../fake-runtime.ts';
import { HEALTHY_PROGRAMS } from '../preflight-node.ts';
import { CrashDisk } from './crash-disk.ts';
import { fakeSession } from './session.ts';
import { cleanHost, NOW, textOf, World } from './world.ts';

export const [OLD, NEW] = ['v1.33.4', 'v1.34.3'];
export const CONFIG_FILE = '/root/cluster.yaml';
/** A component that is given this flag exits as it starts. */
export const BAD_FLAG = '--no-such-flag';

export const KEY_FILE = '/etc/kubernetes/pki/nodeboot-encryption.yaml';

const KUBELET_READS = [
  '/var/lib/kubelet/config.yaml',
  '/var/lib/kubelet/kubeadm-flags.env',
  '/etc/kubernetes/kubelet.conf',
  '/var/lib/kubelet/pki/kubelet-client-current.pem',
  '/etc/nodeboot/kubelet.env',
];
const SERVING_CERTIFICATE = '/var/lib/kubelet/pki/kubelet.crt';
const PORTS = { 2379: 'etcd', 2381: 'etcd', 6443: 'kube-apiserver', 10257: STATIC_PODS[2], 10259: STATIC_PODS[3] };
const SYSTEM = 'namespaces/kube-system';

interface Process {
  id: string;
  createdMs: number;
  /** The content of each file that it read as it started. */
  read: Record<string, string | undefined>;
}

export interface NodeState {
  entries: Map<string, Entry>;
  objects: Map<string, object>;
  /** The kubelet and the static pods that run, or have exited. */
  processes: Map<string, Process>;
  /** What etcd holds beside the API's objects. */
  stored: Record<string, string>;
  installedKubelet: string;
  now: number;
}

export function configOf(cluster = '', more = '', version = OLD) {
  const header = 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration';
  const base = `kubernetesVersion: ${version}\nencryptionAlgorithm: ECDSA-P256\nnetworking: {podSubnet: 10.244.0.0/16}`;
  return `${header}\n${base}\n${cluster}\n${more && `---\n${more}`}`;
}

/** As `init` leaves it, an hour ago. */
export async function madeNode(
  config = configOf(),
  { files = {}, flags = {}, environment = {} } = {},
): Promise<NodeState> {
  const world = new World({ ...cleanHost({ [CONFIG_FILE]: config, ...files }), environment });
  const { failure } = await world.run('init', { 'ignore-preflight-errors': ['KubeletVersion'], ...flags });
  if (failure) throw failure;
  const { entries, objects } = world.state();
  const node = new RunningNode({ entries, objects, processes: new Map(), stored: {}, installedKubelet: OLD, now: NOW });
  node.startKubelet();
  return { ...node.state(), now: NOW + 3600_000 };
}

const parsed = new Map<string, ReturnType<typeof JSON.parse>>();
function documentOf(text: string | undefined) {
  if (text !== undefined && !parsed.has(text)) parsed.set(text, tryFromYaml(text));
  return text === undefined ? undefined : parsed.get(text);
}
const hashOf = (value: unknown) => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 12);

export class RunningNode {
  readonly disk: CrashDisk;
  readonly api = fakeApi(() => this.now);
  readonly processes: Map<string, Process>;
  /** Each component that has started since this object was made, in order. */
  readonly started: string[] = [];
  stored: Record<string, string>;
  installedKubelet: string;
  etcdVersion = '3.5.32';
  environment: Record<string, string> = {};
  /** Whether the runtime has the CRI call RuntimeConfig. */
  announcesDriver = false;
  /** Those of kube-system on other nodes. */
  otherPods: object[] = [];
  /** Images whose pods never become ready. */
  isBroken = (_image: string) => false;
  programs: FakeHostOptions['programs'] = {};
  beforeEffect = (_what: string) => {};
  /** A read for which this is true fails. */
  failsRead = (_what: string) => false;
  #now: number;
  #clock?: Host['clock'];

  constructor(origin: NodeState) {
    this.disk = new CrashDisk(origin.entries);
    this.disk.beforeChange = (what) => this.beforeEffect(what);
    const read = this.disk.read.bind(this.disk);
    this.disk.read = async (path) => {
      if (this.failsRead(`read ${path}`)) throw Object.assign(new Error('EIO'), { code: 'EIO', path });
      return read(path);
    };
    for (const [path, object] of origin.objects) this.api.objects.set(path, object);
    this.processes = new Map(origin.processes);
    ({ stored: this.stored, installedKubelet: this.installedKubelet, now: this.#now } = origin);
    this.#catchUp();
    this.started.length = 0;
  }

  get now() {
    return this.#clock?.now() ?? this.#now;
  }

  get files() {
    return new Files(this.disk);
  }

  /** As `kill -9` leaves it, or with `reachedDisk` as a power cut and a boot do. */
  state(reachedDisk?: () => boolean): NodeState {
    const { stored, installedKubelet, now } = this;
    const entries = reachedDisk ? this.disk.afterPowerCut(reachedDisk) : new Map(this.disk.entries);
    const state = { entries, objects: new Map(this.api.objects), stored, installedKubelet, now: now + 1000 };
    if (!reachedDisk) return { ...state, processes: new Map(this.processes) };
    const booted = new RunningNode({ ...state, processes: new Map() });
    booted.startKubelet();
    return booted.state();
  }

  read(path: string) {
    return textOf(this.disk.entries, path);
  }

  document(path: string) {
    return structuredClone(documentOf(this.read(path)));
  }

  object(path: string) {
    return this.api.objects.get(path);
  }

  /** As an operator's editor would. The kubelet takes up a manifest at once, and is restarted for its own files. */
  async edit(path: string, change: (text: string) => string) {
    await this.files.write(path, change(this.read(path) ?? ''), (await this.files.stat(path))?.mode ?? 0o600);
    if (KUBELET_READS.includes(path)) this.startKubelet();
    this.#catchUp();
    this.started.length = 0;
  }

  startKubelet() {
    const { entries } = this.disk;
    if (!entries.has(SERVING_CERTIFICATE) || entries.get(SERVING_CERTIFICATE)?.type === 'removed') {
      entries.set(SERVING_CERTIFICATE, entries.get('/etc/kubernetes/pki/apiserver.crt')!);
    }
    this.#start('kubelet', KUBELET_READS, { version: this.installedKubelet });
    this.#catchUp();
  }

  /** The components that run from something else than is on the disk, or not at all. */
  stale() {
    this.#catchUp();
    return ['kubelet', ...STATIC_PODS].filter((name) => {
      const read = Object.entries(this.processes.get(name)?.read ?? {}).filter(([path]) => path.startsWith('/'));
      const isCurrent = ([path, text]) =>
        path.endsWith('.yaml')
          ? hashOf(documentOf(text)) === hashOf(documentOf(this.read(path)))
          : text === this.read(path);
      return !this.#runs(name) || !read.every(isCurrent);
    });
  }

  /** `words` are a command's, and `flags` its flags. A failure is returned, and not thrown. */
  async run(words: string, { dryRun = false, phase, ...flags }: Record<string, unknown> = {}) {
    const real = this.#host();
    const preview = dryRun ? createPreviewHost(real, this.disk) : undefined;
    const host = preview ?? real;
    const { session, said, findings } = fakeSession(host, real.stop);
    const asked: string[] = [];
    session.confirm = async (question) => void asked.push(question);
    const [command, argument = '', version] = words.split(' ');
    const options = { discardEdits: flags['discard-edits'] === true };
    const commands = {
      reconfigure: async () =>
        runReconfigure(session, await loadReconfigure(host, flags as {}), {
          ...options,
          updateProxy: flags['update-proxy'] === true,
        }),
      upgrade: async () =>
        runUpgrade(session, argument as 'node', await loadUpgrade(host, argument as 'node', flags as {}, version), {
          ...options,
          phase: phase as string,
        }),
      plan: async () => planUpgrade(session, await loadUpgrade(host, 'plan', flags as {}, argument)),
      'plan-from-cluster': async () =>
        planFromCluster(
          session,
          (await loadUpgrade(host, 'plan', flags as {}, argument)).upgrade,
          '/etc/kubernetes/admin.conf',
        ),
      renew: () =>
        runRenew(session, {
          name: argument || 'all',
          ...flags,
          settingsWithoutNode: () => Promise.reject(new Error('no node')),
        }),
      rotate: () => runRotateKey(session, { resume: flags['resume'] === true, wait: false }),
      maintain: () => maintain(session, flags),
      export: () => exportEdits(session, argument),
      backup: async () => {
        const node = await openNode(session);
        const request = await settingsToBackUp(host, node, requireControlPlane(node, 'backup'));
        return writeBackup(session, argument, {
          installed: node.installed,
          generated: recordToBackUp(node),
          ...request,
        });
      },
      restore: async () =>
        runRestore(session, argument, await loadInit(host, flags as {}), { ...options, recoveryHost: this.#host() }),
    };
    const result = await commands[command!]().catch((error) => {
      const failure = asFailure(error);
      if (failure.findings[0]?.id === 'internal-error') throw error;
      return failure;
    });
    [this.#now, this.#clock] = [real.clock.now() + 1000, undefined];
    const failure = result instanceof Failure ? result : undefined;
    const changed = session.phases.filter(({ status }) => status === 'changed').map(({ name }) => name);
    const all = [...findings, ...(failure?.findings ?? [])];
    return {
      result,
      failure,
      changed,
      asked,
      said: said.join('\n'),
      findings: all,
      ids: all.map(({ id }) => id),
      preview: await preview?.preview(),
    };
  }

  #start(name: string, paths: string[], more = {}) {
    const read = { ...Object.fromEntries(paths.map((path) => [path, this.read(path)])), ...more };
    const id = hashOf([name, this.now, this.processes.get(name)?.id, this.started.length]);
    this.processes.set(name, { id, createdMs: this.now, read });
    this.started.push(name);
  }

  #podOf(name: string) {
    return documentOf(this.processes.get(name)?.read[manifestPath(name as 'etcd')]);
  }

  #runs(name: string) {
    if (name === 'kubelet') return this.processes.has(name);
    const words: string[] | undefined = this.#podOf(name)?.spec.containers[0].command;
    return words !== undefined && !words.some((word) => word.startsWith(BAD_FLAG));
  }

  /** What the kubelet and the controllers would have done by now. */
  #catchUp() {
    const kubelet = this.processes.get('kubelet');
    if (!kubelet) return;
    for (const name of STATIC_PODS) {
      const wanted = documentOf(this.read(manifestPath(name)));
      if (!wanted?.spec) this.processes.delete(name);
      else if (wanted !== this.#podOf(name) && hashOf(wanted) !== hashOf(this.#podOf(name) ?? null)) {
        const kubeconfig = { [STATIC_PODS[2]]: 'controller-manager', [STATIC_PODS[3]]: 'scheduler' }[name];
        const keys = this.read(manifestPath(name))?.includes(KEY_FILE) ? [KEY_FILE] : [];
        this.#start(name, [manifestPath(name), ...keys, ...(kubeconfig ? [`/etc/kubernetes/${kubeconfig}.conf`] : [])]);
      }
    }
    const { objects } = this.api;
    const node = objects.get('/api/v1/nodes/node1');
    const kubeletVersion = kubelet.read['version'];
    if (node?.status.nodeInfo?.kubeletVersion !== kubeletVersion) {
      objects.set('/api/v1/nodes/node1', { ...node, status: { ...node?.status, nodeInfo: { kubeletVersion } } });
    }
  }

  /** Objects that Kubernetes keeps up by itself, and that are therefore no part of the state. */
  #derived(pathname: string) {
    if (pathname.endsWith('/kube-node-lease/leases/node1')) {
      return { spec: { renewTime: new Date(this.processes.has('kubelet') ? this.now : 0).toISOString() } };
    }
    if (pathname.endsWith('/leases/kube-scheduler'))
      return { spec: { holderIdentity: 'node1_1', renewTime: new Date(this.now).toISOString() } };
    if (pathname !== `/api/v1/${SYSTEM}/pods`) return undefined;
    const mirrors = STATIC_PODS.flatMap((name) => this.#podOf(name) ?? []).map((pod) => ({
      ...pod,
      spec: { ...pod.spec, nodeName: 'node1' },
    }));
    const addons = ['deployments/coredns', 'daemonsets/kube-proxy'].flatMap((path) => {
      const template = this.api.objects.get(`/apis/apps/v1/${SYSTEM}/${path}`)?.spec.template;
      if (!template) return [];
      const [hash, { image }] = [hashOf(template), template.spec.containers[0]];
      const isReady = !this.isBroken(image);
      const state = isReady ? {} : { waiting: { reason: 'CrashLoopBackOff' } };
      return {
        metadata: {
          name: hash,
          labels: { ...template.metadata.labels, 'pod-template-hash': hash },
          creationTimestamp: new Date(this.now).toISOString(),
        },
        spec: { ...template.spec, nodeName: 'node1' },
        status: {
          phase: 'Running',
          conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }],
          containerStatuses: [{ image, containerID: hash, state }],
        },
      };
    });
    return { items: [...mirrors, ...addons, ...this.otherPods] };
  }

  #etcd(pathname: string) {
    const member = {
      ID: '1',
      name: 'node1',
      peerURLs: ['https://192.0.2.10:2380'],
      clientURLs: ['https://192.0.2.10:2379'],
    };
    const kvs = Object.entries(this.stored).map(([key, value]) => ({ key: btoa(key), value: btoa(value) }));
    return pathname === '/v3/kv/range'
      ? { kvs }
      : { members: [member], header: { member_id: '1' }, leader: '1', health: 'true', version: this.etcdVersion };
  }

  /** An image with a custom tag or a digest holds the old version. */
  #apiServerVersion() {
    return /:(v\d.*)/.exec(this.#podOf('kube-apiserver').spec.containers[0].image)?.[1] ?? OLD;
  }

  async #answer(request) {
    const { host: target, port, pathname, searchParams } = new URL(request.url);
    this.#catchUp();
    const name = PORTS[port] ?? 'kubelet';
    const isUp = this.#runs(name) && (name !== 'kube-apiserver' || this.#runs('etcd'));
    if (!isUp || (!request.effect && this.failsRead(`${target}${pathname}`))) {
      throw new ConnectionError(`connect ECONNREFUSED ${target}`, { stage: 'connect', code: 'ECONNREFUSED', target });
    }
    if (request.effect) this.beforeEffect(request.effect.summary);
    if (port === '2379') return this.api.reply(200, this.#etcd(pathname));
    if (port === '10256') return this.api.reply(200, { lastUpdated: '2030' });
    if (port === '6443' && pathname === '/version')
      return this.api.reply(200, { gitVersion: this.#apiServerVersion() });
    if (port !== '6443' || !pathname.startsWith('/api'))
      return { ...this.api.reply(200, {}), body: '[+]serviceaccount-controller ok\n' };
    const derived = request.effect ? undefined : this.#derived(pathname);
    const answer = derived ? this.api.reply(200, derived) : await this.api.request(request);
    if (request.effect && answer.status === 200 && pathname.includes('/secrets')) this.#storeSecret(answer.body);
    const labels = searchParams
      .get('labelSelector')
      ?.split(',')
      .map((one) => one.split('='));
    if (!labels) return answer;
    const matches = ({ metadata }) =>
      labels.every(([key, value]) => metadata.labels?.[key!] === (value ?? metadata.labels?.[key!] ?? null));
    return this.api.reply(200, { items: JSON.parse(answer.body).items.filter(matches) });
  }

  /** Under the key that the running API server writes with. */
  #storeSecret(body: string) {
    const { namespace, name } = JSON.parse(body).metadata ?? {};
    const [first] = documentOf(this.processes.get('kube-apiserver')?.read[KEY_FILE])?.resources[0].providers ?? [];
    const value = first?.secretbox ? `k8s:enc:secretbox:v1:${first.secretbox.keys[0].name}:` : 'k8s\0';
    if (name) this.stored = { ...this.stored, [`/registry/secrets/${namespace}/${name}`]: value };
  }

  /** The commands that `maintain` runs, in place of their processes. */
  async #runChild(real: Host, [command, ...rest]: string[]) {
    const withinMs = parseInt(rest.find((word) => word.includes('within='))?.split('=')[1] ?? '') * 1000;
    const words = { backup: `backup ${rest[0]}`, certs: 'renew all', secrets: 'rotate' }[command!]!;
    [this.#now, this.#clock] = [real.clock.now(), undefined];
    const { result, failure } = await this.run(words, command === 'certs' ? { withinMs } : { resume: true });
    const findings = failure?.findings.map((finding) => ({ ...finding, remedies: [] })) ?? [];
    const fields = Array.isArray(result) ? { renewed: result } : result;
    await real.clock.sleep(this.now - real.clock.now());
    this.#clock = real.clock;
    return { status: failure ? 1 : 0, stdout: JSON.stringify({ ...fields, findings }), stderr: '' };
  }

  #containers() {
    return STATIC_PODS.flatMap((name) => {
      const [process, pod] = [this.processes.get(name), this.#podOf(name)];
      if (!process) return [];
      const uid = hashOf(pod);
      const labels = {
        'io.kubernetes.pod.namespace': 'kube-system',
        'io.kubernetes.container.name': name,
        'io.kubernetes.pod.uid': uid,
      };
      const createdAt = process.createdMs * 1e6;
      const sandbox = {
        id: uid,
        state: 0,
        createdAt,
        metadata: { name, uid },
        labels: { ...labels, component: name },
        annotations: { 'kubernetes.io/config.source': 'file' },
      };
      return {
        id: process.id,
        sandboxId: uid,
        metadata: { name },
        state: this.#runs(name) ? 1 : 2,
        createdAt,
        labels,
        sandbox,
      };
    });
  }

  async #cri(runtime: FakeRuntime, call) {
    const method = call.method.replace(/.*\//, '');
    if (!call.effect && this.failsRead(method)) {
      throw new ConnectionError('connect ENOENT', { stage: 'connect', code: 'ENOENT', target: call.socket });
    }
    this.#catchUp();
    if (call.effect) this.beforeEffect(method);
    const reply = (type, value) => ({ code: 0, details: '', message: encode(type, value) });
    const matching = (items, type) => {
      const { labels } = decode<{ filter: { labels: object } }>(type, call.message).filter;
      return items.filter((item) => Object.entries(labels).every(([key, value]) => item.labels[key] === value));
    };
    const containers = this.#containers();
    if (method === 'ListContainers') return reply('Containers', { items: matching(containers, method) });
    if (method === 'ListPodSandbox') {
      return reply('Sandboxes', {
        items: matching([...containers.map(({ sandbox }) => sandbox), ...runtime.sandboxes], 'ListSandboxes'),
      });
    }
    if (method === 'CreateContainer') {
      const { command } = decode<{ config: { command: string[] } }>(method, call.message).config;
      this.disk.appear(`${command.find((word) => word.startsWith('--data-dir='))!.slice(11)}/member/wal`);
      return reply('Id', { id: 'job' });
    }
    if (method !== 'StopContainer' && method !== 'ContainerStatus') return runtime.grpc(call);
    const { id } = decode<{ id: string }>('Id', call.message);
    const container = containers.find((one) => one.id === id);
    if (method === 'StopContainer') {
      this.processes.delete(container?.metadata.name ?? '');
      return reply('Empty', {});
    }
    const status = {
      metadata: { name: 'job' },
      state: 2,
      ...container,
      exitCode: container ? 1 : 0,
      logPath: container ? '/var/log/bad.log' : '',
    };
    return reply('ContainerStatusReply', { status });
  }

  #systemctl([verb, ...units]: string[]) {
    if (units.some((unit) => unit.startsWith('nodeboot-maintain')))
      return { stdout: 'LoadState=loaded\nActiveState=active\nUnitFileState=enabled' };
    if (verb === 'show') {
      const active = this.processes.has('kubelet')
        ? 'ActiveState=active\nMainPID=77'
        : 'ActiveState=inactive\nMainPID=0';
      return { stdout: `LoadState=loaded\nNeedDaemonReload=no\n${active}` };
    }
    this.beforeEffect(`systemctl ${verb}`);
    if (verb === 'stop') this.processes.delete('kubelet');
    if (verb === 'start' || verb === 'restart') this.startKubelet();
    return {};
  }

  #host() {
    const runtime = Object.assign(new FakeRuntime(), { systemdCgroup: true, announcesDriver: this.announcesDriver });
    const served = { 2379: 'etcd/server', 2380: 'etcd/peer', 6443: 'apiserver' };
    const snapshot = [Buffer.from('data'), createHash('sha256').update('data').digest()];
    const base = fakeHost({
      now: this.now,
      machine: { environment: this.environment },
      programs: {
        ...HEALTHY_PROGRAMS,
        kubelet: () => ({ stdout: `Kubernetes ${this.installedKubelet}\n` }),
        systemctl: (args) => this.#systemctl(args),
        journalctl: () => {},
        ...this.programs,
      },
      network: {
        grpc: (call) => this.#cri(runtime, call),
        request: (request) => this.#answer(request),
        async *stream() {
          for (const blob of snapshot)
            yield Buffer.from(`${JSON.stringify({ result: { blob: blob.toString('base64') } })}\n`);
        },
        servedCertificate: async (_host, port) =>
          this.read(port in served ? `/etc/kubernetes/pki/${served[port]}.crt` : SERVING_CERTIFICATE)!,
        listenError: async () => undefined,
      },
    });
    this.#clock ??= base.clock;
    this.disk.appear('/var/log');
    const log = `2030-01-01T00:00:00Z stderr F Error: unknown flag: ${BAD_FLAG}\n`;
    this.disk.entries.set('/var/log/bad.log', { type: 'file', mode: 0o600, content: Buffer.from(log) });
    const change: Host['processes']['change'] = (argv, options) =>
      argv[0] === 'nodeboot' ? this.#runChild(base, argv.slice(1)) : base.processes.change(argv, options);
    return { ...base, files: this.files, processes: { ...base.processes, change } } satisfies Host;
  }
}
