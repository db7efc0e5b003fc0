// Hosts that an operator's machine reaches over SSH, and the file that lists them.
import { stringify } from 'yaml';
import { bareHost } from './bundles.ts';
import { clusterConfig, configPath, type ConfigOverrides } from './cluster.ts';
import { layer } from './disks.ts';
import type { Host, HostOptions } from './host.ts';
import type { Lab } from './lab.ts';
import { labText } from './machine.ts';
import type { Result, Running } from './running.ts';

export const virtualAddress = '10.77.0.200';
/** A user of every such host, who may use sudo without a password. */
export const sudoUser = 'admin';

/** sshd, sudo and keepalived, none of which the init starts. Without the standalone sysusers, sshd would bring systemd. */
export function serverLayer(): Promise<string> {
  return layer(
    'ssh-server',
    'openssh-server systemd-standalone-sysusers sudo keepalived',
    labText('recipes/ssh-server.sh'),
  );
}

/** A machine with ssh, a key and nodeboot, which is none of the cluster's hosts. */
export class Operator {
  constructor(
    readonly lab: Lab,
    readonly machine: Host,
    private readonly publicKey: string,
  ) {}

  static async create(lab: Lab, options: HostOptions = {}): Promise<Operator> {
    const machine = await bareHost(lab, 'operator', {
      ...options,
      init: 'none',
      number: 99,
      layers: [await serverLayer()],
    });
    const key = await machine.must(
      'ssh-keygen -q -t ed25519 -N "" -f /root/.ssh/id_ed25519; cat /root/.ssh/id_ed25519.pub',
    );
    return new Operator(lab, machine, key);
  }

  /** Boots a host that has Node.js but no nodeboot, and that this operator can log in to. */
  async host(name: string, options: HostOptions = {}): Promise<Host> {
    const all = { ...options, layers: [await serverLayer(), ...(options.layers ?? [])] };
    const host = await this.lab.host(name, all);
    await host.must('rm -f /usr/local/bin/nodeboot; ssh-keygen -q -t ed25519 -N "" -f /etc/ssh/ssh_host_ed25519_key');
    await startSshd(host);
    await this.admit(host);
    return host;
  }

  /** Puts the operator's key on the host, and the host's in known_hosts. */
  async admit(host: Host): Promise<void> {
    const authorize = `for home in /root /home/${sudoUser}; do mkdir -p $home/.ssh; echo "$0" >>$home/.ssh/authorized_keys; done`;
    await host.must(['sh', '-ec', authorize, this.publicKey]);
    const key = await host.read('/etc/ssh/ssh_host_ed25519_key.pub');
    const remember = `touch known_hosts; sed -i "/^$1 /d" known_hosts; printf %s "$1 $0" >>known_hosts`;
    await this.machine.must(['flock', '.', 'sh', '-ec', remember, key, host.address], { cwd: '/root/.ssh' });
  }

  writeFile(file: ClusterFileOptions): Promise<void> {
    return this.machine.write(configPath, clusterFile(file));
  }

  start(...args: string[]): Running {
    return this.machine.start(['nodeboot', 'cluster', ...args, '--config', configPath]);
  }

  cluster(...args: string[]): Promise<Result> {
    return this.start(...args).result;
  }
}

/** Also after a power cut, since no init starts it. */
export async function startSshd(host: Host): Promise<void> {
  await host.must('mkdir -p /run/sshd; /usr/sbin/sshd </dev/null >/dev/null 2>&1');
}

export interface ClusterFileOptions extends ConfigOverrides {
  /** A host whose name starts with `cp` is a control plane. */
  hosts: (Host | [Host, Record<string, unknown>])[];
  /** More fields of Hosts. */
  fields?: Record<string, unknown>;
  nodeboot?: Record<string, unknown>;
}

export function clusterFile({
  hosts,
  fields,
  nodeboot = { virtualAddress },
  ...overrides
}: ClusterFileOptions): string {
  const entries = hosts.map((item) => {
    const [host, more] = Array.isArray(item) ? item : [item, {}];
    return { ssh: `root@${host.address}`, role: host.name.startsWith('cp') ? 'control-plane' : 'worker', ...more };
  });
  const own = [
    { apiVersion: 'nodeboot/v1', kind: 'NodebootConfiguration', ...nodeboot },
    { apiVersion: 'nodeboot/v1', kind: 'Hosts', ...fields, hosts: entries },
  ];
  return [clusterConfig(overrides), ...own.map((document) => stringify(document))].join('---\n');
}
