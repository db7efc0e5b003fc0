import type { Remedy } from './remedy.ts';

/** A program that an init is to keep running, in terms that no init owns. */
export interface ServiceSpec {
  name: string;
  description: string;
  program: string;
  arguments: string[];
  /** Read at each start, in this order. Any of them may be absent. */
  environmentFiles: string[];
  /** Variables from those files whose words follow `arguments`. */
  argumentVariables: string[];
  /** A definition from elsewhere will do only if it names each of these. */
  requiredFiles: string[];
  /** May hold a proxy's password. */
  environment: Record<string, string>;
  /** Made before each start. */
  directories: string[];
  /** Services that start first, where the init knows them. */
  after: string[];
}

export interface ServiceState {
  /**
   * `exiting` is a service that ended and that the init starts again. It shows from the first exit, and may linger
   * until a new process has lasted five seconds.
   */
  status: 'absent' | 'stopped' | 'running' | 'exiting' | 'unknown';
  /** Whether it starts at boot. True where that is up to something that nodeboot cannot see, such as an entrypoint. */
  enabled: boolean;
  /** The program's own process, and not its supervisor's. */
  pid?: number;
}

/** A setting of the kernel's that a reboot would undo. */
export type HostSetting = Extract<
  Remedy,
  { kind: 'persist-sysctl' | 'load-module' | 'share-mounts' | 'mount-cgroups' | 'disable-swap' }
>;
