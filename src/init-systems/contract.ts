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
  /** Stops and disables it, takes away what `install` added and puts back what it replaced. */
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

export interface ServiceFile {
  path: string;
  content: string;
  mode: number;
}

/** Why somebody else's file will not do. */
export interface Objection {
  path: string;
  /** Words that follow the path: "discards the log". */
  reason: string;
}

export interface Definition {
  files: ServiceFile[];
  /** Given if one of the files takes the place of somebody else's. */
  replaces?: Objection;
  findings?: Finding[];
}

/** What an init says of a service. */
export interface Observation {
  defined: boolean;
  enabled: boolean;
  /** Whether the init means it to run. Undefined where this user may not ask. */
  up: boolean | undefined;
  /** It is not up yet, but will be unless it is stopped. */
  starting?: boolean;
  pid?: number;
}

/** An init's commands, as lines for a shell. */
export interface Vocabulary {
  status(this: void, name: string): string[];
  restart(this: void, name: string): string[];
  /** Starts it now and at every boot. */
  enable(this: void, name: string): string[];
  /** A shell file that the service reads as it starts, if the init has such a convention. */
  settingsFile?(this: void, name: string): string;
  mountCgroups?: string[];
}

/**
 * The little that differs among inits that can run a script and no more. `fromSupervisor` builds the rest on it, and
 * calls each change only when `observe` shows that it is needed.
 */
export interface Supervisor {
  name: string;
  title: string;
  /** The files that have the init run `/bin/sh launcher`, and run it again whenever it ends. */
  define(service: ServiceSpec, launcher: string): Promise<Definition>;
  /** Every path that `define` may return. */
  paths(name: string): Promise<string[]>;
  observe(name: string): Promise<Observation>;
  enable(name: string): Promise<void>;
  disable(name: string): Promise<void>;
  up(name: string): Promise<void>;
  /** Signals the service's own process only. It need not wait. */
  down(name: string): Promise<void>;
  /** Clears what the init itself has left, once the definition is gone. */
  tidy?(name: string): Promise<void>;
  words: Vocabulary;
}

/** Handed to every adapter, so that one in a lone file needs no imports. */
export interface Toolkit {
  fromSupervisor(this: void, supervisor: Supervisor): Promise<InitSystem>;
  /** Keeps services running with a detached shell loop. It starts nothing at boot. */
  respawner: Supervisor;
}

/** What an adapter's module exports by default. */
export interface InitAdapter {
  name: string;
  /** Whether this init is the one that runs the host; being installed is not enough. */
  isRunning(host: Host): Promise<boolean>;
  open(host: Host, toolkit: Toolkit): Promise<InitSystem>;
}
