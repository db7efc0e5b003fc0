import type { Context } from '../../host/context.ts';
import { waitFor } from '../../host/wait.ts';
import { errorFinding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';

// umount(8) has no option for the other two flags: MNT_EXPIRE amounts to a plain unmount tried twice, and
// UMOUNT_NOFOLLOW has no effect, since the mount table contains no symbolic links.
const SWITCHES: Record<string, string | undefined> = { MNT_FORCE: '-f', MNT_DETACH: '-l' };
/** A container that was just killed can hold a volume for a moment longer. */
const BUSY_TIMEOUT_MS = 3000;

/** Unmounts all that is below these directories, or fails. Each may itself be a mount point, and stays one. */
export async function unmountBelow(context: Context, directories: string[], unmountFlags: string[]): Promise<boolean> {
  const { files, processes } = context.host;
  const switches = unmountFlags.flatMap((flag) => SWITCHES[flag] ?? []);
  let errors: string[] = [];
  const mounted = async (): Promise<string[]> =>
    (await Promise.all(directories.map((directory) => files.mountsBelow(directory)))).flat();
  const unmountAll = async (): Promise<string[]> => {
    const points = await mounted();
    errors = [];
    for (const point of points) {
      const { stderr } = await processes.change(['umount', ...switches, point], { mayFail: true, timeoutMs: 10_000 });
      if (stderr) errors.push(stderr);
    }
    return points;
  };
  if ((await unmountAll()).length === 0) return false;
  await waitFor(context, {
    what: 'volumes to be unmounted',
    timeoutMs: BUSY_TIMEOUT_MS,
    intervalMs: 300,
    async until() {
      await unmountAll();
      const [point] = await mounted();
      if (point === undefined) return true;
      const cause = `${point} cannot be unmounted, so none of the node's files was deleted.`;
      const evidence = [{ source: 'umount', lines: errors }];
      const fix = advice(
        'Stop the processes that use it, or set unmountFlags to [MNT_DETACH] in a ResetConfiguration.',
      );
      return { reason: errorFinding('reset-mount-busy', cause, { evidence, remedies: [fix] }) };
    },
  });
  return true;
}
