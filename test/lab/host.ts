import { randomUUID } from 'node:crypto';
import { mkdir, rm, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { bundle, checkoutBind, linkNodeboot, nodeBind, storeBind } from './build.ts';
import { Container } from './container.ts';
import {
  baseSystem,
  cloneContainerdRoot,
  containerd2Layer,
  containerdRootWith,
  initLayer,
  inits,
  release,
  type Init,
} from './disks.ts';
import { eventually } from './eventually.ts';
import type { Gateway } from './gateway.ts';
import { cniConfig, containerdConfig, plainHttpRegistry } from './host-files.ts';
import { labFile, labText } from './machine.ts';
import { address4, address6, connect, disconnect, type Family, type Link } from './network.ts';
import { defaultKubernetes } from './programs.ts';
import { releasedNodeboot, releasedProgram } from './released.ts';
import type { Result } from './running.ts';
import type { Bind } from './spec.ts';

export interface HostOptions {
  /** systemd by default. */
  init?: Init;
  /** With true the host has no runtime, CNI plugins, kubelet, kubectl, kubeadm or images, and forwarding is off. */
  bare?: boolean;
  /** A version such as 1.33.4. */
  kubernetes?: string;
  /** containerd's major version: 1 (the default) or 2. */
  containerd?: 1 | 2;
  /** Which images containerd starts with: all (the default), none, or names such as `pause`. */
  images?: boolean | string[];
  /** Folders of image archives that containerd starts with too, such as another version's. Not with `images`. */
  moreImages?: string[];
  /** With true the host also has an earlier release of nodeboot, as `releasedNodeboot`. */
  released?: boolean;
  /** With false the host has neither Node.js nor nodeboot. */
  node?: boolean;
  /** With false the host has no pod network, and its Node stays NotReady. */
  cni?: boolean;
  family?: Family;
  /** With false the host boots with IP forwarding off. */
  forwarding?: boolean;
  /** The last part of its address; the next free one from 11 by default. */
  number?: number;
  /** A registry from `lab.registry()`, to pull from over plain HTTP. The sandbox image comes from it too. */
  registry?: { address: string };
  /** Paths on the host, each with the machine's path to mount there read-only. */
  binds?: Record<string, string>;
  /** Files to have in place before the first boot. One that starts with `#!` is executable. */
  files?: Record<string, string>;
  /** More overlay layers, from `layer()`. */
  layers?: string[];
}

/** A bare host without an init runs /etc/entrypoint, if a test has written one. */
const bareEntrypoint = [
  '/usr/bin/catatonit',
  '--',
  'sh',
  '-c',
  '[ ! -e /etc/entrypoint ] || sh /etc/entrypoint; exec sleep infinity',
];

export class Host extends Container {
  readonly init: Init;
  /** The version of the kubelet that is installed. */
  kubernetes: string;
  private readonly link: Link;

  constructor(
    labFolder: string,
    name: string,
    readonly gateway: Gateway,
    private readonly options: HostOptions & { number: number },
  ) {
    super(labFolder, name);
    this.init = options.init ?? 'systemd';
    this.kubernetes = options.kubernetes ?? defaultKubernetes;
    this.link = {
      number: options.number,
      family: options.family ?? 'ipv4',
      forwarding: options.forwarding ?? !options.bare,
    };
  }

  get address(): string {
    return this.link.family === 'ipv6' ? this.address6 : address4(this.link.number);
  }

  get address6(): string {
    return address6(this.link.number);
  }

  nodeboot(...args: string[]): Promise<Result> {
    return this.run(['nodeboot', ...args]);
  }

  /** Runs kubectl as the cluster's administrator and gives its stdout. Throws if it fails. */
  kubectl(...args: string[]): Promise<string> {
    return this.must(['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', ...args]);
  }

  /** Runs etcdctl against this host's member and gives its stdout. Throws if it fails. */
  etcdctl(...args: string[]): Promise<string> {
    const tls = ['--cacert=ca.crt', '--cert=healthcheck-client.crt', '--key=healthcheck-client.key'];
    return this.must(['etcdctl', ...tls, ...args], { cwd: '/etc/kubernetes/pki/etcd' });
  }

  /** Bundles a TypeScript file of this checkout onto the host, and gives the path to run with `node`. */
  async installScript(entry: string): Promise<string> {
    const path = `/opt/scripts/${basename(entry, '.ts')}.mjs`;
    await this.write(path, await bundle(entry));
    return path;
  }

  /** Defines the kubelet's service as a distribution's package would, which real kubeadm needs. */
  async packageKubelet(): Promise<void> {
    await this.must(labText('guest/package-kubelet.sh'));
  }

  /** Imports a version's images and installs its programs, as a package upgrade would. Restarts nothing. */
  async installKubernetes(version: string, programs = ['kubeadm', 'kubelet', 'kubectl']): Promise<void> {
    await this.importImages(['*'], version);
    await this.linkPrograms(version, programs);
    if (programs.includes('kubelet')) this.kubernetes = version;
  }

  async importImages(names: string[], version = this.kubernetes): Promise<void> {
    const { images } = await release(version);
    const archives = names.map((name) => join(images, `${name}.tar`));
    await this.must(`for archive in ${archives.join(' ')}; do ctr -n k8s.io images import "$archive"; done`);
  }

  /** Kills every process and boots the same disk. Mounts, /run, packet rules and `net.*` sysctls are lost. */
  async powerCut(): Promise<void> {
    await this.powerOff();
    await this.powerOn();
  }

  async powerOff(): Promise<void> {
    await this.halt();
    await disconnect(this.gateway.namespace, this.namespace, this.link);
  }

  /** With `number`, the host comes up under another address, as after a new DHCP lease. */
  async powerOn({ number = this.link.number, waitForRuntime = true } = {}): Promise<void> {
    if (number !== this.link.number) {
      this.link.number = number;
      await this.placeAddress();
    }
    await connect(this.gateway.namespace, this.namespace, this.link);
    const { bare } = this.options;
    const { pid1, booted } = inits[this.init];
    await this.boot(
      ['/usr/local/sbin/lab-boot', ...(bare && this.init === 'none' ? bareEntrypoint : pid1)],
      this.binds(),
    );
    if (!waitForRuntime) return;
    if (bare) {
      await eventually(() => this.must(booted), { intervalMs: 100 });
      return;
    }

    await this.waitForFile('/run/containerd/containerd.sock');
    await eventually(() => this.must(['ctr', 'version']), { intervalMs: 100 });
  }

  async destroy(): Promise<void> {
    await execa`bash ${labFile('remove.sh')} ${this.labFolder} ${this.name}`;
  }

  async create(): Promise<void> {
    const { bare, images = !bare, moreImages, layers = [], files = {} } = this.options;
    const [layer, kubernetes] = await Promise.all([initLayer(this.init), release(this.kubernetes)]);
    const runtime = this.options.containerd === 2 ? [await containerd2Layer()] : [];
    await this.mountDisk([...layers, ...runtime, layer, await baseSystem()]);

    // These two cannot be on an overlay: containerd mounts its own there, and the kubelet measures the device.
    for (const name of ['containerd', 'kubelet']) await mkdir(join(this.folder, name));
    if (images === true) {
      const root = moreImages
        ? await containerdRootWith([kubernetes.images, ...moreImages])
        : kubernetes.containerdRoot;
      await cloneContainerdRoot(root, join(this.folder, 'containerd'));
    }

    await this.furnish(kubernetes.pauseImage);
    if (bare) await execa({ input: labText('guest/strip.sh') })`chroot ${this.rootfs} sh -e`;
    await this.placeLink('/opt/images', kubernetes.images);
    for (const [path, text] of Object.entries(files))
      await this.place(path, text, text.startsWith('#!') ? 0o755 : 0o644);

    await this.powerOn();
    if (Array.isArray(images)) await this.importImages(images);
  }

  private async furnish(pauseImage: string): Promise<void> {
    const { registry, node = true, released } = this.options;
    const nameserver = this.link.family === 'ipv6' ? this.gateway.address6 : this.gateway.address;
    const sandboxImage = registry ? `${registry.address}/${basename(pauseImage)}` : pauseImage;

    await this.place('/usr/local/sbin/lab-boot', labText('guest/boot.sh'), 0o755);
    await this.place('/etc/hostname', `${this.name}\n`);
    await this.place('/etc/machine-id', `${randomUUID().replaceAll('-', '')}\n`);
    await this.place('/etc/resolv.conf', `nameserver ${nameserver}\n`);
    await this.place('/etc/containerd/config.toml', containerdConfig(sandboxImage, this.init === 'systemd'));
    if (registry) {
      await this.place(`/etc/containerd/certs.d/${registry.address}/hosts.toml`, plainHttpRegistry(registry.address));
    }
    await this.placeAddress();
    if (!this.options.bare) await this.linkPrograms(this.kubernetes, ['kubeadm', 'kubelet', 'kubectl']);
    if (node) await linkNodeboot(this.rootfs);
    if (released) await this.placeLink(`/usr/local/bin/${releasedNodeboot}`, await releasedProgram());
  }

  private async placeAddress(): Promise<void> {
    await this.place('/etc/hosts', `127.0.0.1 localhost\n::1 localhost\n${this.address} ${this.name}\n`);
    if (this.options.cni ?? !this.options.bare)
      await this.place('/etc/cni/net.d/10-lab.conflist', cniConfig(this.link));
  }

  private async linkPrograms(version: string, names: string[]): Promise<void> {
    const { programs } = await release(version);
    for (const name of names) await this.placeLink(`/usr/bin/${name}`, join(programs, name));
  }

  private async placeLink(path: string, target: string): Promise<void> {
    await rm(join(this.rootfs, path), { force: true });
    await symlink(target, join(this.rootfs, path));
  }

  private binds(): Bind[] {
    const { node = true, binds = {} } = this.options;
    return [
      { from: join(this.folder, 'containerd'), to: '/var/lib/containerd', writable: true },
      { from: join(this.folder, 'kubelet'), to: '/var/lib/kubelet', writable: true },
      storeBind,
      ...(node ? [nodeBind, checkoutBind] : []),
      ...Object.entries(binds).map(([to, from]) => ({ from, to })),
    ];
  }
}
