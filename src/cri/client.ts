import type { Host } from '../host/host.ts';
import { ConnectionError, type GrpcPurpose } from '../host/network.ts';
import { caught } from '../model/failure.ts';
import type { CgroupDriver } from '../model/remedy.ts';
import { commandLine } from '../model/shell.ts';
import { CriError, DEADLINE_EXCEEDED, ignoring, NOT_FOUND, UNAVAILABLE, UNIMPLEMENTED } from './error.ts';
import { decode, encode, type MessageName } from './messages.ts';
import { parseSettings } from './settings.ts';
import { containerConfig, sandboxConfig, type ContainerSpec, type SandboxSpec } from './specs.ts';
import type { Condition, Container, ContainerStatus, Labels, RuntimeStatus, RuntimeVersion, Sandbox } from './types.ts';

const READ_TIMEOUT_MS = 10_000;
const CHANGE_TIMEOUT_MS = 60_000;
const STOP_RETRY_MS = 500;
const PULL_TIMEOUT_MS = 3_600_000;
const CONTAINER_STATES = ['created', 'running', 'exited'] as const;

interface Call {
  service?: 'ImageService';
  request?: [MessageName, object];
  reply?: MessageName;
  timeoutMs?: number;
}

/** A sandbox or a container as decoded: its names are in a message of their own, and times are in nanoseconds. */
type Wire<T> = Omit<T, 'state' | 'image'> & { metadata: object; state: number; createdAt: number };

const milliseconds = (nanoseconds: number): number => Math.floor(nanoseconds / 1e6);
const stateOf = (state: number): Container['state'] => CONTAINER_STATES[state] ?? 'unknown';
const shortId = (id: string): string => id.slice(0, 13);

function flatten<T extends Wire<object>>({ metadata, createdAt, ...rest }: T): Omit<T, 'metadata' | 'createdAt'> {
  return { ...rest, ...metadata, createdMs: milliseconds(createdAt) };
}

function newestFirst<T extends Wire<object>>(items: T[]): Omit<T, 'metadata' | 'createdAt'>[] {
  return items.toSorted((one, other) => other.createdAt - one.createdAt).map(flatten);
}

export function socketPath(criSocket: string): string {
  return criSocket.replace(/^unix:\/\//, '');
}

/** Any call may throw a `CriError`. Stopping or removing what is already gone is not an error. */
export class CriClient {
  readonly socket: string;
  readonly #host: Host;

  constructor(host: Host, criSocket: string) {
    this.#host = host;
    this.socket = socketPath(criSocket);
  }

  version(): Promise<RuntimeVersion> {
    return this.#read('Version', { reply: 'Version' });
  }

  async status(): Promise<RuntimeStatus> {
    type Reply = { status: { conditions: (Condition & { type: string })[] } | null; info: Labels };
    const { status, info } = await this.#read<Reply>('Status', {
      request: ['Verbose', { verbose: true }],
      reply: 'StatusReply',
    });
    const condition = (name: string): Condition | undefined => status?.conditions.find(({ type }) => type === name);
    return {
      runtimeReady: condition('RuntimeReady'),
      networkReady: condition('NetworkReady'),
      settings: parseSettings(info),
    };
  }

  /** The driver that the runtime reports, which overrides the kubelet's own setting. containerd 1.x reports none. */
  async runtimeConfig(): Promise<CgroupDriver | undefined> {
    const reply = await this.#read<{ linux: { cgroupDriver: number } | null }>('RuntimeConfig', {
      reply: 'RuntimeConfigReply',
    }).catch(ignoring(UNIMPLEMENTED));
    return reply?.linux ? (['systemd', 'cgroupfs'] as const)[reply.linux.cgroupDriver] : undefined;
  }

  /** The tagged names of all images on this host. */
  async imageNames(): Promise<string[]> {
    const { images } = await this.#read<{ images: { tags: string[] }[] }>('ListImages', {
      service: 'ImageService',
      request: ['ImageRequest', {}],
      reply: 'Images',
    });
    return images.flatMap(({ tags }) => tags);
  }

  /** Undefined for an image that is not on this host. */
  async imageStatus(image: string): Promise<{ id: string; size: number } | undefined> {
    const reply = await this.#read<{ image: { id: string; size: number } | null }>('ImageStatus', {
      service: 'ImageService',
      request: ['ImageRequest', { image: { image } }],
      reply: 'ImageReply',
    }).catch(ignoring(NOT_FOUND));
    return reply?.image ?? undefined;
  }

  async pullImage(image: string): Promise<void> {
    await this.#call('PullImage', {
      service: 'ImageService',
      request: ['ImageRequest', { image: { image } }],
      effect: `pull ${image}`,
      timeoutMs: PULL_TIMEOUT_MS,
    });
  }

  /** Newest first. */
  async listSandboxes(filter: { labels?: Labels } = {}): Promise<Sandbox[]> {
    const { items } = await this.#read<{ items: Wire<Sandbox>[] }>('ListPodSandbox', {
      request: ['ListSandboxes', { filter }],
      reply: 'Sandboxes',
    });
    return newestFirst(items).map(({ state, ...sandbox }) => ({ ...sandbox, ready: state === 0 }));
  }

  /** Newest first, exited ones too. */
  async listContainers(filter: { labels?: Labels; sandboxId?: string } = {}): Promise<Container[]> {
    const { items } = await this.#read<{ items: Wire<Container>[] }>('ListContainers', {
      request: ['ListContainers', { filter }],
      reply: 'Containers',
    });
    return newestFirst(items).map((container) => ({ ...container, state: stateOf(container.state) }));
  }

  /** Undefined for a container that has been removed. */
  async containerStatus(id: string): Promise<ContainerStatus | undefined> {
    type Status = Wire<ContainerStatus> & { image: { image: string } | null; startedAt: number; finishedAt: number };
    const reply = await this.#read<{ status: Status | null }>('ContainerStatus', {
      request: ['Id', { id }],
      reply: 'ContainerStatusReply',
    }).catch(ignoring(NOT_FOUND));
    if (!reply?.status) return undefined;
    const { state, image, startedAt, finishedAt, ...rest } = flatten(reply.status);
    const times = { startedMs: milliseconds(startedAt), finishedMs: milliseconds(finishedAt) };
    return { ...rest, ...times, state: stateOf(state), image: image?.image ?? '' };
  }

  /** Sends SIGTERM, and SIGKILL after the grace period. */
  async stopContainer(id: string, graceSeconds = 0): Promise<void> {
    await this.#stopping(() =>
      this.#call('StopContainer', {
        request: ['StopContainer', { id, timeout: graceSeconds }],
        effect: `stop the container ${shortId(id)}`,
        timeoutMs: CHANGE_TIMEOUT_MS + graceSeconds * 1000,
      }).catch(ignoring(NOT_FOUND)),
    );
  }

  /** Kills its containers too. */
  stopSandbox(id: string): Promise<void> {
    return this.#stopping(() => this.#change('StopPodSandbox', id, 'stop the pod sandbox'));
  }

  removeSandbox(id: string): Promise<void> {
    return this.#change('RemovePodSandbox', id, 'remove the pod sandbox');
  }

  /** Starts a sandbox on the host's network, which needs no CNI, and returns its id. */
  async runSandbox(sandbox: SandboxSpec): Promise<string> {
    const { id } = await this.#call<{ id: string }>('RunPodSandbox', {
      request: ['RunSandbox', { config: sandboxConfig(sandbox) }],
      reply: 'Id',
      effect: `start the pod sandbox ${sandbox.name}`,
    });
    return id;
  }

  /** Creates a container in a sandbox that `runSandbox` started, starts it, and returns its id. */
  async runContainer(sandboxId: string, sandbox: SandboxSpec, container: ContainerSpec): Promise<string> {
    const configs = { config: containerConfig(container), sandboxConfig: sandboxConfig(sandbox) };
    const { id } = await this.#call<{ id: string }>('CreateContainer', {
      request: ['CreateContainer', { sandboxId, ...configs }],
      reply: 'Id',
      effect: `run ${commandLine(container.command)} from ${container.image}`,
    });
    await this.#change('StartContainer', id, 'start the container');
    return id;
  }

  /** containerd fails a stop with "ttrpc: closed" if the process exits at that moment. Asked again, it succeeds. */
  async #stopping(stop: () => Promise<unknown>): Promise<void> {
    const error = await stop().catch(caught(CriError));
    if (!(error instanceof CriError)) return;
    if (error.unreachable) throw error;
    await this.#host.clock.sleep(STOP_RETRY_MS);
    await stop();
  }

  async #change(method: string, id: string, action: string): Promise<void> {
    const effect = `${action} ${shortId(id)}`.trim();
    await this.#call(method, { request: ['Id', { id }], effect }).catch(ignoring(NOT_FOUND));
  }

  #read<Reply>(method: string, call: Call): Promise<Reply> {
    return this.#call(method, { ...call, readOnly: true });
  }

  async #call<Reply>(method: string, call: Call & GrpcPurpose): Promise<Reply> {
    const { socket } = this;
    const { service = 'RuntimeService', reply = 'Empty', effect } = call;
    const message = call.request ? encode(...call.request) : new Uint8Array();
    const purpose: GrpcPurpose = effect === undefined ? { readOnly: true } : { effect };
    const timeoutMs = call.timeoutMs ?? (effect ? CHANGE_TIMEOUT_MS : READ_TIMEOUT_MS);
    const answer = await this.#host.network
      .grpc({ socket, method: `/runtime.v1.${service}/${method}`, message, timeoutMs, ...purpose })
      .catch(caught(ConnectionError));
    if (answer instanceof ConnectionError) {
      const status = answer.code === 'ETIMEDOUT' ? DEADLINE_EXCEEDED : UNAVAILABLE;
      throw new CriError({ socket, method, status, details: answer.message, unreachable: answer.code });
    }
    if (answer.code !== 0) throw new CriError({ socket, method, status: answer.code, details: answer.details });
    return decode<Reply>(reply, answer.message);
  }
}

/** Exactly one of `status` and `error` is set. */
export interface RuntimeAnswer {
  status?: RuntimeStatus;
  error?: CriError;
  /** The driver that it reports over CRI, which overrides the kubelet's own. */
  reportedDriver?: CgroupDriver;
  /** That driver, or else the one in its configuration. */
  driver?: CgroupDriver;
}

export async function queryRuntime(cri: CriClient): Promise<RuntimeAnswer> {
  const answer = await Promise.all([cri.status(), cri.runtimeConfig()]).catch(caught(CriError));
  if (answer instanceof CriError) return { error: answer };
  const [status, reportedDriver] = answer;
  return { status, reportedDriver, driver: reportedDriver ?? status.settings.cgroupDriver };
}

/** Undefined if the runtime does not report it, or is unreachable. */
export async function runtimeCgroupDriver(cri: CriClient): Promise<CgroupDriver | undefined> {
  return (await queryRuntime(cri)).driver;
}
