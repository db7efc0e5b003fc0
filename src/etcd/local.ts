import type { Pod } from 'kubernetes-types/core/v1';
import type { Files } from '../host/files.ts';
import { argumentValue } from '../model/arguments.ts';
import { DEFAULT_ETCD_DATA_DIR } from '../model/paths.ts';
import { podArguments, readManifest } from '../node/installed-node.ts';

/** This node's member, as its static pod describes it once extra arguments and patches have had their say. */
export interface LocalMember {
  name: string;
  peerUrl: string;
  clientUrl: string;
  dataDir: string;
  /** The members that there were when this one first started. */
  initialCluster: { name: string; peerUrl: string }[];
}

export function localMemberOf(pod: Pod): LocalMember {
  const values = (name: string): string[] => argumentValue(podArguments(pod), name)?.split(',') ?? [];
  const dataVolume = pod.spec?.volumes?.find(({ name }) => name === 'etcd-data');
  return {
    name: values('name').join(','),
    peerUrl: values('initial-advertise-peer-urls')[0] ?? '',
    clientUrl: values('advertise-client-urls')[0] ?? '',
    dataDir: dataVolume?.hostPath?.path ?? values('data-dir')[0] ?? DEFAULT_ETCD_DATA_DIR,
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

const STORED_MEMBER = /\{"id":\d+,"peerURLs":\["(https?:\/\/[\w.:[\]-]+)"/g;
const LONGEST_STORED_MEMBER = 512;

/**
 * The peer URLs in a stopped member's database, which keeps each member as plain JSON. A freed page may add one that
 * has since left, so this can show that a member was alone but not that it had company.
 */
export async function storedPeerUrls(files: Files, dataDir: string): Promise<string[]> {
  const database = `${dataDir}/member/snap/db`;
  if (!(await files.exists(database))) return [];
  const urls = new Set<string>();
  let text = '';
  for await (const chunk of files.chunks(database)) {
    text = text.slice(-LONGEST_STORED_MEMBER) + chunk.toString('latin1');
    for (const [, url = ''] of text.matchAll(STORED_MEMBER)) urls.add(url);
  }
  return [...urls];
}
