import type { CgroupDriver } from '../model/remedy.ts';

export type Labels = Record<string, string>;

/** The labels that the kubelet puts on sandboxes and containers. */
export const POD_NAMESPACE_LABEL = 'io.kubernetes.pod.namespace';
export const POD_UID_LABEL = 'io.kubernetes.pod.uid';
export const CONTAINER_NAME_LABEL = 'io.kubernetes.container.name';

export interface RuntimeVersion {
  /** `containerd`, `cri-o` or `docker`. */
  name: string;
  version: string;
}

export interface Condition {
  status: boolean;
  reason: string;
  message: string;
}

/** A runtime's effective configuration. CRI defines no format for it, so any part may be unknown. */
export interface RuntimeSettings {
  cgroupDriver?: CgroupDriver;
  sandboxImage?: string;
  /** Where it keeps images and containers. */
  root?: string;
  snapshotter?: string;
  cniBinDirs?: string[];
  cniConfDir?: string;
  /** The name of containerd's default runtime handler. */
  handler?: string;
  /** The OCI runtime, as a name or a path. */
  runtimeBinary?: string;
  /** Where mirrors would be set up, in a folder for each registry. Unknown if there may be mirrors elsewhere. */
  registryDirs?: string[];
  /** Whether it confines containers with SELinux. */
  selinux?: boolean;
  /** The image settings are those of its files, which it may not have read yet. */
  isFromFiles?: boolean;
}

export interface RuntimeStatus {
  runtimeReady?: Condition;
  networkReady?: Condition;
  settings: RuntimeSettings;
}

/** What sandboxes and containers have in common. */
interface Item {
  id: string;
  name: string;
  attempt: number;
  createdMs: number;
  labels: Labels;
  annotations: Labels;
}

export interface Sandbox extends Item {
  namespace: string;
  uid: string;
  ready: boolean;
}

export interface Container extends Item {
  state: 'created' | 'running' | 'exited' | 'unknown';
  sandboxId: string;
}

export interface ContainerStatus extends Omit<Container, 'sandboxId'> {
  image: string;
  /** 0 until it has happened. */
  startedMs: number;
  finishedMs: number;
  exitCode: number;
  /** Such as `Error`, `OOMKilled` or `StartError`. */
  reason: string;
  message: string;
  logPath: string;
}
