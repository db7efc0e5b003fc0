// Hosts in memory, behind the interface of ssh: each answers the commands that `nodeboot cluster` runs on it.
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import type { Node } from 'kubernetes-types/core/v1.d.ts';
import { parseAllDocuments, stringify } from 'yaml';
import type { ProgramOptions, ProgramResult } from '../../src/host/processes.ts';
import { failed } from '../../src/model/failure.ts';
import type { OwnProgram } from '../../src/remote/program.ts';
import type { Shell } from '../../src/remote/ssh.ts';

export interface SimulatedHost {
  hostname: string;
  address: string;
  node?: { role: string; ca: string; version: string; settings: string };
  /** The version of the installed kubelet. */
  kubelet: string;
  ownsKubelet?: boolean;
  hasProgram?: boolean;
  link?: string;
  isUnreachable?: boolean;
  isUnhealthy?: boolean;
  holdsAddress?: boolean;
  isLocked?: boolean;
  /** For how many more reads its API server's mirror pod keeps this version after an upgrade. */
  staleMirrorPod?: { version: string; reads: number };
}

type Fields = Record<string, unknown>;

export const simulatedProgram: OwnProgram = { id: 'test', files: () => new Map([['nodeboot.cjs', Buffer.from('')]]) };

const NODES = '/api/v1/nodes/';
const answer = (stdout = '', status = 0, stderr = ''): ProgramResult => ({ status, stdout, stderr });
const errorOf = (id: string): Fields => ({ id, severity: 'error', cause: `${id}.`, evidence: [], remedies: [] });

function mirrorPodOf({ hostname, node, staleMirrorPod: stale }: SimulatedHost): Fields {
  const version = stale && stale.reads-- > 0 ? stale.version : node?.version;
  return { spec: { nodeName: hostname, containers: [{ name: 'kube-apiserver', image: `kube-apiserver:${version}` }] } };
}

export class SimulatedHosts {
  /** By ssh destination. */
  readonly hosts = new Map<string, SimulatedHost>();
  /** By API path. */
  readonly objects = new Map<string, object>();
  readonly members = new Set<SimulatedHost>();
  readonly tokens = new Set<string>();
  /** Each change to a node, as `HOST COMMAND`. */
  readonly log: string[] = [];
  readonly commandLines: string[][] = [];
  stored = { version: '', settings: '' };
  endpoint = '10.0.0.1:6443';
  /** Called with the entry for `log`. It may return the id of a finding with which the command then fails. */
  before: (entry: string) => string | void = () => {};

  add(hostname: string, more: Partial<SimulatedHost> = {}): SimulatedHost {
    const number = this.hosts.size + 11;
    const host = { hostname, address: `10.0.${number >> 8}.${number & 255}`, kubelet: 'v1.33.4', ...more };
    this.hosts.set(hostname, host);
    return host;
  }

  nodeOf(name: string): Node | undefined {
    return this.objects.get(NODES + name);
  }

  readonly shell: Shell = async (destination, argv, options = {}) => {
    const host = this.hosts.get(destination);
    if (!host || host.isUnreachable) throw failed('ssh-unreachable', 'The host cannot be reached over SSH.');
    this.commandLines.push(argv);
    const [program = '', , script = '', , ...args] = argv;
    if (program === 'kubectl') return this.#kubectl(argv.slice(3), options);
    if (script === 'kubelet') return answer(`Kubernetes ${host.kubelet}`);
    if (program === 'node') return answer('v22.0.0');
    if (program === 'mv') host.hasProgram = true;
    if (program === 'env' && script.endsWith('/nodeboot')) return this.#nodeboot(host, argv.slice(3), options);
    if (script.includes('KUBERNETES_VERSION')) {
      this.log.push(`${host.hostname} upgradeKubelet`);
      host.kubelet = `v${args[2]}`;
    }
    if (script.includes('ln -s')) host.link = args[0];
    if (script.includes('nodeboot-holding')) return this.#hold(host, script, args, options);
    if (!script.includes('nodeboot-fact')) return answer();
    const facts = {
      hostname: host.hostname,
      identity: host.address,
      node: 'node',
      kubectl: 'kubectl',
      link: host.link ?? '',
    };
    return answer(
      Object.entries(facts).reduce((text, fact) => `${text}nodeboot-fact ${fact.join(' ')}\n`, 'Welcome\n'),
    );
  };

  async #hold(
    host: SimulatedHost,
    script: string,
    args: string[],
    { input, onLine }: ProgramOptions,
  ): Promise<ProgramResult> {
    const isLock = !script.includes('delete secret');
    if (isLock && host.isLocked) return answer('`nodeboot cluster apply` from another@laptop', 75);
    host.isLocked ||= isLock;
    onLine?.('nodeboot-holding', 'stdout');
    await once((input as Readable).resume(), 'end');
    if (isLock) host.isLocked = false;
    else this.tokens.delete(args[1]?.slice(-6) ?? '');
    return answer();
  }

  #kubectl([verb = '', ...rest]: string[], { input }: ProgramOptions): ProgramResult {
    if (verb === 'drain') {
      const entry = `${rest.at(-1)} drain`;
      if (rest.includes('--dry-run=client')) return answer();
      this.log.push(entry);
      return this.before(entry)
        ? answer('', 1, "Cannot evict pod as it would violate the pod's disruption budget.")
        : answer();
    }
    const path = rest.find((word) => word.startsWith('--raw='))?.slice(6) ?? '';
    if (path.endsWith('nodes?')) {
      const items = [...this.objects].flatMap(([key, object]) => (key.startsWith(NODES) ? object : []));
      return answer(JSON.stringify({ items }));
    }
    if (path.includes('nodes?labelSelector'))
      return answer(
        JSON.stringify({ items: [...this.members].flatMap(({ hostname }) => this.nodeOf(hostname) ?? []) }),
      );
    if (path.includes('/pods?')) return answer(JSON.stringify({ items: [...this.members].map(mirrorPodOf) }));
    if (path.endsWith('/kubeadm-config')) {
      const ClusterConfiguration = stringify({
        kubernetesVersion: this.stored.version,
        controlPlaneEndpoint: this.endpoint,
      });
      return answer(JSON.stringify({ data: { ClusterConfiguration } }));
    }
    if (typeof input === 'string')
      this.objects.set(verb === 'create' ? `${path}/nodeboot` : path, JSON.parse(input) as object);
    const object = verb === 'create' ? {} : this.objects.get(path);
    if (verb === 'delete') this.objects.delete(path);
    return object ? answer(JSON.stringify(object)) : answer('', 1, 'Error from server (NotFound): not found');
  }

  #nodeboot(host: SimulatedHost, args: string[], { input, onLine }: ProgramOptions): ProgramResult {
    if (!host.hasProgram) return answer('', 127, 'not found');
    const words = args.filter((word) => !word.startsWith('-')).slice(0, 2);
    const isRead = args.includes('--dry-run') || /^(status|preflight|doctor|etcd members)/.test(words.join(' '));
    const entry = [host.hostname, ...words].join(' ');
    if (!isRead) this.log.push(entry);
    const id = this.before(isRead ? `${entry} (read)` : entry);
    const documents = parseAllDocuments(typeof input === 'string' ? input : '').map((one) => one.toJS() as Fields);
    const fields = id ? { ok: false, findings: [errorOf(id)] } : this.#run(host, words.join(' '), documents, isRead);
    const notDrained = { ...errorOf('node-not-drained'), severity: 'warning', check: 'NodeDrained' };
    const findings = args.some((word) => word.includes(notDrained.check)) ? [notDrained] : [];
    const result = { ok: true, changed: !isRead, findings, ...fields };
    for (const event of [
      { type: 'started', phase: words[0] },
      { type: 'result', result },
    ])
      onLine?.(JSON.stringify(event), 'stdout');
    if (words[0] === 'token' && typeof input === 'string') this.tokens.add(input.slice(0, 6));
    if (words.join(' ') === 'upgrade apply' && !isRead && !id) this.stored.version = args[2] ?? '';
    if (words[0] === 'upgrade' && !isRead && !id) this.#upgrade(host);
    if (words.join(' ') === 'etcd remove' && !isRead)
      for (const member of this.members) if (member.address === args[2]) this.members.delete(member);
    return answer();
  }

  #run(host: SimulatedHost, command: string, documents: Fields[], isRead: boolean): Fields {
    const document = (kind: string): Fields | undefined => documents.find((one) => one['kind'] === kind);
    const cluster = document('ClusterConfiguration');
    const settings = cluster ? JSON.stringify(cluster['apiServer'] ?? '') : this.stored.settings;
    const joinFields = { endpoint: '10.0.0.1:6443', caCertHashes: ['sha256:ours'] };
    if (command === 'status') return this.#status(host);
    if (command === 'token create') return joinFields;
    if (command === 'etcd members') {
      const members = [...this.members].map(({ hostname, address, node, isUnreachable }) => ({
        state: node && !isUnreachable ? 'healthy' : 'unreachable',
        name: hostname,
        id: address,
        peerUrls: [`https://${address}:2380`],
      }));
      return { members };
    }
    if (command === 'reconfigure' && host.node) {
      const changed = host.node.role !== 'worker' && host.node.settings !== settings;
      if (!isRead) this.stored.settings = host.node.settings = settings;
      return {
        changed,
        differences: changed ? [`apiServer: ${settings}`] : [],
        changes: {},
        restarts: [],
        elsewhere: [],
      };
    }
    if (command === 'init') {
      this.stored = { version: String(cluster?.['kubernetesVersion']), settings };
      const [{ token = '' } = {}] = (document('InitConfiguration')?.['bootstrapTokens'] ?? []) as { token?: string }[];
      this.tokens.add(token.slice(0, 6));
    }
    if (command === 'init' || command === 'join')
      this.#setUp(
        host,
        command === 'init' || document('JoinConfiguration')?.['controlPlane'] ? 'control-plane' : 'worker',
      );
    if (command === 'reset' && !isRead) {
      this.members.delete(host);
      delete host.node;
    }
    return joinFields;
  }

  #status({ node, hostname, address, kubelet, ownsKubelet, isUnhealthy, holdsAddress = false }: SimulatedHost): Fields {
    const isControlPlane = node?.role === 'control-plane';
    return {
      state: node ? 'finished' : 'clean',
      role: node?.role ?? null,
      nodeName: node && hostname,
      kubernetesVersion: isControlPlane ? node.version : undefined,
      caCertHashes: node ? [node.ca] : [],
      addresses: [address],
      virtualAddress: isControlPlane ? { address: '10.0.0.1', isHeld: holdsAddress } : undefined,
      programs: ownsKubelet ? { kubelet } : {},
      healthy: node && !isUnhealthy,
      findings: isUnhealthy ? [errorOf('kubelet-not-running')] : [],
    };
  }

  #setUp(host: SimulatedHost, role: string): void {
    host.node = { role, ca: 'sha256:ours', ...this.stored };
    if (role === 'control-plane') this.members.add(host);
    const status = {
      nodeInfo: { kubeletVersion: host.kubelet },
      addresses: [{ type: 'InternalIP', address: host.address }],
      conditions: [{ type: 'Ready', status: 'True' }],
    };
    this.objects.set(NODES + host.hostname, {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: host.hostname },
      spec: {},
      status,
    });
  }

  #upgrade(host: SimulatedHost): void {
    if (host.node) host.node.version = this.stored.version;
    if (host.ownsKubelet) host.kubelet = this.stored.version;
    Object.assign(this.nodeOf(host.hostname)?.status?.nodeInfo ?? {}, { kubeletVersion: host.kubelet });
  }
}
