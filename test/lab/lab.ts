import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { cacheRoot } from './cache.ts';
import { Gateway, type LoadBalancer, type Registry, type RegistryOptions } from './gateway.ts';
import { Host, type HostOptions } from './host.ts';
import { labFile, labText, obstacle } from './machine.ts';
import { startSite, type Site, type SiteOptions } from './site.ts';

export const labsFolder = join(cacheRoot, 'labs');

/** One isolated network and the hosts on it. Any number of labs can run at once. */
export class Lab {
  readonly id: string;
  readonly gateway: Gateway;
  readonly hosts: Host[] = [];
  private dismissJanitor = (): void => {};

  constructor(readonly folder: string) {
    this.id = basename(folder);
    this.gateway = new Gateway(folder);
  }

  static async create(): Promise<Lab> {
    const problem = obstacle();
    if (problem) throw new Error(`Cannot start a lab: ${problem}.`);
    await sweep();

    const lab = new Lab(join(labsFolder, `nbl-${process.pid}-${randomBytes(2).toString('hex')}`));
    await mkdir(join(lab.folder, 'hosts'), { recursive: true });
    lab.startJanitor();
    await lab.gateway.create();
    return lab;
  }

  /** Boots a host, and returns once its containerd answers. */
  async host(name: string, options: HostOptions = {}): Promise<Host> {
    if (!/^[a-z0-9][a-z0-9.-]*$/i.test(name)) throw new Error(`"${name}" is not a host name.`);
    const host = new Host(this.folder, name, this.gateway, {
      ...options,
      number: options.number ?? 11 + this.hosts.length,
    });
    this.hosts.push(host);
    await host.create();
    return host;
  }

  /** haproxy on the gateway, in front of these hosts' API servers. */
  loadBalancer(hosts: { name: string; address: string }[], port?: number): Promise<LoadBalancer> {
    return this.gateway.loadBalancer(hosts, port);
  }

  /** A registry on the gateway that holds a release's images. Pass it to `host()` as `registry`. */
  registry(options?: RegistryOptions): Promise<Registry> {
    return this.gateway.registry(options);
  }

  /** The release sites and registries that `install` and `bundle create` download from, on the gateway. */
  site(options: SiteOptions = {}): Promise<Site> {
    return startSite(this.gateway, options);
  }

  /** The end of each running host's logs. */
  async logs(): Promise<string> {
    const results = await Promise.all(this.hosts.map((host) => host.run(['sh', '-c', labText('guest/logs.sh')])));
    return results.map(({ stdout }) => stdout).join('');
  }

  /** Lets the lab outlive this process, until `npm run lab -- down`. */
  async keep(): Promise<void> {
    await writeFile(join(this.folder, 'keep'), '');
  }

  async destroy(): Promise<void> {
    await execa`bash ${labFile('remove.sh')} ${this.folder}`;
    this.dismissJanitor();
  }

  /** The janitor waits for the end of a pipe from this process, so it cleans up after Ctrl-C and `kill -9` alike. */
  private startJanitor(): void {
    const script = 'read -r _; [ ! -d "$1" ] || [ -e "$1/keep" ] || exec bash "$0" "$1"';
    const janitor = spawn('sh', ['-c', script, labFile('remove.sh'), this.folder], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    janitor.unref();
    (janitor.stdin as Socket).unref();
    this.dismissJanitor = () => janitor.stdin.destroy();
  }
}

export async function allLabs(): Promise<Lab[]> {
  const ids = existsSync(labsFolder) ? await readdir(labsFolder) : [];
  return ids.map((id) => new Lab(join(labsFolder, id)));
}

export function isKept(lab: Lab): boolean {
  return existsSync(join(lab.folder, 'keep'));
}

/** Removes the labs whose owner and janitor both died. */
async function sweep(): Promise<void> {
  for (const lab of await allLabs()) {
    const owner = lab.id.split('-')[1];
    if (!isKept(lab) && !existsSync(`/proc/${owner}`)) await lab.destroy();
  }
}
