import type { Host } from '../host/host.ts';
import type { Loaded, UpgradeConfiguration, UpgradeStep } from '../model/config.ts';
import { parseVersion } from '../model/version.ts';
import { checkUpgrade } from './checks/upgrade.ts';
import { conform } from './conform.ts';
import { completePatches, completeTimeouts } from './defaults.ts';
import { overrideUpgrade } from './flag-fields.ts';
import type { FlagValues } from './flags.ts';
import { withV } from './kubernetes-version.ts';
import { openConfiguration } from './open.ts';
import { put, scalar } from './reader/tree.ts';
import { CLUSTER_WIDE_KINDS } from './schema/kinds.ts';
import type { UpgradeDocument } from './schema/node.ts';

/** The part of UpgradeConfiguration that is for one of `upgrade apply`, `node` and `plan`, overridden by flags. */
export async function loadUpgrade(
  host: Host,
  step: UpgradeStep,
  flags: FlagValues,
  versionArgument?: string,
): Promise<Loaded & { upgrade: UpgradeConfiguration }> {
  const { documents, report } = await openConfiguration(host, flags['config'], ['UpgradeConfiguration']);
  for (const kind of CLUSTER_WIDE_KINDS) {
    const where = documents.find(kind)?.tree.where;
    if (where) report.warn('config-no-effect', where, `upgrade does not read ${kind}.`, 'Use nodeboot reconfigure.');
  }
  const document = documents.open('UpgradeConfiguration');
  overrideUpgrade(host, document, flags, step);
  if (versionArgument) put(document.tree, `${step}.kubernetesVersion`, scalar(versionArgument, 'The command line'));
  conform(document);
  checkUpgrade(document);
  const given: UpgradeDocument['apply'] = document.contents()[step] ?? {};
  // A label, such as stable, counts as no version: nodeboot does not look it up on the network.
  const version = given.kubernetesVersion && parseVersion(given.kubernetesVersion) && withV(given.kubernetesVersion);
  return {
    findings: report.conclude(),
    origins: document.origins(),
    upgrade: {
      allowExperimentalUpgrades: false,
      allowRCUpgrades: false,
      certificateRenewal: true,
      dryRun: false,
      etcdUpgrade: true,
      forceUpgrade: false,
      ignorePreflightErrors: [],
      imagePullPolicy: 'IfNotPresent',
      imagePullSerial: false,
      printConfig: false,
      skipPhases: [],
      ...given,
      kubernetesVersion: version,
      patches: completePatches(host, given.patches),
      timeouts: completeTimeouts(document.contents().timeouts),
    },
  };
}
