import { manifestPath, STATIC_PODS } from '../../model/paths.ts';
import type { Renewal } from '../../node/certificates/renew.ts';
import type { NodeContext } from '../../node/context.ts';
import { readCredentials } from '../../pki/credentials.ts';
import type { PlanInput } from '../input.ts';
import { podsToReplace } from '../plan/plan.ts';
import { differsFromPrevious } from '../previous-files.ts';

/**
 * As kubeadm does, an upgrade renews the certificates when it replaces a static pod. Undefined if it replaces none.
 * Those that an earlier attempt has renewed, and those of an external CA, are left out.
 */
export async function renewalsForUpgrade({
  host: { files },
  settings,
  input,
}: NodeContext<PlanInput>): Promise<Renewal[] | undefined> {
  // A rollback that failed has put the old certificates back, and may have left the new pods.
  const replaced = await Promise.all(STATIC_PODS.map((name) => differsFromPrevious(files, manifestPath(name))));
  if (podsToReplace(input.plan).length === 0 && !replaced.includes(true)) return undefined;
  const renewals: Renewal[] = [];
  for (const { kind, name, path, certificate, external } of await readCredentials(files, settings.cluster)) {
    // The kubelet rotates its own.
    const isRenewable = kind !== 'authority' && name !== 'kubelet.conf' && certificate && !external;
    if (isRenewable && !(await differsFromPrevious(files, path))) renewals.push({ name });
  }
  return renewals;
}
