import { isWithin } from '../model/pod-mounts.ts';

export const MOUNTINFO = '/proc/self/mountinfo';

export interface Mount {
  point: string;
  /** The path within its file system that is mounted here; not `/` for a bind mount. */
  root: string;
  type: string;
  source: string;
  options: string[];
  superOptions: string[];
  shared: boolean;
}

function unescapePath(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_escape, octal: string) => String.fromCharCode(parseInt(octal, 8)));
}

export function parseMounts(mountinfo: string): Mount[] {
  return mountinfo.split('\n').flatMap((line) => {
    const [head = '', tail = ''] = line.split(' - ', 2);
    const [, , , root = '', point, options = '', ...propagation] = head.split(' ');
    const [type = '', source = '', superOptions = ''] = tail.split(' ');
    if (point === undefined) return [];
    return {
      point: unescapePath(point),
      root: unescapePath(root),
      type,
      source: unescapePath(source),
      options: options.split(','),
      superOptions: superOptions.split(','),
      shared: propagation.some((field) => field.startsWith('shared:')),
    };
  });
}

/** Empty where the table cannot be read. */
export async function readMounts(files: { tryRead(path: string): Promise<string | undefined> }): Promise<Mount[]> {
  return parseMounts((await files.tryRead(MOUNTINFO)) ?? '');
}

/** The mount that contains a path, whose symlinks must be resolved already. */
export function mountHolding(mounts: Mount[], path: string): Mount | undefined {
  return mounts
    .filter(({ point }) => isWithin(path, point))
    .toSorted((one, other) => one.point.length - other.point.length)
    .at(-1);
}
