import type { Host } from '../host/host.ts';
import type { Evidence, Finding } from '../model/finding.ts';
import type { CgroupDriver, Remedy, WordedRemedy } from '../model/remedy.ts';
import type { HostSetting, ServiceSpec, ServiceState } from '../model/service.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';

/** A place in a service's log. Only the adapter that made it knows what it means. */
export type LogMark = string;

export interface Installation {
  /** Whether a running service must restart to follow its definition. */
  changed: boolean;
  /** What the user should know, such as a definition that was replaced. */
  findings: Finding[];
}

/** Everything about one init. Each change converges, and those that return a boolean tell whether they had to act. */
export interface InitSystem {
  /** As `--init-system` takes it. */
  name: string;
  /** As people write it: `OpenRC`. */
  title: string;
  cgroupDriver: CgroupDriver;

  /** Defines a service that respawns for ever and whose log is kept and bounded. It does not start it. */
  install(service: ServiceSpec, files: InstalledFiles): Promise<Installation>;
  /** Has it start at boot. Some inits also start it now. */
  enable(name: string): Promise<boolean>;
  start(name: string): Promise<boolean>;
  /** Stops and starts it at once, also from a back-off; a stopped service is started. */
  restart(name: string): Promise<void>;
  /** Returns once its process is gone, and it stays stopped. Its children are left alone. */
  stop(name: string): Promise<boolean>;
  /** Takes away what `install` added and puts back what it replaced. */
  remove(name: string, files: InstalledFiles): Promise<boolean>;

  /** Has a setting hold again after each boot, before the kubelet starts. Applying it now is up to the caller. */
  persist(setting: HostSetting, files: InstalledFiles): Promise<boolean>;

  state(name: string): Promise<ServiceState>;
  /** The present end of its log. */
  markLog(name: string): Promise<LogMark>;
  /** The last lines, oldest first, in bounded time and memory. */
  readLog(name: string, options: { since?: LogMark; maxLines: number }): Promise<Evidence>;

  word(remedy: Remedy): WordedRemedy;
}

/** What an adapter's module exports by default. */
export interface InitAdapter {
  name: string;
  /** Whether this init is the one that runs the host; being installed is not enough. */
  isRunning(host: Host): Promise<boolean>;
  open(host: Host): Promise<InitSystem>;
}
