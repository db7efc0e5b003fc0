import type { Lease } from 'kubernetes-types/coordination/v1';
import { CriClient } from '../src/cri/client.ts';
import { runPreflight } from '../src/diagnosis/preflight.ts';
import { nodeRef, systemRef } from '../src/kube/resources.ts';
import type { Backup } from '../src/lifecycle/backup/read.ts';
import { stampOf, type ChangeWorkflow } from '../src/lifecycle/change.ts';
import type { ChangeContext, ChangeWork } from '../src/lifecycle/context.ts';
import { discardStagedData, stageEtcdData, swapEtcdData } from '../src/lifecycle/restore/etcd-data.ts';
import { restoreFiles } from '../src/lifecycle/restore/files.ts';
import { archivedPki } from '../src/lifecycle/restore/guards.ts';
import type { GivenDocuments } from '../src/lifecycle/stored-config.ts';
import type { ControlPlaneSettings } from '../src/model/config.ts';
import { changedIf, skipped, unchanged } from '../src/model/outcome.ts';
import { BACKUPS_DIR, STATIC_PODS } from '../src/model/paths.ts';
import { KUBELET } from '../src/node/kubelet/service.ts';
import type { PreflightChoices } from '../src/node/set-up/options.ts';
import { runningContainers } from '../src/node/stale-pods.ts';
import { after, type Step } from '../src/pipeline/phase.ts';
import { certsPhase } from './certs.ts';
import { etcdPhase } from './etcd.ts';
import { kubeconfigPhase } from './kubeconfig.ts';
import { kubeletStartStep } from './kubelet-start.ts';
import { markControlPlaneStep } from './mark-control-plane.ts';
import { updateClusterPhase } from './update-cluster.ts';
import { waitControlPlanePhase } from './wait-control-plane.ts';

export interface RestoreContext extends ChangeContext<ControlPlaneSettings> {
  backup: Backup;
  preflight: PreflightChoices;
  given: GivenDocuments;
  /** Where what was on this host is now. The phases add to it. */
  setAside: string[];
}

const STOP_GRACE_SECONDS = 2;

/** The other control planes of the backup's time. */
export function formerControlPlanes({ backup, settings }: Pick<RestoreContext, 'backup' | 'settings'>): string[] {
  return backup.index.etcd?.members.flatMap(({ name }) => (name && name !== settings.node.name ? name : [])) ?? [];
}

const preflightStep: Step<RestoreContext> = {
  name: 'preflight',
  summary: 'Check the host, and pull the images',
  run(work) {
    const { settings, origins, init, installed, preflight, backup } = work;
    const { node, localAPIEndpoint } = settings;
    const subject = {
      node,
      localAPIEndpoint,
      cluster: settings,
      clusterCa: archivedPki(backup, 'ca.crt'),
      origins,
      init,
      installed,
    };
    return runPreflight(work, { command: 'init', stage: 'all', ...subject, ...preflight });
  },
};

async function stopControlPlane({ host, settings }: ChangeWork): Promise<void> {
  const cri = new CriClient(host, settings.node.criSocket);
  for (const name of STATIC_PODS.toReversed()) {
    for (const { id } of await runningContainers(cri, name)) await cri.stopContainer(id, STOP_GRACE_SECONDS);
  }
}

/** One step, since its parts are done again together or not at all. */
const unpackStep: Step<RestoreContext> = {
  name: 'unpack',
  summary: "Stop the control plane, set what is there aside, and put the backup's files and data in place",
  async run(work) {
    const { host, init, journal, settings, backup, change, setAside } = work;
    if (change.restored === backup.checksum) return unchanged();
    const dataDir = backup.index.etcd && settings.cluster.etcd.local?.dataDir;
    const wasRunning = await init.stop(KUBELET);
    if (dataDir) {
      await stageEtcdData(work, backup).catch(async (error: unknown) => {
        // So far the control plane has gone on running, and it is left so.
        await discardStagedData(host, dataDir);
        if (wasRunning) await init.start(KUBELET);
        if (!work.resuming) await journal.record((data) => delete data.change);
        throw error;
      });
    }
    await stopControlPlane(work);
    const suffix = `before-restore-${stampOf(change)}`;
    if (await restoreFiles(work, backup, `${BACKUPS_DIR}/${suffix}`)) setAside.push(`${BACKUPS_DIR}/${suffix}`);
    const oldData = dataDir && (await swapEtcdData(host, dataDir, suffix));
    if (oldData) setAside.push(oldData);
    await journal.record(() => (change.restored = backup.checksum));
    return changedIf(true);
  },
};

const retireStep: Step<RestoreContext> = {
  name: 'retire-control-planes',
  summary: 'Delete the Nodes of the former control planes, and end their leadership',
  async run(work) {
    const { backup, change } = work;
    if (!backup.index.etcd) return skipped('etcd is external, so other control planes may be alive');
    const api = await work.api();
    const release = async (name: string): Promise<boolean> => {
      const reference = systemRef('Lease', name, 'coordination.k8s.io/v1');
      const renewed = (await api.get<Lease>(reference))?.spec?.renewTime ?? '';
      return Date.parse(renewed) < Date.parse(change.startedAt) && api.delete(reference);
    };
    const deletions = formerControlPlanes(work).map((name) => api.delete(nodeRef(name)));
    return changedIf(await Promise.all([...deletions, ...['kube-controller-manager', 'kube-scheduler'].map(release)]));
  },
};

export const restoreWorkflow: ChangeWorkflow<RestoreContext> = {
  command: 'restore',
  phases: [
    preflightStep,
    unpackStep,
    certsPhase,
    kubeconfigPhase,
    etcdPhase,
    kubeletStartStep,
    after(['wait-control-plane/apiserver'], retireStep),
    waitControlPlanePhase('unpack'),
    markControlPlaneStep,
    updateClusterPhase,
  ],
  undoneBy: [],
};
