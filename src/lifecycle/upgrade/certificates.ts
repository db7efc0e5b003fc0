import { manifestPath, STATIC_PODS } from '../../model/paths.ts';
import type { Renewal } from '../../node/certificates/renew.ts';
import type { NodeContext } from '../../node/context.ts';
import { readCredentials } from '../../pki/credentials.ts';
import type { PlanInput } from '../input.ts';
import { podsToReplace } from '../plan/plan.ts';
import { differsFromPrevious } from '../previous-files.ts';

/**
 * Like kubeadm, an upgrade renews the certificates when it replaces a static pod. Undefined if it replaces none. Skips
 * certificates that an earlier attempt renewed, and those signed by an external CA.
 */
export async function renewalsForUpgrade(context: NodeContext<PlanInput>): Promise<Renewal[] | undefined> {
  const { files } = context.host;
  // A failed rollback has restored the old certificates, but may have left the new pods.
  const replaced = await Promise.all(STATIC_PODS.map((name) => differsFromPrevious(files, manifestPath(name))));
  if (podsToReplace(context.input.plan).length === 0 && !replaced.includes(true)) return undefined;
  const renewals: Renewal[] = [];
  for (const { kind, name, path, certificate, external } of await readCredentials(files, context.settings.cluster)) {
    // The kubelet rotates its own.
    const isRenewable = kind !== 'authority' && name !== 'kubelet.conf' && certificate && !external;
    if (isRenewable && !(await differsFromPrevious(files, path))) renewals.push({ name });
  }
  return renewals;
}
