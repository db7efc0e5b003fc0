import { outerRuntimeSocket } from '../../diagnosis/checks/container.ts';
import type { Host } from '../../host/host.ts';
import type { Workplace } from '../../host/wait.ts';
import { Failure, refused } from '../../model/failure.ts';
import { errorFinding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';

/** The runtime of a host outside this container runs that host's pods, so no flag lets a reset near it. */
export async function refuseOuterRuntime(host: Host, criSocket: string): Promise<void> {
  const outer = await outerRuntimeSocket(host, criSocket);
  if (outer) throw new Failure('refused', [{ ...outer, severity: 'error', check: undefined }]);
}

export async function checkResettable(
  { host, report }: Workplace,
  criSocket: string,
  ignored: string[],
): Promise<void> {
  await refuseOuterRuntime(host, criSocket);
  if (host.machine.uid === 0) return;
  const check = 'IsPrivilegedUser';
  const finding = errorFinding('not-root', 'reset must run as root.', {
    remedies: [advice('Run it with sudo.')],
    check,
  });
  if (!ignored.some((name) => ['all', check.toLowerCase()].includes(name.toLowerCase())))
    throw new Failure('refused', [finding]);
  report({ ...finding, severity: 'warning' });
}

const SYSTEM_DIRECTORY =
  /^\/((etc|usr|var|opt|srv|home|root|boot|mnt|run|bin|sbin|lib|lib64|dev|proc|sys)|etc\/(ssl|pki)|var\/(lib|log))?$/;

/** A slip in `--cert-dir`, or a data directory that was set to a whole volume's parent, must not empty the system. */
export async function refuseSystemDirectory({ files }: Host, directory: string | undefined): Promise<void> {
  const real = directory === undefined ? undefined : await files.realPath(directory);
  if (real === undefined || !SYSTEM_DIRECTORY.test(real)) return;
  throw refused('reset-system-directory', `reset would empty ${real}, which holds more than Kubernetes' files.`, {
    remedies: [advice('Name the right directory, or move the files by hand.')],
  });
}
