// CoreDNS and kube-proxy must not be newer than any API server, so the last control plane upgrades them.
import { warningFinding } from '../../model/finding.ts';
import { skipped, type Outcome } from '../../model/outcome.ts';
import { advice, command } from '../../model/remedy.ts';
import type { Addon } from '../../node/addons.ts';
import type { ControlPlaneContext } from '../../node/context.ts';
import { planAddons, updateAddon } from '../addons.ts';
import type { UpgradeInput } from './prepare.ts';
import { areAllUnknown } from './versions.ts';

export async function upgradeAddon(
  context: ControlPlaneContext<UpgradeInput>,
  name: Addon,
  title: string,
): Promise<Outcome> {
  const { plan, awaitApiServersBehind, postponedAddons } = context.input;
  const [planned] = await planAddons(context.host, await context.api(), plan.target, [name]);
  const behind = planned?.changes.length ? await awaitApiServersBehind(context) : undefined;
  if (!behind?.size) return updateAddon(context, name);

  postponedAddons.add(name);
  const names = [...behind.keys()].join(', ');
  if (!areAllUnknown(behind)) return skipped(`${names} must be upgraded first`);
  const cause = `${title} was not upgraded: the API server of ${names} has no mirror pod, so its version is unknown.`;
  const finish = ['nodeboot', 'upgrade', 'node', 'phase', 'addon', 'all'];
  const remedies = [
    advice(`Run \`nodeboot doctor\` on ${names}. Its kubelet creates the mirror pod.`),
    command(
      `Once \`nodeboot upgrade plan ${context.settings.cluster.kubernetesVersion}\` shows that version, run here:`,
      ...finish,
    ),
  ];
  context.report(warningFinding('addon-not-upgraded', cause, { remedies }));
  return skipped(`the version of ${names} is unknown`);
}
