import type { Remedy } from './remedy.ts';

/** A service, described independently of any init system. */
export interface ServiceSpec {
  name: string;
  description: string;
  program: string;
  arguments: string[];
  /** Read at each start, in this order. Any of them may be absent. */
  environmentFiles: string[];
  /** Variables from those files whose words follow `arguments`. */
  argumentVariables: string[];
  /** An existing service definition is reused only if it refers to each of these. */
  requiredFiles: string[];
  /** May hold a proxy's password. */
  environment: Record<string, string>;
  /** Created before each start. */
  directories: string[];
  /** Applied before each start, in this order. */
  hostSettings?: HostSetting[];
  /** It starts containers, and so needs cgroups of its own to manage, and limits that suit them. */
  runsContainers?: boolean;
  /** Services that start first, if the init system has them. */
  after: string[];
}

export interface ServiceState {
  /**
   * `exiting` is a service that exited and is being restarted. It is reported from the first exit, and possibly
   * until a new process has run for five seconds.
   */
  status: 'absent' | 'stopped' | 'running' | 'exiting' | 'unknown';
  /** Whether it starts at boot. True if that depends on something that nodeboot cannot see, such as an entrypoint. */
  enabled: boolean;
  /** It runs, but neither a service nor a known boot script starts it. */
  unmanaged?: boolean;
  /** The program's own process, and not its supervisor's. */
  pid?: number;
}

/** A kernel setting that a reboot would undo. */
export type HostSetting = Extract<
  Remedy,
  { kind: 'persist-sysctl' | 'load-module' | 'share-mounts' | 'mount-cgroups' | 'disable-swap' }
>;

/** A command that is run again and again, from boot on. Two runs never overlap. */
export interface Job {
  name: string;
  description: string;
  command: string[];
  /** From the end of one run to the start of the next. */
  pauseSeconds: number;
}
