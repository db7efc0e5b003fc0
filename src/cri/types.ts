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
}

export interface RuntimeStatus {
  runtimeReady?: Condition;
  networkReady?: Condition;
  settings: RuntimeSettings;
}

export interface Sandbox {
  id: string;
  name: string;
  namespace: string;
  uid: string;
  attempt: number;
  ready: boolean;
  createdMs: number;
  labels: Labels;
  annotations: Labels;
}

export type ContainerState = 'created' | 'running' | 'exited' | 'unknown';

interface ContainerRecord {
  id: string;
  name: string;
  attempt: number;
  state: ContainerState;
  createdMs: number;
  labels: Labels;
  annotations: Labels;
}

export interface Container extends ContainerRecord {
  sandboxId: string;
}

export interface ContainerStatus extends ContainerRecord {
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
