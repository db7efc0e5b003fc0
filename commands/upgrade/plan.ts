import { loadUpgrade } from '../../src/config/load-upgrade.ts';
import { planText } from '../../src/lifecycle/upgrade/plan.ts';
import { planUpgrade } from '../../src/lifecycle/upgrade/prepare.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { PROGRAM } from '../support/called-as.ts';
import { BaseCommand } from '../support/command.ts';
import { upgradeConfigFlags, upgradeVersionFlags } from '../support/config-flags.ts';
import { kubeconfigFlag } from '../support/flags.ts';
import { outputFlags, printerOf } from '../support/output-flag.ts';
import { versionArgument } from '../support/upgrade-run.ts';

const CONFIG_VERSIONS = [
  ['kubeproxy.config.k8s.io', 'v1alpha1'],
  ['kubelet.config.k8s.io', 'v1beta1'],
].map(([group, version]) => ({
  group,
  currentVersion: version,
  preferredVersion: version,
  manualUpgradeRequired: false,
}));

export default class UpgradePlan extends BaseCommand {
  static override summary = 'Check that the cluster can be upgraded, and show what would change.';
  static override description =
    "The default version is the installed kubelet's if that is newer, or else the next version that nodeboot was tested with. No version is looked up on the internet.";
  static override args = versionArgument;
  static override flags = { ...upgradeConfigFlags, ...upgradeVersionFlags, ...kubeconfigFlag, ...outputFlags };

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags } = await this.parse(UpgradePlan);
    const print = await printerOf(session.host, flags);
    const input = await loadUpgrade(session.host, 'plan', flags, args.version);
    input.findings.forEach(session.report);
    const plan = await planUpgrade(session, input, flags.kubeconfig);
    const { current, version, components } = plan;

    const availableUpgrades = version ? [{ description: 'version', components }] : [];
    const document = {
      kind: 'UpgradePlan',
      apiVersion: 'output.kubeadm.k8s.io/v1alpha3',
      availableUpgrades,
      configVersions: CONFIG_VERSIONS,
    };
    return {
      isExact: !!print,
      text: print?.(document) ?? planText(plan, PROGRAM),
      fields: { currentVersion: current, kubernetesVersion: version, components },
    };
  }
}
