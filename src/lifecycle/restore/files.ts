import { dirname } from 'node:path';
import type { Files } from '../../host/files.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { manifestPath, MANIFESTS_DIR, STATE_DIR } from '../../model/paths.ts';
import type { NodeWork } from '../../node/context.ts';
import { pemBlocks } from '../../pki/certificate.ts';
import { SECRET_MODE } from '../../pki/inventory.ts';
import * as store from '../../pki/kubelet-credentials.ts';
import type { Backup } from '../backup/read.ts';
import { archivedPki } from './guards.ts';
import { relocated } from './settings.ts';

type Work = NodeWork<ControlPlaneSettings>;

/** The first copy stands, since a second attempt would find what the first one wrote. */
async function setAside(files: Files, path: string, folder: string): Promise<boolean> {
  if (!(await files.exists(path))) return false;
  await files.makeDirectory(STATE_DIR, 0o700);
  await files.makeDirectory(dirname(folder), 0o700);
  await files.makeDirectory(folder, 0o700);
  if (!(await files.exists(folder + path))) await files.copy(path, folder + path);
  return true;
}

async function restoreKubeletCertificate(
  { host, settings: { node } }: Work,
  backup: Backup,
  pem: string,
): Promise<void> {
  const isOwn = node.name === backup.index.settings.node.name;
  if (!isOwn || (await store.hasValidKubeletCertificate(host, node, archivedPki(backup, 'ca.crt') ?? ''))) return;
  const [certificates, keys] = ['CERTIFICATE', 'PRIVATE KEY'].map((label) => pemBlocks(pem, label).join(''));
  await store.storeKubeletCertificate(host.files, certificates ?? '', keys ?? '', store.kubeletPkiDir(node));
}

/** Puts the archive's files in place, but for etcd's manifest. Returns whether it copied any other into `folder`. */
export async function restoreFiles(work: Work, backup: Backup, folder: string): Promise<boolean> {
  const { files } = work.host;
  const old = backup.index.settings;
  const kubeletPem = store.kubeletClientPem(store.kubeletPkiDir(old.node));
  const etcdManifest = manifestPath('etcd');
  let keptAny = await setAside(files, etcdManifest, folder);
  await files.remove(etcdManifest);
  await files.makeDirectory(MANIFESTS_DIR, 0o700);

  for (const [path, archived] of backup.files) {
    if (path === kubeletPem) await restoreKubeletCertificate(work, backup, archived.toString());
    if (path === kubeletPem || path === etcdManifest) continue;
    const content =
      dirname(path) === MANIFESTS_DIR ? Buffer.from(relocated(archived.toString(), old, work.settings)) : archived;
    if ((await files.readBytes(path))?.equals(content)) continue;
    keptAny = (await setAside(files, path, folder)) || keptAny;
    await files.write(path, content, backup.index.files[path] ?? SECRET_MODE);
  }
  return keptAny;
}
