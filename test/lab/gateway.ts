import { basename, join } from 'node:path';
import { checkoutBind, linkNodeboot, nodeBind, storeBind } from './build.ts';
import { Container } from './container.ts';
import { baseSystem, compressedImages, release } from './disks.ts';
import { eventually } from './eventually.ts';
import { labText } from './machine.ts';
import { address4, address6, createGateway, gatewayNumber } from './network.ts';

export interface Registry {
  /** For `imageRepository`. */
  address: string;
  stop(): Promise<void>;
}

export interface RegistryOptions {
  kubernetes?: string;
  /** Names such as `pause` or `kube-proxy`; all of them by default. */
  images?: string[];
}

export interface LoadBalancer {
  /** For `controlPlaneEndpoint`. */
  endpoint: string;
  stop(): Promise<void>;
}

/** The router of a lab, and the place for servers that hosts talk to. It has Node.js and nodeboot. */
export class Gateway extends Container {
  readonly address = address4(gatewayNumber);
  readonly address6 = address6(gatewayNumber);

  constructor(labFolder: string) {
    super(labFolder, 'gateway');
  }

  async create(): Promise<void> {
    await this.mountDisk([await baseSystem()]);
    await linkNodeboot(this.rootfs);
    await createGateway(this.namespace);
    await this.boot(['catatonit', '-P'], [storeBind, nodeBind, checkoutBind]);
  }

  async loadBalancer(hosts: { name: string; address: string }[], port = 6443): Promise<LoadBalancer> {
    const endpoint = `${this.address}:${port}`;
    const config = [
      '  option redispatch',
      '  option httpchk GET /readyz',
      '  default-server check check-ssl verify none inter 1s downinter 250 rise 1 fall 2',
      ...hosts.map(({ name, address }) => `  server ${name} ${address}:6443`),
    ];
    return { endpoint, stop: await this.haproxy('api', port, config) };
  }

  async registry({ kubernetes, images = ['*'] }: RegistryOptions = {}): Promise<Registry> {
    const port = 5000;
    const address = `${this.address}:${port}`;
    const config = {
      version: '0.1',
      storage: { filesystem: { rootdirectory: '/srv/registry' } },
      http: { addr: address },
    };
    await this.write('/etc/registry.yaml', JSON.stringify(config));
    const stop = await this.serve(['docker-registry', 'serve', '/etc/registry.yaml'], port);

    const folder = (await release(kubernetes)).images;
    const archives = images.map((name) => join(folder, `${name}.tar`));
    await this.push({ address }, archives);
    return { address, stop };
  }

  /** A registry as a distant one is: its layers are compressed, and each connection gets `bytesPerSecond`. */
  async slowRegistry(bytesPerSecond: number): Promise<Registry> {
    const [registry, port] = [await this.registry({ images: [] }), 5001];
    await this.push(registry, [join(await compressedImages(), '*.tar')]);
    const address = `${this.address}:${port}`;
    const config = [
      // Over a longer period, a new connection would get that period's bytes at once.
      `  filter bwlim-out each default-limit ${bytesPerSecond / 20} default-period 50ms`,
      '  tcp-request content set-bandwidth-limit each',
      `  server registry ${registry.address}`,
    ];
    return { address, stop: await this.haproxy('registry', port, config) };
  }

  /** A TCP proxy at this port of the gateway. */
  private async haproxy(name: string, port: number, settings: string[]): Promise<() => Promise<void>> {
    const config = [
      'global',
      '  maxconn 400',
      `listen ${name}`,
      `  bind ${this.address}:${port}`,
      '  mode tcp',
      '  timeout connect 2s',
      '  timeout client 1h',
      '  timeout server 1h',
      ...settings,
    ];
    await this.write(`/etc/haproxy/${port}.cfg`, config.join('\n') + '\n');
    return this.serve(['haproxy', '-db', '-f', `/etc/haproxy/${port}.cfg`], port);
  }

  /** With `keepPaths`, an image keeps all of its name but the registry, and otherwise only the last part. */
  async push({ address }: Pick<Registry, 'address'>, archives: string[], { keepPaths = false } = {}): Promise<void> {
    const options = { input: labText('guest/push-images.sh'), env: { KEEP_PATHS: keepPaths ? '1' : '' } };
    await this.must(`sh -es ${address} ${archives.join(' ')}`, options);
  }

  /** Starts a server, waits until it listens, and gives the way to stop it. It outlives this process if the lab does. */
  async serve(argv: string[], port: number): Promise<() => Promise<void>> {
    const log = `/var/log/${basename(argv[0] ?? '')}-${port}.log`;
    const pid = await this.must(['sh', '-c', '"$@" </dev/null >"$0" 2>&1 & echo $!', log, ...argv]);
    const listening = `ss -Hltn sport = :${port} | grep -q .`;
    await eventually(() => this.must(`${listening} || { cat ${log}; exit 1; }`), {
      intervalMs: 100,
      timeoutMs: 60_000,
    });
    return async () => {
      await this.must(`kill -KILL ${pid}; while ${listening}; do sleep 0.1; done`);
    };
  }
}
