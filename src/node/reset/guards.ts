import type { ResetConfiguration } from '../../config/load-reset.ts';
import { outerRuntimeSocket } from '../../diagnosis/checks/container.ts';
import type { Context } from '../../host/context.ts';
import type { Host } from '../../host/host.ts';
import { Failure, refused } from '../../model/failure.ts';
import { errorFinding } from '../../model/finding.ts';
import { isIgnored } from '../../model/ignored-checks.ts';
import { advice } from '../../model/remedy.ts';

/** A runtime outside this container runs another host's pods, so no flag overrides this check. */
export async function refuseOuterRuntime(host: Host, criSocket: string): Promise<void> {
  const outer = await outerRuntimeSocket(host, criSocket);
  if (outer) throw new Failure('refused', [{ ...outer, severity: 'error', check: undefined }]);
}

export function checkPrivileges({ host, report }: Context, configuration: ResetConfiguration): void {
  if (host.machine.uid === 0) return;
  const check = 'IsPrivilegedUser';
  const finding = errorFinding('not-root', 'reset must run as root.', {
    remedies: [advice('Run it with sudo.')],
    check,
  });
  if (!isIgnored(configuration, check)) throw new Failure('refused', [finding]);
  report({ ...finding, severity: 'warning' });
}

const SYSTEM_DIRECTORY =
  /^\/((etc|usr|var|opt|srv|home|root|boot|mnt|run|bin|sbin|lib|lib64|dev|proc|sys)|etc\/(ssl|pki)|var\/(lib|log))?$/;

/** Guards against a typo in `--cert-dir`. */
export async function refuseSystemDirectory({ files }: Host, directory: string): Promise<void> {
  const real = await files.realPath(directory);
  if (real === undefined || !SYSTEM_DIRECTORY.test(real)) return;
  throw refused('reset-system-directory', `${real} is a system directory, not this node's certificate directory.`, {
    remedies: [advice('Correct the certificate directory, or leave it unset.')],
  });
}
