import type { Node } from 'kubernetes-types/core/v1';
import { installedKubeletVersion } from '../../src/config/kubelet-version.ts';
import type { InstallContext } from '../../src/install/context.ts';
import { unpinOlderVersions } from '../../src/install/images.ts';
import { nodeRef } from '../../src/kube/resources.ts';
import { newImagesOf } from '../../src/lifecycle/addons.ts';
import { writeBackup } from '../../src/lifecycle/backup/write.ts';
import { checkControlPlanesReady, checkPlan, pullNewImages } from '../../src/lifecycle/checks.ts';
import {
  requireKubelet,
  restartKubeletIfChanged,
  runningKubeletVersion,
  waitForNode,
  waitUntilPodsSettle,
} from '../../src/lifecycle/kubelet.ts';
import { liveClient } from '../../src/lifecycle/open-node.ts';
import { writeKubeletFiles } from '../../src/lifecycle/plan/apply.ts';
import { recordToBackUp } from '../../src/lifecycle/plan/earlier-settings.ts';
import { podsToReplace } from '../../src/lifecycle/plan/plan.ts';
import { refreshStaticPod } from '../../src/lifecycle/roll.ts';
import { upgradeAddon } from '../../src/lifecycle/upgrade/addons.ts';
import { renewalsForUpgrade } from '../../src/lifecycle/upgrade/certificates.ts';
import { isKubeletRestartDue } from '../../src/lifecycle/upgrade/files.ts';
import { checkHostForUpgrade } from '../../src/lifecycle/upgrade/host.ts';
import type { UpgradeInput } from '../../src/lifecycle/upgrade/prepare.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { refused } from '../../src/model/failure.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { BACKUPS_DIR, STATE_DIR, STATIC_PODS } from '../../src/model/paths.ts';
import { CRI_SOCKET_ANNOTATION, usesInstanceConfig } from '../../src/model/releases.ts';
import { isDisabled, type Addon } from '../../src/node/addons.ts';
import { bindBeforeRenewal } from '../../src/node/certificates/kubelet-client.ts';
import type { ControlPlaneContext, NodeContext } from '../../src/node/context.ts';
import { stampOf } from '../../src/node/copies.ts';
import { changedInputs } from '../../src/node/loaded-inputs.ts';
import { annotateCriSocket } from '../../src/node/node-object.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import { checkClockForSigning } from '../../src/pki/clock.ts';
import { readCredentials } from '../../src/pki/credentials.ts';
import { bootstrapRbac } from '../../templates/bootstrap-rbac.ts';
import { imageOf } from '../../templates/images.ts';
import { renewCertsStep } from '../shared/certs.ts';

type NodeStep = Step<NodeContext<UpgradeInput>>;
type ControlPlaneStep = Step<ControlPlaneContext<UpgradeInput>>;

export const preflightStep: NodeStep = {
  name: 'preflight',
  summary: 'Check that the control plane is healthy, and pull the images',
  isCheck: true,
  async run(context) {
    const { host, settings, resuming } = context;
    const { plan, addons, upgrade, node } = context.input;
    const replacesPods = podsToReplace(plan).length > 0;
    if (replacesPods) await requireKubelet(context);
    await checkPlan(context, async () => [
      ...(isControlPlane(settings) && !resuming ? await checkControlPlanesReady(await liveClient(context, node)) : []),
      ...(resuming ? [] : await checkHostForUpgrade(context, context.init, plan)),
      ...(replacesPods && upgrade.certificateRenewal ? await checkClockForSigning(host, settings) : []),
    ]);

    // A worker may not read the DaemonSet, and the cluster may run kube-proxy from another image, or not at all.
    const { cluster } = settings;
    const guessed = isControlPlane(settings) || cluster.proxy.disabled ? [] : [imageOf(cluster, 'kube-proxy')];
    return changedIf(await pullNewImages(context, [...newImagesOf(addons), ...guessed], guessed.length > 0));
  },
};

export const backupStep: ControlPlaneStep = {
  name: 'backup',
  summary: `Write a backup to ${BACKUPS_DIR}`,
  async run(context) {
    const { host, journal, settings } = context;
    const { change, node, plan } = context.input;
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

export const certsStep: ControlPlaneStep = {
  ...renewCertsStep,
  name: 'certs',
  async run(context) {
    const { host, settings } = context;
    if (!context.input.upgrade.certificateRenewal) return skipped('certificate renewal is turned off');
    const renewals = await renewalsForUpgrade(context);
    if (!renewals) return skipped('no static pod changes');
    const isExternal = (await readCredentials(host.files, settings.cluster)).some(({ external }) => external);
    const outcome = await renewCertsStep.run(await bindBeforeRenewal({ ...context, renewals }));
    return { ...outcome, note: isExternal ? 'except certificates signed by an external CA' : undefined };
  },
};

export const kubeletConfigStep: NodeStep = {
  name: 'kubelet-config',
  summary: "Write the kubelet's settings for the new version",
  run: async (context) => changedIf(await writeKubeletFiles(context)),
};

export const bootstrapTokenStep: NodeStep = {
  name: 'bootstrap-token',
  summary: 'Update the RBAC rules for joining nodes',
  run: async ({ api }) => changedIf(await (await api()).ensureAll(bootstrapRbac())),
};

export function addonStep(name: Addon, title: string): ControlPlaneStep {
  return {
    name,
    summary: `Upgrade ${title}, once every control-plane node is upgraded`,
    async run(context) {
      if (isDisabled(context.settings, name)) return skipped(`${title} is disabled in the configuration`);
      return upgradeAddon(context, name, title);
    },
  };
}

export const postUpgradeStep: NodeStep = {
  name: 'post-upgrade',
  summary: "Set or remove the Node's CRI socket annotation, as the new version requires",
  async run(context) {
    const { node, cluster } = context.settings;
    const api = await context.api();
    if (!usesInstanceConfig(cluster)) return changedIf(await annotateCriSocket(context));
    const annotations = (await api.get<Node>(nodeRef(node.name)))?.metadata?.annotations ?? {};
    if (!(CRI_SOCKET_ANNOTATION in annotations)) return unchanged();
    await api.patch(nodeRef(node.name), { metadata: { annotations: { [CRI_SOCKET_ANNOTATION]: null } } });
    return changedIf(true);
  },
};

export const unpinStep: Step<InstallContext> = {
  name: 'unpin',
  summary: "Let the kubelet collect an earlier bundle's images of the components",
  after: ['runtime'],
  run: async (context) => changedIf(await unpinOlderVersions(context)),
};

export const kubeletRestartStep: NodeStep = {
  name: 'kubelet-restart',
  summary: 'Restart the kubelet if a new one is installed, and check it',
  async run(context) {
    const { host, settings } = context;
    const { change } = context.input;
    const target = settings.cluster.kubernetesVersion;
    const installed = await installedKubeletVersion(host);
    const running = await runningKubeletVersion(await context.api(), settings.node.name);
    if (!installed) throw refused('kubelet-broken', '`kubelet --version` did not print a version.');
    const hasNewFiles = (await changedInputs(context, 'kubelet')).length > 0;
    if (isKubeletRestartDue({ installed, running, target }, hasNewFiles)) {
      await restartKubeletIfChanged(context, { hasNewVersion: installed !== running });
    } else if (!change.kubeletRestartedAt) {
      return installed === target ? unchanged(installed) : skipped(`the installed kubelet is still ${installed}`);
    }

    if (isControlPlane(settings)) {
      const names = STATIC_PODS.filter((name) => context.input.node.installed.manifests[name]);
      await waitUntilPodsSettle({ ...context, settings }, names);
      for (const name of names) await refreshStaticPod({ ...context, settings }, name);
    }
    await waitForNode(context, { version: installed });
    return changedIf(true, installed);
  },
};
