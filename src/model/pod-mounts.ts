import { join } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';

export function isWithin(path: string, directory: string): boolean {
  return join(path, '/').startsWith(join(directory, '/'));
}

export interface MountedPath {
  /** Absent if the volume is not a hostPath. */
  hostPath?: string;
  readOnly: boolean;
}

/** Maps a path in a container to its volume. Undefined if it is in no volume, and so in the image. */
export function mountedPath(pod: Pod, path: string, container = pod.spec?.containers[0]): MountedPath | undefined {
  const mount = container?.volumeMounts
    ?.filter(({ mountPath }) => isWithin(path, mountPath))
    .toSorted((one, other) => one.mountPath.length - other.mountPath.length)
    .at(-1);
  if (!mount) return undefined;
  const source = pod.spec?.volumes?.find(({ name }) => name === mount.name)?.hostPath?.path;
  const rest = join(path, '/').slice(join(mount.mountPath, '/').length, -1);
  return { hostPath: source && join(source, mount.subPath ?? '', rest), readOnly: mount.readOnly === true };
}
