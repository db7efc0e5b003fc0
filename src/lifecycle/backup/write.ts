import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { pack, type Pack } from 'tar-stream';
import { surveyFromThisNode } from '../../etcd/access.ts';
import { hasQuorum, throughHealthy } from '../../etcd/health.ts';
import { lostQuorum, rethrowExplained } from '../../etcd/obstacles.ts';
import type { Host } from '../../host/host.ts';
import type { Workplace } from '../../host/wait.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { warningFinding } from '../../model/finding.ts';
import type { InstalledNode } from '../../node/installed-node.ts';
import { filesToBackUp } from './contents.ts';
import * as format from './format.ts';

interface Entry {
  name: string;
  size: number;
  content: Iterable<Buffer> | AsyncIterable<Buffer>;
}

function small(name: string, content: Buffer): Entry {
  return { name, size: content.length, content: [content] };
}

async function fill(archive: Pack, entries: Entry[], mtime: Date): Promise<void> {
  const add = async ({ name, size, content }: Entry): Promise<string> => {
    const hash = createHash('sha256');
    async function* hashed(): AsyncGenerator<Buffer> {
      for await (const chunk of content) {
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline(Readable.from(hashed()), archive.entry({ name, size, mode: format.ARCHIVE_MODE, mtime }));
    return `${hash.digest('hex')}  ${name}\n`;
  };
  let checksums = '';
  for (const entry of entries) checksums += await add(entry);
  await add(small(format.CHECKSUMS_ENTRY, Buffer.from(checksums)));
  archive.finalize();
}

/** Writes the archive in one step, and in bounded memory. `snapshot` is a file that holds one. */
export async function writeArchive(
  { files }: Host,
  path: string,
  { index, contents, snapshot }: { index: format.BackupIndex; contents: Map<string, Buffer>; snapshot?: string },
): Promise<void> {
  const size = snapshot && (await files.stat(snapshot))?.size;
  const entries = [
    small(format.INDEX_ENTRY, Buffer.from(`${JSON.stringify(index, null, 2)}\n`)),
    ...[...contents].map(([file, content]) => small(format.FILES_PREFIX + file, content)),
    ...(size ? [{ name: format.SNAPSHOT_ENTRY, size, content: files.chunks(snapshot) }] : []),
  ];
  const [archive, compressed] = [pack(), createGzip({ level: 1 })];
  // Any error reaches the writer through the streams, which then leaves no file.
  pipeline(archive, compressed).catch(() => {});
  fill(archive, entries, new Date(index.createdAt)).catch((error: Error) => compressed.destroy(error));
  await files.write(path, compressed, format.ARCHIVE_MODE);
}

async function saveSnapshot(workplace: Workplace, path: string): Promise<format.BackupIndex['etcd']> {
  const { host } = workplace;
  const { etcd, members } = await surveyFromThisNode(workplace);
  // A member that is cut off still has its data, and that is when a backup is wanted most.
  if (!hasQuorum(members)) workplace.report({ ...lostQuorum(members), severity: 'warning' });
  const answering = members.flatMap(({ status, clientUrls }) => (status ? clientUrls : []));
  const source = hasQuorum(members) ? throughHealthy(etcd, members) : etcd.at(...answering);
  workplace.progress("taking etcd's snapshot");
  await host.settle(() => host.files.write(path, source.snapshot(), format.ARCHIVE_MODE).catch(rethrowExplained));
  return { members: members.map(({ name, clientUrls }) => ({ name, clientUrls })) };
}

export async function writeBackup(
  workplace: Workplace,
  path: string,
  { installed, settings }: { installed: InstalledNode; settings: ControlPlaneSettings },
): Promise<format.BackupIndex> {
  const { host } = workplace;
  // tar needs an entry's size before its content.
  const snapshot = join(dirname(path), `.${basename(path)}.snapshot`);
  const contents = new Map<string, Buffer>();
  const modes: Record<string, number> = {};
  for (const file of await filesToBackUp(workplace, installed, settings)) {
    const [content, info] = await Promise.all([host.files.readBytes(file), host.files.stat(file)]);
    if (!content || !info) continue;
    contents.set(file, content);
    modes[file] = info.mode;
  }
  if (!installed.manifests.etcd) {
    workplace.report(warningFinding('backup-incomplete', 'etcd is external, so its data is not in this backup.'));
  }
  try {
    const etcd = installed.manifests.etcd && (await saveSnapshot(workplace, snapshot));
    const createdAt = timestamp(host.clock.now());
    const index = { formatVersion: format.BACKUP_FORMAT_VERSION, createdAt, settings, etcd, files: modes };
    workplace.progress(`writing ${path}`);
    await writeArchive(host, path, { index, contents, snapshot });
    return index;
  } finally {
    await host.files.remove(snapshot);
  }
}
