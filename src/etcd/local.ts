import type { Pod } from 'kubernetes-types/core/v1';
import type { Files } from '../host/files.ts';
import { podArguments, readManifest } from '../kube/manifest.ts';
import { argumentValue } from '../model/arguments.ts';
import { DEFAULT_ETCD_DATA_DIR } from '../model/paths.ts';
import { mountedPath } from '../model/pod-mounts.ts';

/** This node's member, as its static pod describes it after extra arguments and patches. */
export interface LocalMember {
  name: string;
  peerUrl: string;
  clientUrl: string;
  /** On the host, as is `walDir`. */
  dataDir: string;
  walDir?: string;
  /** The members when this one first started. */
  initialCluster: { name: string; peerUrl: string }[];
}

export function localMemberOf(pod: Pod): LocalMember {
  const values = (name: string): string[] => argumentValue(podArguments(pod), name)?.split(',') ?? [];
  const dataVolume = pod.spec?.volumes?.find(({ name }) => name === 'etcd-data');
  const onHost = (name: string): string | undefined => values(name).map((path) => mountedPath(pod, path)?.hostPath)[0];
  return {
    name: values('name').join(','),
    peerUrl: values('initial-advertise-peer-urls')[0] ?? '',
    clientUrl: values('advertise-client-urls')[0] ?? '',
    dataDir: onHost('data-dir') ?? dataVolume?.hostPath?.path ?? values('data-dir')[0] ?? DEFAULT_ETCD_DATA_DIR,
    walDir: onHost('wal-dir'),
    initialCluster: values('initial-cluster').map((entry) => {
      const [name = '', peerUrl = ''] = entry.split('=');
      return { name, peerUrl };
    }),
  };
}

export async function readLocalMember(files: Files): Promise<LocalMember | undefined> {
  const pod = await readManifest(files, 'etcd');
  return pod && localMemberOf(pod);
}

/** Once there is a log, etcd takes its identity and its peers from that and ignores its `--initial-*` flags. */
export function hasData(files: Files, dataDir: string): Promise<boolean> {
  return files.exists(`${dataDir}/member/wal`);
}

export interface StoredMember {
  id: string;
  peerUrl: string;
  /** etcd never reuses an ID, so this is permanent. */
  removed: boolean;
}

const STORED_MEMBER = /\{"id":(\d+),"peerURLs":\["(https?:\/\/[\w.:[\]-]+)"/g;
/** The bucket `members_removed` maps a hexadecimal ID to this word, and a page holds a value right after its key. */
const REMOVED_MEMBER = /removed(?<=([0-9a-f]{1,16})removed)/g;
const LONGEST_STORED_MEMBER = 512;

/**
 * The members in a stopped member's database, which keeps each as plain JSON. It lacks what happened after the member
 * stopped, and a freed page may add one from before a restore. So this can show that a member was alone, or was
 * removed, but not that it had peers.
 */
export async function storedMembers(files: Files, dataDir: string): Promise<StoredMember[]> {
  const database = `${dataDir}/member/snap/db`;
  if (!(await files.exists(database))) return [];
  const members = new Map<string, { id: string; peerUrl: string }>();
  const removed = new Set<string>();
  let text = '';
  for await (const chunk of files.chunks(database)) {
    text = text.slice(-LONGEST_STORED_MEMBER) + chunk.toString('latin1');
    for (const [match, id = '', peerUrl = ''] of text.matchAll(STORED_MEMBER)) members.set(match, { id, peerUrl });
    for (const [, key] of text.matchAll(REMOVED_MEMBER)) removed.add(BigInt(`0x${key}`).toString());
  }
  return [...members.values()].map((member) => ({ ...member, removed: removed.has(member.id) }));
}

export function peerUrlsOf(stored: StoredMember[]): string[] {
  return [...new Set(stored.filter(({ removed }) => !removed).map(({ peerUrl }) => peerUrl))];
}

/** Those of the `storedMembers` that have not been removed. */
export async function storedPeerUrls(files: Files, dataDir: string): Promise<string[]> {
  return peerUrlsOf(await storedMembers(files, dataDir));
}
