import type { Host } from '../host/host.ts';
import type { Evidence, Finding } from '../model/finding.ts';
import type { CgroupDriver, Remedy, WordedRemedy } from '../model/remedy.ts';
import type { HostSetting, Job, ServiceSpec, ServiceState } from '../model/service.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';

/** A position in a service's log. Only the adapter that made it knows what it means. */
export type LogMark = string;

export interface Installation {
  /** Whether a running service must restart to follow its definition. */
  changed: boolean;
  /** What the user should know, such as a definition that was replaced. */
  findings: Finding[];
}

/** Some of a service's arguments, and the file that they come from. */
export interface ArgumentSource {
  path: string;
  words: string[];
}

export interface OwnDefinition {
  /** The file that has the command line. */
  path: string;
  /** The program that it runs, if that can be told. */
  program?: string;
  /** That is a script or a shell, so the service's arguments cannot be told. */
  isWrapper?: boolean;
}

/** A shell file of the user's that is read at each start. */
export interface SettingsFile {
  path: string;
  /** The variable whose words are passed to the launcher. */
  variable: string;
}

/** Runs jobs. A job's log is read like a service's. */
export interface Scheduler {
  /** Defines the job, starts it, and makes it start at boot. */
  install(job: Job, files: InstalledFiles): Promise<boolean>;
  /** Also ends a run that is under way. */
  remove(name: string, files: InstalledFiles): Promise<boolean>;
  /** It is `running` between two runs too. */
  state(name: string): Promise<ServiceState>;
}

/** Everything about one init. Each change is idempotent, and a boolean result says whether anything changed. */
export interface InitSystem {
  /** As `--init-system` takes it. */
  name: string;
  /** As people write it: `OpenRC`. */
  title: string;
  cgroupDriver: CgroupDriver;
  /** Set by nodeboot on `none`, if that was taken only because no init was recognised. */
  isFallback?: boolean;

  /** Defines a service that is always restarted, with a log of bounded size. Does not start it. */
  install(service: ServiceSpec, files: InstalledFiles): Promise<Installation>;
  /** Makes it start at boot. Some inits also start it now. */
  enable(name: string): Promise<boolean>;
  /** Undoes `enable`, and leaves the definition. */
  disable?(name: string): Promise<void>;
  start(name: string): Promise<boolean>;
  /** Stops and starts it at once, also from a back-off; a stopped service is started. */
  restart(name: string): Promise<void>;
  /** Returns once its process is gone, and it stays stopped. Its children are left alone. */
  stop(name: string): Promise<boolean>;
  /** Stops and disables it, removes what `install` added and restores what it replaced. */
  remove(name: string, files: InstalledFiles): Promise<boolean>;

  /** Reapplies a setting at each boot, before the kubelet starts. Applying it now is up to the caller. */
  persist(setting: HostSetting, files: InstalledFiles): Promise<boolean>;

  /**
   * The arguments that its files give it, in the order of its command line: as they are `now`, or once `install` has
   * run. Without this member, nodeboot assumes that it gets those of `argumentVariables`.
   */
  arguments?(service: ServiceSpec, when: 'now' | 'installed'): Promise<ArgumentSource[]>;

  /** The existing definition, if it has a command line of the operator's own, which `install` then keeps. */
  ownDefinition?(service: ServiceSpec): Promise<OwnDefinition | undefined>;

  /** The init's own timers. Without them, a job is a service that sleeps between its runs. */
  scheduler?: Scheduler;

  state(name: string): Promise<ServiceState>;
  /** The current end of its log. */
  markLog(name: string): Promise<LogMark>;
  /** The last lines, oldest first, in bounded time and memory. */
  readLog(name: string, options: { since?: LogMark; maxLines: number }): Promise<Evidence>;

  /** Turns a remedy into text, and commands for this init. */
  word(remedy: Remedy): WordedRemedy;
}

export interface ServiceFile {
  path: string;
  content: string;
  mode: number;
}

/** Why an existing file, which nodeboot did not write, cannot be used. */
export interface Objection {
  path: string;
  /** Words that follow the path: "discards the log". */
  reason: string;
}

export interface Definition {
  files: ServiceFile[];
  /** Set if one of the files replaces one that nodeboot did not write. */
  replaces?: Objection;
  findings?: Finding[];
}

/** A service's state according to its init. */
export interface Observation {
  defined: boolean;
  enabled: boolean;
  /** Whether the init is trying to keep it running. Undefined if this user has no permission to ask. */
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
 * The minimum that an init must do: run a script, and restart it. `fromSupervisor` builds an `InitSystem` on this.
 */
export interface Supervisor {
  name: string;
  title: string;
  /** The files that make the init run `/bin/sh launcher`, and run it again whenever it ends. */
  define(service: ServiceSpec, launcher: string): Promise<Definition>;
  /** Every path that `define` may return. */
  paths(name: string): Promise<string[]>;
  observe(name: string): Promise<Observation>;
  enable(name: string): Promise<void>;
  disable(name: string): Promise<void>;
  up(name: string): Promise<void>;
  /** Signals the service's own process only. It need not wait. */
  down(name: string): Promise<void>;
  /** Cleans up the init's own leftovers, after the definition is removed. */
  tidy?(name: string): Promise<void>;
  /** Where users give the service arguments in this init's own way. */
  settings?(name: string): Promise<SettingsFile>;
  words: Vocabulary;
}

/** Passed to every adapter, so that a single-file plug-in needs no imports. */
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
