// One host and its cluster, in memory, for the real phases to run against. The parts that nodeboot only starts are
// reduced to what it can see of them: each answers once the files that it needs are on the disk.
import { generateKeyPairSync, type KeyObject } from 'node:crypto';
import { runInit } from '../../../../phases/init/workflow.ts';
import { runJoin } from '../../../../phases/join/workflow.ts';
import { runReset } from '../../../../phases/reset/workflow.ts';
import { loadInit } from '../../../../src/config/load-init.ts';
import { loadJoin } from '../../../../src/config/load-join.ts';
import { loadReset } from '../../../../src/config/load-reset.ts';
import { Files } from '../../../../src/host/files.ts';
import type { Host } from '../../../../src/host/host.ts';
import { ConnectionError, type HttpRequest } from '../../../../src/host/network.ts';
import { createPreviewHost } from '../../../../src/host/preview-host.ts';
import type { Entry } from '../../../../src/host/preview/overlay-disk.ts';
import { Failure } from '../../../../src/model/failure.ts';
import { readCertificate } from '../../../../src/pki/certificate.ts';
import { kubeletIdentity } from '../../../../src/pki/inventory.ts';
import { issueCertificate } from '../../../../src/pki/issue.ts';
import { readPrivateKey } from '../../../../src/pki/keys.ts';
import { fakeApi } from '../fake-api.ts';
import { fakeHost } from '../fake-host.ts';
import { FakeRuntime, processFiles } from '../fake-runtime.ts';
import { HEALTHY_FILES, HEALTHY_PROGRAMS } from '../preflight-node.ts';
import { CrashDisk } from './crash-disk.ts';
import { fakeSession } from './session.ts';

export const NOW = Date.parse('2030-01-01T00:00:00Z');
export const CONFIG = `apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
encryptionAlgorithm: ECDSA-P256
networking: {podSubnet: 10.244.0.0/16}
`;
const UNIT = '/etc/systemd/system/kubelet.service';
const BOOT_LINK = '/etc/systemd/system/multi-user.target.wants/kubelet.service';
const KUBELET_PID = 77;

export interface State {
  entries: Map<string, Entry>;
  objects: Map<string, object>;
  kubeletRuns: boolean;
  name: string;
  /** That of the shell in which commands run. */
  environment?: Record<string, string>;
  /** The files of the control plane, if that is another host. */
  controlPlane?: Map<string, Entry>;
}

export function cleanHost(files: Record<string, string> = {}): State {
  const seed = {
    ...HEALTHY_FILES,
    ...processFiles(KUBELET_PID, 'kubelet', { argv: ['kubelet', '--config=/var/lib/kubelet/config.yaml'] }),
    [BOOT_LINK.replace('kubelet', 'containerd')]: '',
    '/root/cluster.yaml': CONFIG,
    ...files,
  };
  return { entries: fakeHost({ files: seed }).disk.entries, objects: new Map(), kubeletRuns: false, name: 'node1' };
}

export function textOf(entries: Map<string, Entry>, path: string): string | undefined {
  const entry = entries.get(path);
  if (entry?.type === 'symlink') return textOf(entries, entry.target);
  return entry?.type === 'file' ? entry.content.toString() : undefined;
}

export class World {
  readonly disk: CrashDisk;
  readonly api = fakeApi(() => NOW);
  beforeEffect = (_what: string) => {};
  kubeletRuns: boolean;
  starts = 0;
  #lastKey?: KeyObject;

  constructor(readonly origin: State) {
    this.disk = new CrashDisk(origin.entries);
    this.disk.beforeChange = (what) => this.beforeEffect(what);
    for (const [path, object] of origin.objects) this.api.objects.set(path, object);
    this.kubeletRuns = origin.kubeletRuns;
  }

  get files() {
    return new Files(this.disk);
  }

  /** As `kill -9` leaves it, or with `reachedDisk` as a power cut and a boot do. */
  state(reachedDisk?: () => boolean): State {
    const entries = reachedDisk ? this.disk.afterPowerCut(reachedDisk) : new Map(this.disk.entries);
    const kubeletRuns = reachedDisk ? textOf(entries, BOOT_LINK) !== undefined : this.kubeletRuns;
    return { ...this.origin, entries, objects: new Map(this.api.objects), kubeletRuns };
  }

  read(path: string) {
    return textOf(this.disk.entries, path);
  }

  /** `flags` are the command line's. A `Failure` is returned, and not thrown. */
  async run(
    command: 'init' | 'join' | 'reset',
    { dryRun = false, endpoint = '', ...flags }: Record<string, unknown> = {},
  ) {
    const real = this.#host();
    const preview = dryRun ? createPreviewHost(real, this.disk) : undefined;
    const host = preview ?? real;
    const { session, said, findings } = fakeSession(host, real.stop);
    const take = async () => (this.#lastKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey);
    const options = { ...flags, keys: { take, prepare: () => {} }, cleanupNetwork: false };
    const commands = {
      init: async () => runInit(session, await loadInit(host, { config: '/root/cluster.yaml', ...flags }), options),
      join: async () =>
        runJoin(
          session,
          await loadJoin(host, flags as {}, endpoint as string, { discoveryOptional: !endpoint }),
          options,
        ),
      reset: async () => runReset(session, (await loadReset(host, flags as {})).reset, options),
    };
    const ending = await commands[command]().catch((error) =>
      error instanceof Failure ? error : Promise.reject(error),
    );
    const failure = ending instanceof Failure ? ending : undefined;
    const changed = session.phases.filter(({ status }) => status === 'changed').map(({ name }) => name);
    const ids = [...findings, ...(failure?.findings ?? [])].map(({ id }) => id);
    return { result: ending, failure, changed, said, ids, preview: await preview?.preview() };
  }

  #host() {
    const runtime = Object.assign(new FakeRuntime(), { systemdCgroup: true });
    const base = fakeHost({
      now: NOW,
      machine: { hostname: this.origin.name, environment: this.origin.environment ?? {} },
      programs: { ...HEALTHY_PROGRAMS, systemctl: (args) => this.#systemctl(args), journalctl: () => {} },
      network: { grpc: runtime.grpc, request: (request) => this.#answer(request), listenError: async () => undefined },
    });
    return { ...base, files: this.files } satisfies Host;
  }

  #systemctl([verb]: string[]) {
    if (verb === 'show') {
      const active = this.kubeletRuns
        ? `ActiveState=active\nMainPID=${KUBELET_PID}`
        : 'ActiveState=inactive\nMainPID=0';
      return { stdout: `LoadState=${this.read(UNIT) ? 'loaded' : 'not-found'}\nNeedDaemonReload=no\n${active}` };
    }
    this.beforeEffect(`systemctl ${verb}`);
    if (verb === 'stop') this.kubeletRuns = false;
    if (verb === 'start' || verb === 'restart') [this.kubeletRuns, this.starts] = [true, this.starts + 1];
    return {};
  }

  #hasKubelet() {
    const needs = ['config.yaml', 'kubeadm-flags.env', 'pki/kubelet-client-current.pem'].map(
      (name) => `/var/lib/kubelet/${name}`,
    );
    return this.kubeletRuns && [...needs, '/etc/kubernetes/kubelet.conf'].every((path) => this.read(path));
  }

  #runs(pod: string) {
    return this.#hasKubelet() && this.read(`/etc/kubernetes/manifests/${pod}.yaml`) !== undefined;
  }

  /** What etcd, the kubelet and the controllers would have done by now. */
  #catchUp() {
    const { name } = this.origin;
    const put = (path: string, object: object) => this.api.objects.has(path) || this.api.objects.set(path, object);
    if (this.#runs('etcd')) this.disk.appear('/var/lib/etcd/member/wal');
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    if (this.#hasKubelet())
      put(`/api/v1/nodes/${name}`, { metadata: { name }, spec: { podCIDR: '10.244.0.0/24' }, status });
    if (this.#runs('kube-controller-manager')) put('/api/v1/namespaces/default/serviceaccounts/default', {});
    if (this.#runs('kube-scheduler')) {
      put('/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler', {
        spec: { holderIdentity: `${name}_1` },
      });
    }
  }

  #signed(request) {
    const [certificate, key] = ['crt', 'key'].map((end) =>
      textOf(this.origin.controlPlane!, `/etc/kubernetes/pki/ca.${end}`),
    );
    const signer = { certificate: readCertificate(certificate)!, key: readPrivateKey(key)! };
    const pem = issueCertificate(kubeletIdentity(this.origin.name), this.#lastKey!, signer, {
      now: NOW,
      validForMs: 1e10,
    });
    return {
      ...request,
      metadata: { name: `csr-${this.api.objects.size}` },
      status: { certificate: Buffer.from(pem).toString('base64') },
    };
  }

  async #answer(request: HttpRequest) {
    const { host: target, port, pathname } = new URL(request.url);
    const isUp = {
      2379: this.#runs('etcd'),
      6443: this.origin.controlPlane !== undefined || (this.#runs('etcd') && this.#runs('kube-apiserver')),
      10248: this.#hasKubelet(),
      10256: this.#hasKubelet(),
      // The API server's Service, on the default port.
      '': this.#hasKubelet(),
      10257: this.#runs('kube-controller-manager'),
      10259: this.#runs('kube-scheduler'),
    }[port];
    if (!isUp)
      throw new ConnectionError(`connect ECONNREFUSED ${target}`, { stage: 'connect', code: 'ECONNREFUSED', target });
    this.#catchUp();
    if (request.effect) this.beforeEffect(request.effect.summary);
    if (port === '2379') {
      const member = {
        ID: '1',
        name: this.origin.name,
        peerURLs: ['https://192.0.2.10:2380'],
        clientURLs: [`https://${target}`],
      };
      return this.api.reply(200, { members: [member], header: { member_id: '1' }, leader: '1', health: 'true' });
    }
    if (port === '10256') return this.api.reply(200, { lastUpdated: '2030' });
    if (port !== '6443' || !pathname.startsWith('/api'))
      return { ...this.api.reply(200, {}), body: '[+]serviceaccount-controller ok\n' };
    if (pathname.endsWith('reviews') || pathname === '/api') return this.api.reply(201, {});
    const isRequest = pathname.endsWith('/certificatesigningrequests');
    return this.api.request(
      isRequest ? { ...request, body: JSON.stringify(this.#signed(JSON.parse(request.body!))) } : request,
    );
  }
}

/** A clean host beside a finished control plane, and the flags with which it joins. */
export async function hostToJoin() {
  const controlPlane = new World(cleanHost());
  const { result } = await controlPlane.run('init');
  const { endpoint, token, caCertHashes } = (result as { join }).join;
  const { entries, objects } = controlPlane.state();
  const state = { ...cleanHost(), name: 'node2', objects, controlPlane: entries };
  return { state, flags: { endpoint, token, 'discovery-token-ca-cert-hash': caCertHashes } };
}
