// docs/formats.md describes this format. What a release wrote must open in every later one.
import * as z from 'zod';
import type { Files } from '../host/files.ts';
import type { NodeSettings } from '../model/config.ts';
import type { JsonObject } from '../model/json.ts';
import { JOURNAL_FILE, type StaticPodName } from '../model/paths.ts';
import type { ProgramName } from '../model/programs.ts';
import type { PhaseResult } from '../pipeline/events.ts';
import { Journal, type JournalFormat } from '../pipeline/journal.ts';

export type SetupCommand = 'init' | 'join';

/** The `init` or `join` that set this node up, or is doing so. */
export interface RunRecord {
  command: SetupCommand;
  startedAt: string;
  finishedAt?: string;
  /** What the command asked for. A rerun is compared with this, even if the node has changed since. */
  requested: NodeSettings;
  skipPhases: string[];
  /** The address that `join` was given, and the URL that discovery then returned. */
  endpoint?: string;
  server?: string;
  /** The IDs of `init`'s bootstrap tokens. */
  tokenIds?: string[];
  /** The last result of each phase, over all attempts. */
  phases: Record<string, Pick<PhaseResult, 'status' | 'ms'>>;
  failure?: { at: string; phase?: string; id: string; cause: string };
}

export interface InstalledFile {
  path: string;
  /** Where the file that it replaced is kept, and that file's mode. */
  copy?: string;
  mode?: number;
  /** The target of the symbolic link that it replaced. */
  link?: string;
  /** Of what nodeboot last wrote. Release 0.1.0 did not record it. */
  sha256?: string;
}

/** What a reset must remember, since it deletes the files that this comes from. */
export interface ResetRecord {
  nodeName?: string;
  criSocket: string;
  /** Absent if no directory holds this node's certificates. */
  certificatesDir?: string;
  /** The kubelet's `root-dir` and `cert-dir`. In a record without them, `certificatesDir` is unverified. */
  kubelet?: { rootDirs: string[]; certDirs: string[] };
  etcdDataDir?: string;
  etcdWalDir?: string;
  /** Set if etcd is not known to belong to this node. Its member, data and certificates are then kept. */
  sparesEtcd?: boolean;
  /** Whether the member was removed; absent until that is tried. Unless it is true, etcd's data is kept. */
  leftEtcd?: boolean;
  /** Where the files of a member that has not left are copied. */
  copyDir?: string;
  /** Whether the cluster has other control planes. Absent if unknown. */
  clusterLivesOn?: boolean;
}

export type ChangeCommand = 'upgrade' | 'reconfigure' | 'certs renew' | 'secrets rotate-key' | 'restore';

/** These change no settings, and `maintain` finishes them. */
export const ROUTINE_COMMANDS: ChangeCommand[] = ['certs renew', 'secrets rotate-key'];

/** Each document as generated from the settings, without manual edits. The key is a path or `Kind/name`. */
export type Generated = Record<string, JsonObject>;

/** Which documents the user gave. The others may come from a journal that is older than the cluster's settings. */
export interface GivenDocuments {
  cluster: boolean;
  kubelet: boolean;
  proxy: boolean;
  nodeboot?: boolean;
}

/** A change to a node that is set up. It is kept from before the first write until it completes or is rolled back. */
export interface ChangeRecord {
  command: ChangeCommand;
  startedAt: string;
  from: NodeSettings;
  to: NodeSettings;
  given?: GivenDocuments;
  discardEdits?: boolean;
  /** Set if every attempt so far stayed within this phase. */
  phase?: string;
  previous?: {
    /** Each has a copy under `PREVIOUS_FILES_DIR`, unless it did not exist. */
    files: string[];
    podUids: Partial<Record<StaticPodName, string>>;
  };
  /** It cannot be rolled back: the node was unhealthy beforehand, or the change has reached the cluster. */
  forwardOnly?: boolean;
  /** The documents that it has begun to write. */
  generated?: Generated;
  /** An addon's old pod template and the revisions of its old pods, until a new pod is healthy. */
  addons?: Partial<Record<string, { template: JsonObject; revisions: string[] }>>;
  kubeletRestartedAt?: string;
  /** The archive that an upgrade wrote first. */
  backup?: string;
  /** The checksum of the archive whose snapshot a restore has put in place. */
  restored?: string;
}

export interface InstalledProgram {
  /** Absent until all its files are in place. */
  version?: string;
  /** By path, the checksums that nodeboot's own file may have: two while it is being replaced. */
  files: Record<string, string[]>;
}

/** What `install` has put on this host, apart from containerd's configuration and service, which are among `files`. */
export interface InstallRecord {
  programs: Partial<Record<ProgramName, InstalledProgram>>;
  /** The directories that it created. */
  directories: string[];
  /** The images that it pinned, and whether it imported each. */
  images: Record<string, { imported: boolean }>;
  criSocket?: string;
  /** What it did about containerd's service. */
  service?: { defined?: true; enabled?: true; started?: true };
  initSystem?: string;
  /** From `--mirror` and `--checksums mirror`, for later upgrades. */
  mirror?: string;
  checksums?: string;
}

export interface JournalData {
  run?: RunRecord;
  change?: ChangeRecord;
  /** No longer written. 0.1.0 set it while a renewal still had to restart the kubelet. */
  kubeletRestartDue?: true;
  /** By path, the hash of what a running component has read, while a run may change that. */
  loaded?: Record<string, string>;
  generated?: Generated;
  /** The settings that were last applied, for when the cluster is unreachable. */
  settings?: NodeSettings;
  /** A name or an adapter's path, if `--init-system` gave one. */
  initSystem?: string;
  /** Whether a kubelet service of someone else's started at boot before `init` or `join`, which `reset` restores. */
  kubeletWasEnabled?: boolean;
  /** Distinguishes this cluster from a later one, since `kubeadm reset` leaves the journal behind. */
  caFingerprint?: string;
  /** Generated secrets, kept until the run completes. */
  secrets?: { tokens?: string[]; certificateKey?: string };
  /** Set before the member is added, and cleared once it is promoted. */
  etcdMember?: { peerUrl: string };
  reset?: ResetRecord;
  /** Set by a `remove-etcd-member` that ran without `cleanup-node`, which then erases a last member's data too. */
  etcdMemberRemoved?: true;
  install?: InstallRecord;
  files: InstalledFile[];
}

export type NodeJournal = Journal<JournalData>;

const text = z.string().min(1);

/** Only the fields that the code cannot do without, so that what any release stored passes. */
export const storedSettings = z.object({
  cluster: z.object({ certificatesDir: text, kubernetesVersion: text }),
  node: z.object({ name: text, criSocket: text }),
  timeouts: z.object({}),
});

const storedJournal = z.object({
  files: z.array(z.object({ path: text })),
  settings: storedSettings.optional(),
  run: z
    .object({
      command: z.enum(['init', 'join']),
      requested: storedSettings,
      phases: z.object({}),
      skipPhases: z.array(z.unknown()),
    })
    .optional(),
  install: z.object({ programs: z.object({}), directories: z.array(text), images: z.object({}) }).optional(),
  change: z.object({ from: storedSettings, to: storedSettings, startedAt: text }).optional(),
});

export const JOURNAL_FORMAT: JournalFormat<JournalData> = {
  path: JOURNAL_FILE,
  version: 1,
  empty: () => ({ files: [] }),
  isValid: (document): document is JournalData => storedJournal.safeParse(document).success,
};

export function openJournal(files: Files): Promise<NodeJournal> {
  return Journal.open(files, JOURNAL_FORMAT);
}

/** Drops everything about the cluster. The installed programs and files belong to the host, and are kept. */
export function forgetCluster(data: JournalData): void {
  for (const key of Object.keys(data)) if (key !== 'files' && key !== 'install') Reflect.deleteProperty(data, key);
}

/** What a run's recorded phases show. Released journals hold these names, so a renamed phase must stay listed. */
export const RECORDED_PHASES = {
  hostChecked: ['preflight'],
  clusterRan: ['wait-control-plane/apiserver-start', 'etcd-join', 'kubelet-wait-bootstrap'],
  apiServerReady: ['wait-control-plane/apiserver'],
  podRangeAssigned: ['wait-control-plane/controller-manager'],
  etcdStarted: ['etcd/local', 'etcd-join', 'kubelet-start'],
};

/** Whether any of these phases has succeeded. */
export function hasPassed({ phases }: RunRecord, names: string[]): boolean {
  return names.some((name) => ['changed', 'unchanged'].includes(phases[name]?.status ?? ''));
}
