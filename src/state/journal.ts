// docs/journal.md describes this format. What a release wrote must open in every later one.
import * as z from 'zod';
import type { Files } from '../host/files.ts';
import type { NodeSettings } from '../model/config.ts';
import type { JsonObject } from '../model/json.ts';
import { JOURNAL_FILE, type StaticPodName } from '../model/paths.ts';
import type { PhaseResult } from '../pipeline/events.ts';
import { Journal, type JournalFormat } from '../pipeline/journal.ts';

export type SetUpCommand = 'init' | 'join';

/** The `init` or `join` that made this node, or is making it. */
export interface RunRecord {
  command: SetUpCommand;
  startedAt: string;
  finishedAt?: string;
  /** What the command asked for. Running it again is judged against this, whatever has happened to the node since. */
  requested: NodeSettings;
  skipPhases: string[];
  /** The address that `join` was given, and the URL that the cluster then named as its own. */
  endpoint?: string;
  server?: string;
  /** The public halves of `init`'s bootstrap tokens. */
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
}

/** What a reset must remember, since it deletes the files that tell. */
export interface ResetRecord {
  nodeName?: string;
  criSocket: string;
  /** Absent where no directory holds this node's certificates. */
  certificatesDir?: string;
  /** The kubelet's `root-dir` and `cert-dir`. A record without them has a `certificatesDir` that nobody checked. */
  kubelet?: { rootDirs: string[]; certDirs: string[] };
  etcdDataDir?: string;
  etcdWalDir?: string;
  /** Set where etcd is not known to be this node's own. Its member, data and certificates then stay. */
  sparesEtcd?: boolean;
  /** Absent until it has been tried. Unless it is true, etcd's data is kept. */
  leftEtcd?: boolean;
  /** Where the files of a member that has not left are copied. */
  copyDir?: string;
  /** Absent where that is not known. */
  clusterLivesOn?: boolean;
}

export type ChangeCommand = 'upgrade' | 'reconfigure' | 'certs renew' | 'restore';

/** What the settings made of each document, without the operator's edits: by a file's path, or as `Kind/name`. */
export type Generated = Record<string, JsonObject>;

/** Which documents the user gave. The others may have been read from a journal that the cluster has outgrown. */
export interface GivenDocuments {
  cluster: boolean;
  kubelet: boolean;
  proxy: boolean;
}

/** A change to a finished node, from before its first write until it has been completed or undone. */
export interface ChangeRecord {
  command: ChangeCommand;
  startedAt: string;
  from: NodeSettings;
  to: NodeSettings;
  given?: GivenDocuments;
  discardEdits?: boolean;
  previous?: {
    /** Each has a copy under `PREVIOUS_FILES_DIR`, unless it did not exist. */
    files: string[];
    podUids: Partial<Record<StaticPodName, string>>;
  };
  /** There is no going back: the node did not work beforehand, or the cluster has heard of the change. */
  forwardOnly?: boolean;
  /** The documents that it has begun to write. */
  generated?: Generated;
  /** An addon's old pod template and the revisions of its old pods, until a new pod has been seen to work. */
  addons?: Partial<Record<string, { template: JsonObject; revisions: string[] }>>;
  kubeletRestartedAt?: string;
  /** The archive that an upgrade wrote first. */
  backup?: string;
  /** The checksum of the archive whose snapshot a restore has put in place. */
  restored?: string;
}

export interface JournalData {
  run?: RunRecord;
  change?: ChangeRecord;
  /** Only read: a journal of 0.1.0 has it where a renewal had yet to restart the kubelet. */
  kubeletRestartDue?: true;
  /** By path, the hash of what a running component has read, while a run may change that. */
  loaded?: Record<string, string>;
  generated?: Generated;
  /** The settings that were last applied, for when the cluster cannot be asked. */
  settings?: NodeSettings;
  /** A name or an adapter's path, if `--init-system` gave one. */
  initSystem?: string;
  /** Tells this cluster from a later one, since `kubeadm reset` leaves the journal behind. */
  caFingerprint?: string;
  /** Those that nodeboot generated, until the run has finished. */
  secrets?: { tokens?: string[]; certificateKey?: string };
  /** Set before the member is added, and cleared once it votes. */
  etcdMember?: { peerUrl: string };
  reset?: ResetRecord;
  /** Set by a `remove-etcd-member` that ran without `cleanup-node`, which then erases a last member's data too. */
  etcdMemberRemoved?: true;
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

/** Drops all that is about one cluster. The installed files are about the host, and stay. */
export function forgetCluster(data: JournalData): void {
  for (const key of Object.keys(data)) if (key !== 'files') Reflect.deleteProperty(data, key);
}
