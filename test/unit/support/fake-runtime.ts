import { decode, encode } from '../../../src/cri/messages.ts';
import { ConnectionError, type GrpcCall } from '../../../src/host/network.ts';

export const SANDBOX_IMAGE = 'registry.example/pause:3.10';

interface Sandbox {
  id: string;
  state: number;
  labels: Record<string, string>;
  metadata: object;
}

/** A containerd that a test can bend, before a run or during it. */
export class FakeRuntime {
  state: 'up' | 'down' | 'cri-off' | 'not-ready' = 'up';
  systemdCgroup = false;
  /** As containerd 2 does. */
  announcesDriver = false;
  /** Laid over the configuration that verbose Status tells. */
  config: object = {};
  lacks = (_image: string) => false;
  /** Gives the runtime's complaint, if any. */
  pull = async (_image: string): Promise<string | void> => {};
  sandboxError?: string;
  sandboxes: Sandbox[] = [];
  containers: object[] = [];
  pulled: string[] = [];
  /** What it lists, besides those that it pulled. */
  images: string[] = [];
  effects: string[] = [];

  grpc = async ({ socket, method, message, effect }: GrpcCall) => {
    if (this.state === 'down') {
      throw new ConnectionError(`connect ENOENT ${socket}`, { stage: 'connect', code: 'ENOENT', target: socket });
    }
    if (effect) this.effects.push(effect);
    const answer = this.state === 'cri-off' ? undefined : await this.answer(method.replace(/.*\//, ''), message);
    if (answer instanceof Uint8Array) return { code: 0, details: '', message: answer };
    return { code: answer ? 2 : 12, details: answer ?? 'unknown service', message: new Uint8Array() };
  };

  private async answer(method: string, message: Uint8Array): Promise<Uint8Array | string | undefined> {
    const image = () => decode<{ image: { image: string } }>('ImageRequest', message).image.image;
    const done = new Uint8Array();
    switch (method) {
      case 'Version':
        return encode('Version', { name: 'containerd', version: '1.7.24' });
      case 'Status':
        return encode('StatusReply', {
          status: { conditions: [{ type: 'RuntimeReady', status: this.state === 'up', message: 'as it says' }] },
          info: { config: JSON.stringify(this.effectiveConfig()) },
        });
      case 'RuntimeConfig':
        if (!this.announcesDriver) return undefined;
        return encode('RuntimeConfigReply', { linux: { cgroupDriver: this.systemdCgroup ? 0 : 1 } });
      case 'ImageStatus':
        return this.lacks(image()) && !this.pulled.includes(image())
          ? done
          : encode('ImageReply', { image: { id: 'x' } });
      case 'ListImages':
        return encode('Images', { images: [{ tags: [...this.images, ...this.pulled] }] });
      case 'PullImage':
        return (await this.pull(image())) ?? (this.pulled.push(image()), done);
      case 'ListContainers':
        return encode('Containers', { items: this.containers });
      case 'ListPodSandbox': {
        const wanted = Object.keys(decode<{ filter: { labels: object } }>('ListSandboxes', message).filter.labels);
        return encode('Sandboxes', {
          items: this.sandboxes.filter(({ labels }) => wanted.every((key) => key in labels)),
        });
      }
      case 'RunPodSandbox':
        if (this.sandboxError) return this.sandboxError;
        this.sandboxes.push({
          id: 'new',
          state: 0,
          ...decode<{ config: Omit<Sandbox, 'id' | 'state'> }>('RunSandbox', message).config,
        });
        return encode('Id', { id: 'new' });
      case 'RemovePodSandbox':
        this.sandboxes = this.sandboxes.filter(({ id }) => id !== decode<{ id: string }>('Id', message).id);
        return done;
      default:
        return done;
    }
  }

  private effectiveConfig() {
    const runc = { runtimeType: 'io.containerd.runc.v2', options: { SystemdCgroup: this.systemdCgroup } };
    return {
      containerd: { snapshotter: 'overlayfs', defaultRuntimeName: 'runc', runtimes: { runc } },
      cni: { binDir: '/opt/cni/bin', confDir: '/etc/cni/net.d' },
      registry: { configPath: '', mirrors: null },
      sandboxImage: SANDBOX_IMAGE,
      containerdRootDir: '/var/lib/containerd',
      ...this.config,
    };
  }
}

/** The files under /proc of one process. */
export function processFiles(pid: number, name: string, { argv = [name], environment = {} } = {}) {
  return {
    [`/proc/${pid}/stat`]: `${pid} (${name.slice(0, 15)}) S 1 ${'0 '.repeat(17)}${pid}`,
    [`/proc/${pid}/cmdline`]: `${argv.join('\0')}\0`,
    [`/proc/${pid}/environ`]: Object.entries({ PATH: '/usr/bin', ...environment })
      .map((pair) => `${pair.join('=')}\0`)
      .join(''),
  };
}
