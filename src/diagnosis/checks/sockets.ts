import ipaddr from 'ipaddr.js';
import type { Files } from '../../host/files.ts';
import { listProcesses, type ProcessInfo } from '../../host/process-table.ts';

export interface Listener {
  address: string;
  port: number;
  inode: string;
}

const LISTEN = '0A';
export const ESTABLISHED = '01';

export function tcpListeners(files: Files): Promise<Listener[]> {
  return tcpSockets(files, LISTEN);
}

/** The local end of each socket in that state. */
export async function tcpSockets(files: Files, wanted: string): Promise<Listener[]> {
  const tables = await Promise.all(['/proc/net/tcp', '/proc/net/tcp6'].map((path) => files.tryRead(path)));
  return tables
    .join('\n')
    .split('\n')
    .flatMap((line) => {
      const [, local = '', , state, , , , , , inode = ''] = line.trim().split(/\s+/);
      if (state !== wanted) return [];
      const [address = '', port = ''] = local.split(':');
      const bytes = Buffer.from(address, 'hex').swap32();
      return {
        address: ipaddr.process(ipaddr.fromByteArray([...bytes]).toString()).toString(),
        port: parseInt(port, 16),
        inode,
      };
    });
}

export async function unixSocketInodes(files: Files, path: string): Promise<string[]> {
  const rows = (await files.tryRead('/proc/net/unix'))?.split('\n').map((line) => line.split(/\s+/)) ?? [];
  const withoutVar = (name = ''): string => name.replace(/^\/var\/run\//, '/run/');
  return rows.filter((row) => withoutVar(row[7]) === withoutVar(path)).map((row) => row[6] ?? '');
}

/** The process that has one of these sockets open. The search is slow, so `likely` names where to look first. */
export async function socketHolder(files: Files, inodes: string[], likely: string): Promise<ProcessInfo | undefined> {
  const links = new Set(inodes.map((inode) => `socket:[${inode}]`));
  const isLikely = ({ name }: ProcessInfo): number => Number(name === likely.slice(0, 15));
  const processes = (await listProcesses(files)).toSorted((one, other) => isLikely(other) - isLikely(one));
  for (const process of processes) {
    const directory = `/proc/${process.pid}/fd`;
    const descriptors = await files.list(directory).catch(() => []);
    const targets = await Promise.all(descriptors.map((fd) => files.readLink(`${directory}/${fd}`).catch(() => '')));
    if (targets.some((target) => links.has(target ?? ''))) return process;
  }
  return undefined;
}
