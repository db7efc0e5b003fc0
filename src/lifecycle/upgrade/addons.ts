// CoreDNS and kube-proxy must not be newer than any API server, so the last control plane upgrades them.
import { warningFinding, type Finding } from '../../model/finding.ts';
import { skipped, type Outcome } from '../../model/outcome.ts';
import { advice, command } from '../../model/remedy.ts';
import type { Addon } from '../../node/addons.ts';
import type { ControlPlaneContext } from '../../node/context.ts';
import { planAddons, updateAddon } from '../addons.ts';
import type { UpgradeInput } from './prepare.ts';
import { areAllUnknown } from './versions.ts';

export function addonWarning(cause: string, nodes: string, version: string): Finding {
  const when = `Once \`nodeboot upgrade plan ${version}\` shows every API server at that version, run on a control-plane node:`;
  const remedies = [
    advice(`Run \`nodeboot doctor\` on ${nodes}. Its kubelet creates the mirror pod.`),
    command(when, 'nodeboot', 'upgrade', 'node', 'phase', 'addon', 'all'),
  ];
  return warningFinding('addon-not-upgraded', cause, { remedies });
}

export async function upgradeAddon(
  context: ControlPlaneContext<UpgradeInput>,
  name: Addon,
  title: string,
): Promise<Outcome> {
  const { plan, staysBehind, awaitApiServersBehind, postponedAddons } = context.input;
  const [planned] = await planAddons(context.host, await context.api(), plan.target, [name]);
  if (planned?.changes.length && staysBehind) {
    postponedAddons.add(name);
    return skipped("this node's API server must be upgraded first");
  }
  const behind = planned?.changes.length ? await awaitApiServersBehind(context) : undefined;
  if (!behind?.size) return updateAddon(context, name);

  postponedAddons.add(name);
  const names = [...behind.keys()].join(', ');
  if (!areAllUnknown(behind)) return skipped(`${names} must be upgraded first`);
  const cause = `${title} was not upgraded: the API server of ${names} has no mirror pod, so its version is unknown.`;
  context.report(addonWarning(cause, names, context.settings.cluster.kubernetesVersion));
  return skipped(`the version of ${names} is unknown`);
}
