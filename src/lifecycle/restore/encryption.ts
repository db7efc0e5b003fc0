// An external etcd does not go back with the files, so it may hold objects that only newer keys can read.
import type { Pod } from 'kubernetes-types/core/v1';
import type { Files } from '../../host/files.ts';
import { podArguments, readManifest } from '../../kube/manifest.ts';
import { argumentValue } from '../../model/arguments.ts';
import { refused } from '../../model/failure.ts';
import { manifestPath } from '../../model/paths.ts';
import { mountedPath } from '../../model/pod-mounts.ts';
import { advice } from '../../model/remedy.ts';
import { parsePod } from '../backup/pod-files.ts';
import { checksumOf } from './copies.ts';
import { restoredChecksum } from './files.ts';
import type { FilesToRestore } from './input.ts';

function encryptionFileOf(pod: Pod | undefined): string | undefined {
  const path = argumentValue(podArguments(pod), 'encryption-provider-config');
  return pod && path ? mountedPath(pod, path)?.hostPath : undefined;
}

/** Refuses to replace the host's encryption file, or to take the API server from it to another or to none. */
export async function refuseOlderKeys(files: Files, restoring: FilesToRestore): Promise<void> {
  if (restoring.backup.index.etcd) return;
  const present = await readManifest(files, 'kube-apiserver');
  const next = encryptionFileOf(parsePod(restoring.contents.get(manifestPath('kube-apiserver'))) ?? present);
  const keys = next && (restoredChecksum(restoring, next) ?? (await checksumOf(files, next)));
  for (const path of [encryptionFileOf(present), next]) {
    if (!path || [undefined, keys].includes(await checksumOf(files, path))) continue;
    const cause = `${path} may hold keys that ${restoring.backup.name} lacks, and the external etcd may need them.`;
    throw refused('change-unsafe', cause, {
      remedies: [
        advice('Use a backup that was taken since that file last changed.'),
        advice(`Or, if etcd is back at the time of this backup, move ${path} away and run the command again.`),
      ],
    });
  }
}
