// Writes an archive's files to the host.
import { createHash } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import type { FileInfo } from '../../host/disk.ts';
import type { Files } from '../../host/files.ts';
import type { Host } from '../../host/host.ts';
import type { NodeRegistration } from '../../model/config.ts';
import { sameMeaning } from '../../model/json.ts';
import { KUBERNETES_DIR, MANIFESTS_DIR } from '../../model/paths.ts';
import { isWithin } from '../../model/pod-mounts.ts';
import type { NodeContext } from '../../node/context.ts';
import { changeableFiles, checksumOf } from '../../node/copies.ts';
import { pemBlocks } from '../../pki/certificate.ts';
import * as store from '../../pki/kubelet-credentials.ts';
import { FILES_PREFIX, type BackupIndex, type Permissions } from '../backup/format.ts';
import { isLog, isSharedDirectory, isSystemPath } from '../backup/host-paths.ts';
import { outputOf, parsePod } from '../backup/pod-files.ts';
import { archivedPki, readEntries, type Backup } from '../backup/read.ts';
import { contentToWrite, setPermissions } from './copies.ts';
import type { FilesToRestore } from './input.ts';

function kubeletPemOf({ settings }: BackupIndex): string {
  return store.kubeletClientPem(store.kubeletPkiDir(settings.node));
}

/** Excludes the kubelet's certificate, which is valid for one node name and is restored separately. */
function plainFiles({ index }: Backup): [string, Permissions][] {
  return Object.entries(index.files).filter(([path]) => path !== kubeletPemOf(index));
}

function hasPermissions(info: FileInfo | undefined, { mode, owner }: Permissions): boolean {
  return info?.mode === mode && (!owner || sameMeaning(info.owner, owner));
}

/** The checksum of what the restore writes there, if it writes anything. */
export function restoredChecksum({ backup, contents }: FilesToRestore, path: string): string | undefined {
  const text = contents.get(path);
  if (text !== undefined) return createHash('sha256').update(text).digest('hex');
  return path in backup.index.files ? backup.entries.get(FILES_PREFIX + path)?.checksum : undefined;
}

async function contentDiffers({ host, input }: NodeContext<FilesToRestore>, path: string): Promise<boolean> {
  return (await checksumOf(host.files, path)) !== restoredChecksum(input, path);
}

export interface ReplacedFile {
  path: string;
  copy: string;
}

/** The host's files whose content the restore will change. */
export async function filesToReplace(context: NodeContext<FilesToRestore>): Promise<ReplacedFile[]> {
  const { host } = context;
  const { backup, contents, copies } = context.input;
  const replaced: ReplacedFile[] = [];
  for (const path of new Set([...plainFiles(backup).map(([one]) => one), ...contents.keys()].toSorted())) {
    if (!(await host.files.exists(path)) || !(await contentDiffers(context, path))) continue;
    replaced.push({ path, copy: await copies.copyPath(path) });
  }
  return replaced;
}

/** Copies everything that the restore may replace. This runs before anything is stopped, since the disk may be full. */
export async function saveCopies(context: NodeContext<FilesToRestore>): Promise<void> {
  const { host, settings } = context;
  const { backup, copies } = context.input;
  const parentsFirst = Object.entries(backup.index.directories).toSorted(([a], [b]) => a.length - b.length);
  for (const [path, permissions] of parentsFirst) {
    if (!isSharedDirectory(path) && !hasPermissions(await host.files.stat(path), permissions)) await copies.save(path);
  }
  for (const [path, permissions] of plainFiles(backup)) {
    if (!hasPermissions(await host.files.stat(path), permissions) || (await contentDiffers(context, path)))
      await copies.save(path);
  }
  // These are regenerated if they are not valid for this host.
  for (const path of [...changeableFiles(settings), kubeletPemOf(backup.index)]) await copies.save(path);
}

/** Creates a path's parents and its archived link, unless the host has them. Returns the path to write to. */
async function preparePath(context: NodeContext<FilesToRestore>, path: string): Promise<string> {
  const { host } = context;
  const { backup, copies } = context.input;
  await makeDirectory(context, dirname(path));
  const link = backup.index.links[path];
  if (!link || (await host.files.exists(path))) return path;
  const target = resolve((await host.files.realPath(dirname(path))) ?? dirname(path), link);
  await makeDirectory(context, dirname(target));
  await copies.save(target);
  await host.files.symlink(link, path);
  return target;
}

async function makeDirectory(context: NodeContext<FilesToRestore>, path: string): Promise<void> {
  const { host, settings } = context;
  const { backup } = context.input;
  if (await host.files.exists(path)) return;
  // Format 1 has no directory modes, and a key may have been protected only by its directory.
  const isOpen = path === KUBERNETES_DIR || isWithin(path, settings.cluster.certificatesDir) || isSharedDirectory(path);
  const permissions = backup.index.directories[path] ?? { mode: isOpen ? 0o755 : 0o700 };
  const place = await preparePath(context, path);
  await host.files.makeDirectory(place, permissions.mode);
  await setPermissions(host.files, place, permissions);
}

/** The kubelet does not start a pod with a missing hostPath, and the backup does not include a pod's output. */
async function makeMountPoints(context: NodeContext<FilesToRestore>): Promise<void> {
  const { files } = context.host;
  const pods = [...context.input.contents].flatMap(
    ([path, text]) => (dirname(path) === MANIFESTS_DIR && parsePod(text)) || [],
  );
  const isOutput = outputOf(pods);
  for (const { hostPath } of pods.flatMap(({ spec }) => spec?.volumes ?? [])) {
    if (!hostPath || (await files.exists(hostPath.path))) continue;
    const path = resolve(hostPath.path);
    if (hostPath.type === 'Directory' && (!isSystemPath(path) || isWithin(path, '/var/log')))
      await makeDirectory(context, path);
    if (!hostPath.type?.startsWith('File') || !(isOutput(path) || isLog(path))) continue;
    await files.write(await preparePath(context, path), '', 0o600);
  }
}

async function restoreKubeletCertificate(host: Host, node: NodeRegistration, backup: Backup): Promise<void> {
  const pem = node.name === backup.index.settings.node.name ? backup.texts.get(kubeletPemOf(backup.index)) : undefined;
  if (!pem || (await store.hasValidKubeletCertificate(host, node, archivedPki(backup, 'ca.crt') ?? ''))) return;
  const [certificates, keys] = ['CERTIFICATE', 'PRIVATE KEY'].map((label) => pemBlocks(pem, label).join(''));
  await store.storeKubeletCertificate(host.files, certificates ?? '', keys ?? '', store.kubeletPkiDir(node));
}

/** Runs again after certificates are reissued, since that gives them the default modes. */
export async function restorePermissions(files: Files, backup: Backup): Promise<void> {
  for (const [path, permissions] of plainFiles(backup)) await setPermissions(files, path, permissions);
}

export async function restoreFiles(context: NodeContext<FilesToRestore>): Promise<void> {
  const { host } = context;
  const { backup, contents } = context.input;
  const { files } = host;
  const { index } = backup;
  for (const [path, permissions] of Object.entries(index.directories)) {
    await makeDirectory(context, path);
    if (!isSharedDirectory(path)) await setPermissions(files, path, permissions);
  }

  const changed: string[] = [];
  for (const [path] of plainFiles(backup)) if (await contentDiffers(context, path)) changed.push(FILES_PREFIX + path);
  for await (const { name, chunks } of readEntries(host, backup, changed)) {
    const path = name.slice(FILES_PREFIX.length);
    const { mode = 0o600, owner } = index.files[path] ?? {};
    const size = backup.entries.get(name)?.size ?? 0;
    const content = contents.get(path) ?? (await contentToWrite(host, size, () => chunks));
    await files.write(await preparePath(context, path), content, mode, owner);
  }
  for (const [path, text] of contents) {
    if (!(path in index.files)) await files.ensure(path, text, (await files.stat(path))?.mode ?? 0o600);
  }
  for (const [path, target] of Object.entries(index.links)) {
    if (path !== kubeletPemOf(index) && !(await files.lstat(path))) await files.symlink(target, path);
  }
  await restorePermissions(files, backup);
  await makeMountPoints(context);
  await restoreKubeletCertificate(host, context.settings.node, backup);
}
