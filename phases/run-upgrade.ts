import { clusterDocument } from '../src/config/stored.ts';
import { installedKubeletVersion } from '../src/config/kubelet-version.ts';
import { judge } from '../src/diagnosis/preflight.ts';
import { describeChange, runChange } from '../src/lifecycle/change.ts';
import { checkControlPlanesReady } from '../src/lifecycle/checks.ts';
import { withRunningEtcd } from '../src/lifecycle/etcd-version.ts';
import { kubeletEdits, manifestEdits } from '../src/lifecycle/hand-edits.ts';
import { contextFor, openNode, requireControlPlane, type OpenNode } from '../src/lifecycle/open-node.ts';
import { nextVersion, planComponents, type ComponentPlan } from '../src/lifecycle/upgrade/plan.ts';
import { upgradedPods, upgradedSettings, type UpgradeInput } from '../src/lifecycle/upgrade/settings.ts';
import { checkSkew, refuseNewerKubelet } from '../src/lifecycle/upgrade/skew.ts';
import { clusterVersions, controlPlanesBehind } from '../src/lifecycle/upgrade/versions.ts';
import { podsToReplace } from '../src/lifecycle/wanted-pods.ts';
import { isControlPlane, type NodeSettings } from '../src/model/config.ts';
import { Failure, invalid, refused } from '../src/model/failure.ts';
import { isError } from '../src/model/finding.ts';
import { advice } from '../src/model/remedy.ts';
import { maskSecrets } from '../src/model/secrets.ts';
import { toYaml } from '../src/model/yaml.ts';
import { ifAnswered, ownClient } from '../src/node/current-settings.ts';
import type { Session } from '../src/node/session.ts';
import { readStoredSettings } from '../src/node/stored-settings.ts';
import { checkPatches } from '../src/patches/check.ts';
import { checkSelection, covers } from '../src/pipeline/plan.ts';
import type { UpgradeContext } from './upgrade-steps.ts';
import { upgradeApplyWorkflow, upgradeNodeWorkflow } from './upgrade.ts';

export interface UpgradeOptions {
  /** The path of a phase that is asked for by name. */
  phase?: string;
  kubeconfig?: string;
}

export interface UpgradeResult {
  kubernetesVersion: string;
  backup?: string;
  /** The other control planes that are still to be upgraded. */
  controlPlanesLeft: string[];
  /** The version of the kubelet that is installed on this node. */
  kubeletVersion?: string;
}

/** The version that the cluster stores. Only an upgrade that has begun can go on without the API. */
async function storedVersion(session: Session, node: OpenNode, kubeconfig?: string): Promise<string> {
  const unfinished = node.journal.data.change;
  if (unfinished && node.source !== 'cluster') return unfinished.to.cluster.kubernetesVersion;
  const stored = await readStoredSettings(await ownClient(session, node.installed, kubeconfig)).catch(
    (error: unknown) => {
      throw error instanceof Failure ? new Failure('refused', error.findings) : error;
    },
  );
  if (stored) return stored.cluster.kubernetesVersion;
  throw refused('cluster-config-missing', 'The cluster holds no kubeadm-config and kubelet-config to upgrade from.');
}

/** All that is decided before anything is asked or changed. It refuses a version that the cluster cannot go to. */
async function prepare(
  session: Session,
  node: OpenNode,
  input: UpgradeInput,
  { version, stored, kubeconfig }: { version: string; stored: string; kubeconfig?: string },
): Promise<UpgradeContext> {
  const { journal, installed, source } = node;
  const { upgrade, origins } = input;
  const earlier = journal.data.change;
  const from: NodeSettings = earlier?.from ?? node.settings;
  const settings = await upgradedSettings(
    session,
    earlier && source !== 'cluster' ? earlier.to : node.settings,
    version,
    input,
  );
  (await checkPatches(session.host, settings.patchesDirectory, settings)).forEach(session.report);

  if (isControlPlane(settings)) {
    const known = [stored, from.cluster.kubernetesVersion];
    const versions = await ifAnswered(async () =>
      clusterVersions(await ownClient(session, installed, kubeconfig), known),
    );
    // What the cluster stores has passed these checks already, or was forced past them.
    const consent = { ...upgrade, forceUpgrade: upgrade.forceUpgrade || version === stored };
    const findings = checkSkew(version, versions ?? { controlPlanes: known, kubelets: new Map() }, consent);
    if (findings.some(isError)) throw new Failure('refused', findings);
    findings.forEach(session.report);
  }
  if (upgrade.printConfig) session.say(toYaml(maskSecrets(clusterDocument(settings.cluster))));

  const base = await contextFor(session, node, { settings, origins, kubeconfig });
  const pods = await upgradedPods(base.host, installed, settings, upgrade);
  if (!earlier) {
    const { progress, report, waiting } = session;
    const edits = [
      await manifestEdits(base.host, withRunningEtcd(installed, from), pods),
      await kubeletEdits({ ...base, progress, report, waiting }, from),
    ];
    edits.flat().forEach(session.report);
  }
  const change = await describeChange(session, journal, { command: 'upgrade', from, to: settings, canUndo: true });
  return { ...base, change, pods, upgrade, node: installed, lenient: session.isPreview };
}

/** `upgrade apply` or `upgrade node`, or one phase of either. */
export async function runUpgrade(
  session: Session,
  step: 'apply' | 'node',
  input: UpgradeInput,
  { phase, kubeconfig }: UpgradeOptions,
): Promise<UpgradeResult> {
  const { upgrade, origins } = input;
  const workflow = step === 'apply' ? upgradeApplyWorkflow : upgradeNodeWorkflow;
  checkSelection(workflow, { only: phase, skip: upgrade.skipPhases }, origins);
  if (step === 'apply' && phase === undefined && !upgrade.kubernetesVersion) {
    throw invalid(
      'usage',
      '`nodeboot upgrade apply` needs a full version, as an argument or in apply.kubernetesVersion.',
      {
        remedies: [advice('`nodeboot upgrade plan` suggests one.')],
      },
    );
  }
  const node = await openNode(session, { command: 'upgrade', kubeconfig });
  if (step === 'apply')
    requireControlPlane(node, 'upgrade apply', 'Run `nodeboot upgrade node` here, after the control planes.');
  const stored = await storedVersion(session, node, kubeconfig);
  const present = node.settings.cluster.kubernetesVersion;
  const version = step === 'node' ? stored : (upgrade.kubernetesVersion ?? present);
  const kubeletVersion = await installedKubeletVersion(session.host);
  if (step === 'node') refuseNewerKubelet(kubeletVersion, version);
  const context = await prepare(session, node, input, { version, stored, kubeconfig });

  const isNews = version !== stored || (await podsToReplace(session.host, context.pods)).length > 0;
  if (step === 'apply' && phase === undefined && isNews && !upgrade.forceUpgrade) {
    await session.confirm(
      `Upgrade this control plane from ${context.change.from.cluster.kubernetesVersion} to ${version}?`,
    );
  }
  const skip = upgrade.skipPhases.filter((name) => phase === undefined || !covers(name, phase));
  await runChange(session, workflow, context, { only: phase, skip });

  const { settings, change } = context;
  const behind = async (): Promise<string[]> =>
    controlPlanesBehind(await ownClient(session, node.installed, kubeconfig), settings.node.name, version);
  return {
    kubernetesVersion: version,
    backup: change.backup,
    controlPlanesLeft: (isControlPlane(settings) && (await ifAnswered(behind))) || [],
    kubeletVersion,
  };
}

/** It changes nothing. The version is absent where none was given and none is known to follow. */
export async function planUpgrade(
  session: Session,
  input: UpgradeInput,
  kubeconfig?: string,
): Promise<{ current: string; version?: string; components: ComponentPlan[] }> {
  const node = await openNode(session, { command: 'upgrade', kubeconfig });
  requireControlPlane(node, 'upgrade plan');
  const current = await storedVersion(session, node, kubeconfig);
  const version = input.upgrade.kubernetesVersion ?? (await nextVersion(session.host, current));
  if (!version) return { current, components: [] };
  const {
    settings,
    pods,
    api: connect,
  } = await prepare(session, node, input, { version, stored: current, kubeconfig });
  const api = await connect();
  judge(session, settings, await checkControlPlanesReady(api));
  return { current, version, components: await planComponents(api, settings, pods) };
}
