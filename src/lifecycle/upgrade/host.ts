import { checkCgroupVersion } from '../../diagnosis/checks/cgroups.ts';
import { checkContext } from '../../diagnosis/checks/context.ts';
import { checkRuntimeVersion } from '../../diagnosis/checks/runtime-version.ts';
import type { Context } from '../../host/context.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import type { Finding } from '../../model/finding.ts';
import { versionOf, type Version } from '../../model/version.ts';
import { effectiveSettings, type Plan } from '../plan/plan.ts';

/** Whether this host can run the kubelet of the target version, which need not be installed yet. */
export async function checkHostForUpgrade(context: Context, init: InitSystem, plan: Plan): Promise<Finding[]> {
  const settings = effectiveSettings(plan);
  // The planned file has the cluster's settings, the patches and the manual edits.
  const cluster = { ...settings, kubelet: plan.kubelet?.config.result ?? settings.kubelet };
  const options = { node: settings.node, init, origins: [], resuming: true, finished: !plan.kubelet };
  const kubeletVersion = async (): Promise<Version> => versionOf(settings.cluster.kubernetesVersion);
  const target = { ...checkContext(context, { command: 'doctor', ...options }), cluster, kubeletVersion };
  const cgroups = (await checkCgroupVersion(target)).map((finding) => ({ ...finding, check: 'SystemVerification' }));
  return [...cgroups, ...(await checkRuntimeVersion(target))];
}
