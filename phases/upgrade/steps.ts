import type { Node } from 'kubernetes-types/core/v1';
import { installedKubeletVersion } from '../../src/config/kubelet-version.ts';
import { enforceChecks } from '../../src/diagnosis/preflight.ts';
import { nodeRef } from '../../src/kube/resources.ts';
import { newImagesOf, updateAddon, type PlannedAddon } from '../../src/lifecycle/addons.ts';
import { writeBackup } from '../../src/lifecycle/backup/write.ts';
import * as checks from '../../src/lifecycle/checks.ts';
import type { PlanContext } from '../../src/lifecycle/context.ts';
import { guardEtcdRestart } from '../../src/lifecycle/health.ts';
import * as kubelet from '../../src/lifecycle/kubelet.ts';
import type { OpenNode } from '../../src/lifecycle/open-node.ts';
import { writeKubeletFiles } from '../../src/lifecycle/plan/apply.ts';
import { recordToBackUp } from '../../src/lifecycle/plan/earlier-settings.ts';
import { podsOf, podsToReplace } from '../../src/lifecycle/plan/plan.ts';
import { differsFromPrevious } from '../../src/lifecycle/previous-files.ts';
import { refreshStaticPod } from '../../src/lifecycle/roll.ts';
import { isKubeletRestartDue } from '../../src/lifecycle/upgrade/files.ts';
import { controlPlanesBehind } from '../../src/lifecycle/upgrade/versions.ts';
import {
  isControlPlane,
  type ControlPlaneSettings,
  type NodeSettings,
  type UpgradeConfiguration,
} from '../../src/model/config.ts';
import { refused } from '../../src/model/failure.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { BACKUPS_DIR, manifestPath, STATE_DIR, STATIC_PODS } from '../../src/model/paths.ts';
import { CRI_SOCKET_ANNOTATION, usesInstanceConfig } from '../../src/model/releases.ts';
import { isDisabled, type Addon } from '../../src/node/addons.ts';
import { isRenewable, renewCredential } from '../../src/node/certificates/renew.ts';
import { stampOf } from '../../src/node/copies.ts';
import { changedInputs } from '../../src/node/loaded-inputs.ts';
import { annotateCriSocket } from '../../src/node/node-object.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import { checkClockForSigning } from '../../src/pki/clock.ts';
import { readCredentials } from '../../src/pki/credentials.ts';
import { bootstrapRbac } from '../../templates/bootstrap-rbac.ts';
import { imageOf } from '../../templates/images.ts';

export interface UpgradeContext<Settings extends NodeSettings = NodeSettings> extends PlanContext<Settings> {
  upgrade: UpgradeConfiguration;
  /** As it was when this run began. */
  node: OpenNode;
  addons: PlannedAddon[];
}

type ControlPlaneStep = Step<UpgradeContext<ControlPlaneSettings>>;

export const preflightStep: Step<UpgradeContext> = {
  name: 'preflight',
  summary: 'Check that the control plane is healthy, and pull the images',
  async run(context) {
    const { host, settings, plan, addons, upgrade, resuming } = context;
    const { cluster, node } = settings;
    const replaced = podsToReplace(plan);
    if (replaced.length > 0) await kubelet.requireKubelet(context);
    if (replaced.includes('etcd')) await guardEtcdRestart(context);
    const renews = replaced.length > 0 && upgrade.certificateRenewal;
    const api = await context.live();
    enforceChecks(context, { node }, [
      ...(isControlPlane(settings) && !resuming ? await checks.checkControlPlanesReady(api) : []),
      ...(await checks.checkKubeletRestart(context)),
      ...(await checks.checkNewPods(host, plan)),
      ...(renews ? await checkClockForSigning(host, settings) : []),
    ]);

    // A worker may not read the DaemonSet, and the cluster may run kube-proxy from another image, or not at all.
    const guessed = isControlPlane(settings) || cluster.proxy.disabled ? [] : [imageOf(cluster, 'kube-proxy')];
    const images = [...checks.imagesOf(podsOf(plan, replaced)), ...newImagesOf(addons), ...guessed];
    const { pulled, findings } = await checks.pullAhead(context, images);
    if (guessed.length > 0) findings.forEach((finding) => context.report({ ...finding, severity: 'warning' }));
    else enforceChecks(context, { node }, findings);
    return changedIf(pulled);
  },
};

export const backupStep: ControlPlaneStep = {
  name: 'backup',
  summary: `Write a backup to ${BACKUPS_DIR}`,
  async run(context) {
    const { host, journal, change, node, plan, settings } = context;
    if (change.backup) return unchanged(change.backup);
    if (podsToReplace(plan).length === 0) return skipped('no static pod changes');
    const path = `${BACKUPS_DIR}/before-${settings.cluster.kubernetesVersion}-${stampOf(change.startedAt)}.tar.gz`;
    for (const directory of [STATE_DIR, BACKUPS_DIR]) await host.files.makeDirectory(directory, 0o700);
    await writeBackup(context, path, {
      installed: node.installed,
      generated: recordToBackUp(node),
      settings: { ...change.from, localAPIEndpoint: settings.localAPIEndpoint },
    });
    await journal.record(() => (change.backup = path));
    return changedIf(true, path);
  },
};

export const renewalStep: ControlPlaneStep = {
  name: 'certs',
  summary: "Renew the control plane's certificates",
  async run(context) {
    const { host, settings, upgrade, plan } = context;
    if (!upgrade.certificateRenewal) return skipped('certificate renewal is turned off');
    // A rollback that failed has put the old certificates back, and may have left the new pods.
    const replaced = await Promise.all(STATIC_PODS.map((name) => differsFromPrevious(host.files, manifestPath(name))));
    if (podsToReplace(plan).length === 0 && !replaced.includes(true)) return skipped('no static pod changes');
    const present = (await readCredentials(host.files, settings.cluster)).filter(
      (one) => isRenewable(one) && one.certificate,
    );
    const changes: boolean[] = [];
    for (const credential of present.filter(({ external }) => !external)) {
      if (await differsFromPrevious(host.files, credential.path)) continue;
      await renewCredential(context, credential);
      changes.push(true);
    }
    return changedIf(changes, present.some(({ external }) => external) ? 'but for those of an external CA' : undefined);
  },
};

export const kubeletConfigStep: Step<UpgradeContext> = {
  name: 'kubelet-config',
  summary: "Write the kubelet's settings for the new version",
  run: async (context) => changedIf(await writeKubeletFiles(context)),
};

export const bootstrapTokenStep: Step<UpgradeContext> = {
  name: 'bootstrap-token',
  summary: 'Bring the roles of joining nodes up to date',
  run: async ({ api }) => changedIf(await (await api()).ensureAll(bootstrapRbac())),
};

export function addonStep(name: Addon, title: string): ControlPlaneStep {
  return {
    name,
    summary: `Upgrade ${title}, once every control plane is upgraded`,
    async run(context) {
      const { node, cluster } = context.settings;
      if (isDisabled(context.settings, name)) return skipped(`${title} is disabled in the configuration`);
      const behind = await controlPlanesBehind(await context.api(), node.name, cluster.kubernetesVersion);
      return behind.length > 0 ? skipped(`${behind.join(', ')} must be upgraded first`) : updateAddon(context, name);
    },
  };
}

export const postUpgradeStep: Step<UpgradeContext> = {
  name: 'post-upgrade',
  summary: "Record the runtime's socket where the new version keeps it",
  async run(context) {
    const { node, cluster } = context.settings;
    const api = await context.api();
    if (!usesInstanceConfig(cluster)) return changedIf(await annotateCriSocket(context, api));
    const annotations = (await api.get<Node>(nodeRef(node.name)))?.metadata?.annotations ?? {};
    if (!(CRI_SOCKET_ANNOTATION in annotations)) return unchanged();
    await api.patch(nodeRef(node.name), { metadata: { annotations: { [CRI_SOCKET_ANNOTATION]: null } } });
    return changedIf(true);
  },
};

export const kubeletRestartStep: Step<UpgradeContext> = {
  name: 'kubelet-restart',
  summary: 'Restart the kubelet if a new one is installed, and check it',
  async run(context) {
    const { host, settings, change } = context;
    const target = settings.cluster.kubernetesVersion;
    const installed = await installedKubeletVersion(host);
    const running = await kubelet.runningKubeletVersion(await context.api(), settings.node.name);
    if (!installed) throw refused('kubelet-broken', '`kubelet --version` gives no version.');
    const hasNewFiles = (await changedInputs(context, 'kubelet')).length > 0;
    if (isKubeletRestartDue({ installed, running, target }, hasNewFiles)) await kubelet.restartKubelet(context);
    else if (!change.kubeletRestartedAt) {
      return installed === target ? unchanged(installed) : skipped(`the installed kubelet is still ${installed}`);
    }

    if (isControlPlane(settings)) {
      const names = STATIC_PODS.filter((name) => context.node.installed.manifests[name]);
      await kubelet.waitUntilPodsSettle({ ...context, settings }, names);
      for (const name of names) await refreshStaticPod({ ...context, settings }, name);
    }
    await kubelet.waitForNode(context, installed);
    return changedIf(true, installed);
  },
};
