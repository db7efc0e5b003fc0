import type { Node } from 'kubernetes-types/core/v1';
import { bootstrapRbac } from '../templates/bootstrap-rbac.ts';
import { imageOf, imagesFor } from '../templates/images.ts';
import { installedKubeletVersion } from '../src/config/kubelet-version.ts';
import { judge } from '../src/diagnosis/preflight.ts';
import { nodeRef } from '../src/kube/resources.ts';
import { updateAddon } from '../src/lifecycle/addons.ts';
import { writeBackup } from '../src/lifecycle/backup/write.ts';
import { stampOf } from '../src/lifecycle/change.ts';
import * as checks from '../src/lifecycle/checks.ts';
import { wasWritten, type ChangeContext } from '../src/lifecycle/context.ts';
import { guardEtcdRestart } from '../src/lifecycle/health.ts';
import { requireKubelet, restartKubelet, waitForNode, waitUntilPodsSettle } from '../src/lifecycle/kubelet.ts';
import { KUBELET_FILES } from '../src/lifecycle/previous-files.ts';
import { isRenewable, renewCredential } from '../src/lifecycle/renew/credentials.ts';
import { refreshStaticPod } from '../src/lifecycle/roll.ts';
import { controlPlanesBehind } from '../src/lifecycle/upgrade/versions.ts';
import { podsToReplace } from '../src/lifecycle/wanted-pods.ts';
import {
  isControlPlane,
  type ControlPlaneSettings,
  type NodeSettings,
  type UpgradeConfiguration,
} from '../src/model/config.ts';
import { refused } from '../src/model/failure.ts';
import { warningFinding } from '../src/model/finding.ts';
import { changedIf, skipped, unchanged } from '../src/model/outcome.ts';
import { BACKUPS_DIR, STATE_DIR, STATIC_PODS } from '../src/model/paths.ts';
import { CRI_SOCKET_ANNOTATION, usesInstanceConfig } from '../src/model/releases.ts';
import { minorOf } from '../src/model/version.ts';
import { isDisabled, type Addon } from '../src/node/addons.ts';
import type { InstalledNode } from '../src/node/installed-node.ts';
import { convergeKubeletFiles } from '../src/node/kubelet/files.ts';
import { annotateCriSocket } from '../src/node/node-object.ts';
import type { Step } from '../src/pipeline/phase.ts';
import { readCredentials } from '../src/pki/credentials.ts';

export interface UpgradeContext<Settings extends NodeSettings = NodeSettings> extends ChangeContext<Settings> {
  upgrade: UpgradeConfiguration;
  /** As it was when this run began. */
  node: InstalledNode;
  lenient: boolean;
}

type ControlPlaneStep = Step<UpgradeContext<ControlPlaneSettings>>;

export const preflightStep: Step<UpgradeContext> = {
  name: 'preflight',
  summary: 'Check that the control plane is healthy, and pull the images',
  async run(work) {
    const { host, settings, pods, resuming, lenient } = work;
    const { cluster, node } = settings;
    const replaced = await podsToReplace(host, pods);
    if (replaced.length > 0) await requireKubelet(work);
    if (replaced.includes('etcd')) await guardEtcdRestart(work);
    // A run that was killed may have left the API down, and going on is what mends that.
    const health = isControlPlane(settings) && !resuming ? await checks.checkControlPlanesReady(await work.api()) : [];
    judge(work, { node, lenient }, [...health, ...(await checks.checkManifestsExist(work))]);

    const addons = imagesFor(cluster).filter(
      (image) =>
        image === imageOf(cluster, 'kube-proxy') || (isControlPlane(settings) && image === imageOf(cluster, 'coredns')),
    );
    const { pulled, findings } = await checks.pullAhead(work, [...checks.imagesOf(work), ...addons]);
    // The cluster may not run kube-proxy at all.
    judge(work, { node, lenient: lenient || !isControlPlane(settings) }, findings);
    return changedIf(pulled);
  },
};

export const backupStep: ControlPlaneStep = {
  name: 'backup',
  summary: `Write a backup to ${BACKUPS_DIR}`,
  async run(work) {
    const { host, journal, change, node, pods, settings } = work;
    if (change.backup) return unchanged(change.backup);
    if ((await podsToReplace(host, pods)).length === 0) return skipped('no static pod changes');
    const path = `${BACKUPS_DIR}/before-${settings.cluster.kubernetesVersion}-${stampOf(change)}.tar.gz`;
    for (const directory of [STATE_DIR, BACKUPS_DIR]) await host.files.makeDirectory(directory, 0o700);
    await writeBackup(work, path, {
      installed: node,
      settings: { ...change.from, localAPIEndpoint: settings.localAPIEndpoint },
    });
    await journal.record(() => (change.backup = path));
    return changedIf(true, path);
  },
};

export const renewalStep: ControlPlaneStep = {
  name: 'certs',
  summary: "Renew the control plane's certificates",
  async run(work) {
    const { host, settings, upgrade, pods } = work;
    if (!upgrade.certificateRenewal) return skipped('certificate renewal is turned off');
    if ((await podsToReplace(host, pods)).length === 0) return skipped('no static pod changes');
    const present = (await readCredentials(host.files, settings.cluster)).filter(
      (one) => isRenewable(one) && one.certificate,
    );
    const changes: boolean[] = [];
    for (const credential of present.filter(({ external }) => !external)) {
      if (await wasWritten(work, [credential.path])) continue;
      await renewCredential(work, credential);
      changes.push(true);
    }
    return changedIf(changes, present.some(({ external }) => external) ? 'but for those of an external CA' : undefined);
  },
};

export const kubeletConfigStep: Step<UpgradeContext> = {
  name: 'kubelet-config',
  summary: "Write the kubelet's settings for the new version",
  run: async (work) => changedIf(await convergeKubeletFiles(work)),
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
    async run(work) {
      const { node, cluster } = work.settings;
      if (isDisabled(work.settings, name)) return skipped(`${title} is disabled in the configuration`);
      const behind = await controlPlanesBehind(await work.api(), node.name, cluster.kubernetesVersion);
      return behind.length > 0 ? skipped(`${behind.join(', ')} must be upgraded first`) : updateAddon(work, name);
    },
  };
}

export const postUpgradeStep: Step<UpgradeContext> = {
  name: 'post-upgrade',
  summary: "Record the runtime's socket where the new version keeps it",
  async run(work) {
    const { node, cluster } = work.settings;
    const api = await work.api();
    if (!usesInstanceConfig(cluster)) return changedIf(await annotateCriSocket(work, api));
    const annotations = (await api.get<Node>(nodeRef(node.name)))?.metadata?.annotations ?? {};
    if (!(CRI_SOCKET_ANNOTATION in annotations)) return unchanged();
    await api.patch(nodeRef(node.name), { metadata: { annotations: { [CRI_SOCKET_ANNOTATION]: null } } });
    return changedIf(true);
  },
};

export const kubeletRestartStep: Step<UpgradeContext> = {
  name: 'kubelet-restart',
  summary: 'Restart the kubelet if a new one is installed, and check it',
  async run(work) {
    const { host, settings, resuming, report } = work;
    const target = settings.cluster.kubernetesVersion;
    const installed = await installedKubeletVersion(host);
    const node = await (await work.api()).get<Node>(nodeRef(settings.node.name));
    const running = node?.status?.nodeInfo?.kubeletVersion;
    if (!installed) throw refused('kubelet-broken', '`kubelet --version` gives no version.');
    // A package may have restarted the new kubelet already, with the old settings.
    const isDue =
      installed !== running || (installed === target && (resuming || (await wasWritten(work, KUBELET_FILES))));
    if (!isDue)
      return installed === target ? unchanged(installed) : skipped(`the installed kubelet is still ${installed}`);
    if (running && minorOf(running) !== minorOf(installed) && !node?.spec?.unschedulable) {
      report(warningFinding('node-not-drained', `${settings.node.name} is not drained, so its pods may restart.`));
    }

    await restartKubelet(work);
    if (isControlPlane(settings)) {
      const names = STATIC_PODS.filter((name) => work.node.manifests[name]);
      await waitUntilPodsSettle({ ...work, settings }, names);
      for (const name of names) await refreshStaticPod({ ...work, settings }, name);
    }
    await waitForNode(work, installed);
    return changedIf(true, installed);
  },
};
