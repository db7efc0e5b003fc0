// docs/journal.md describes this format. What a release wrote must open in every later one.
import type { Files } from '../host/files.ts';
import type { NodeSettings } from '../model/config.ts';
import { dig, digString, isObject } from '../model/json.ts';
import { JOURNAL_FILE } from '../model/paths.ts';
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
  certificatesDir: string;
  etcdDataDir?: string;
  /** Absent until it has been tried. Unless it is true, etcd's data is kept. */
  leftEtcd?: boolean;
}

export interface JournalData {
  run?: RunRecord;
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
  files: InstalledFile[];
}

export type NodeJournal = Journal<JournalData>;

function isSettings(value: unknown): boolean {
  const texts = [
    ['cluster', 'certificatesDir'],
    ['cluster', 'kubernetesVersion'],
    ['node', 'name'],
    ['node', 'criSocket'],
  ];
  return texts.every((keys) => digString(value, ...keys)) && isObject(dig(value, 'timeouts'));
}

function isRun(run: unknown): boolean {
  const isCommand = ['init', 'join'].includes(digString(run, 'command') ?? '');
  return (
    isCommand &&
    isSettings(dig(run, 'requested')) &&
    isObject(dig(run, 'phases')) &&
    Array.isArray(dig(run, 'skipPhases'))
  );
}

export const JOURNAL_FORMAT: JournalFormat<JournalData> = {
  path: JOURNAL_FILE,
  version: 1,
  empty: () => ({ files: [] }),
  isWhole(document): document is JournalData {
    const [files, run, settings] = ['files', 'run', 'settings'].map((key) => dig(document, key));
    const hasFiles = Array.isArray(files) && files.every((file) => digString(file, 'path'));
    return hasFiles && (run === undefined || isRun(run)) && (settings === undefined || isSettings(settings));
  },
};

export function openJournal(files: Files): Promise<NodeJournal> {
  return Journal.open(files, JOURNAL_FORMAT);
}

/** Drops all that is about one cluster. The installed files are about the host, and stay. */
export function forgetCluster(data: JournalData): void {
  for (const key of Object.keys(data)) if (key !== 'files') Reflect.deleteProperty(data, key);
}
