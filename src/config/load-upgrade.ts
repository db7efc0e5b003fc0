import type { Host } from '../host/host.ts';
import type { Loaded, Timeouts, UpgradeStep } from '../model/config.ts';
import { parseVersion } from '../model/version.ts';
import { checkUpgrade } from './checks/node.ts';
import { completePatches, completeTimeouts } from './defaults.ts';
import { overrideUpgrade } from './flag-fields.ts';
import { withFlags, type FlagValues } from './flags.ts';
import { withV } from './kubernetes-version.ts';
import { openConfiguration } from './open.ts';
import { CLUSTER_WIDE_KINDS } from './schema/kinds.ts';
import type { UpgradeDocument } from './schema/node.ts';

type StepFields = NonNullable<UpgradeDocument['apply']>;

/** One step's part of kubeadm's document of this name. A field that the step lacks has its default. */
export interface UpgradeConfiguration extends Required<Omit<StepFields, 'kubernetesVersion' | 'patches'>> {
  /** With its `v`. Absent if the user gave none. */
  kubernetesVersion?: string;
  patches?: { directory: string };
  timeouts: Timeouts;
}

/** The part of UpgradeConfiguration that is for one of `upgrade apply`, `node` and `plan`, overridden by flags. */
export async function loadUpgrade(
  host: Host,
  step: UpgradeStep,
  flags: FlagValues,
  versionArgument?: string,
): Promise<Loaded & { upgrade: UpgradeConfiguration }> {
  const documents = await openConfiguration(host, flags['config'], ['UpgradeConfiguration']);
  for (const { kind, tree, report } of documents.all(CLUSTER_WIDE_KINDS)) {
    report.warn('config-no-effect', tree.where, `upgrade does not read ${kind}.`, 'Use nodeboot reconfigure.');
  }
  const document = documents.open('UpgradeConfiguration');
  withFlags(host, document, flags, (set) => overrideUpgrade(set, step, versionArgument));
  checkUpgrade(document);
  const given: StepFields = document.contents()[step] ?? {};
  // A label, such as stable, counts as no version: nodeboot does not look it up on the network.
  const version = given.kubernetesVersion && parseVersion(given.kubernetesVersion) && withV(given.kubernetesVersion);
  return {
    ...document.loaded(),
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
