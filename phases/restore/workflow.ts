import type { Lease } from 'kubernetes-types/coordination/v1';
import { CriClient } from '../../src/cri/client.ts';
import { runPreflight } from '../../src/diagnosis/preflight.ts';
import { nodeRef, systemRef } from '../../src/kube/resources.ts';
import type { ChangeContext, ChangeWork } from '../../src/lifecycle/context.ts';
import {
  pruneDataSetAside,
  stageEtcdData,
  swapEtcdData,
  unpackSnapshot,
} from '../../src/lifecycle/restore/etcd-data.ts';
import {
  keepCopies,
  restoreFiles,
  restorePermissions,
  type FilesToRestore,
} from '../../src/lifecycle/restore/files.ts';
import { archivedPki } from '../../src/lifecycle/restore/guards.ts';
import type { Recoverable } from '../../src/lifecycle/restore/recover.ts';
import type { ChangeWorkflow } from '../../src/lifecycle/transaction.ts';
import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { isObject } from '../../src/model/json.ts';
import { changedIf, skipped } from '../../src/model/outcome.ts';
import { KUBELET_CONFIG, KUBELET_FLAGS_ENV, STATIC_PODS } from '../../src/model/paths.ts';
import { tryFromYaml } from '../../src/model/yaml.ts';
import { stampOf } from '../../src/node/copies.ts';
import { convergeKubeletFiles } from '../../src/node/kubelet/files.ts';
import * as service from '../../src/node/kubelet/service.ts';
import { runningContainers } from '../../src/node/loaded-inputs.ts';
import type { PreflightChoices } from '../../src/node/set-up/options.ts';
import { after, type Group, type Step } from '../../src/pipeline/phase.ts';
import type { ChangeRecord, GivenDocuments } from '../../src/state/journal.ts';
import { certsPhase } from '../shared/certs.ts';
import { kubeconfigPhase } from '../shared/kubeconfig.ts';
import { markControlPlaneStep } from '../shared/mark-control-plane.ts';
import { updateClusterPhase } from '../shared/update-cluster.ts';
import { waitControlPlanePhase } from '../shared/wait-control-plane.ts';

export interface RestoreContext
  extends ChangeContext<ControlPlaneSettings>, FilesToRestore, Pick<Recoverable, 'attempt' | 'member'> {
  preflight: PreflightChoices;
  given: GivenDocuments;
}

const STOP_GRACE_SECONDS = 2;

/** Names what a restore sets aside, the same in all its attempts. */
export function asideName(change: ChangeRecord): string {
  return `before-restore-${stampOf(change.startedAt)}`;
}

/** The other control planes of the backup's time. */
export function formerControlPlanes({ backup, settings }: Pick<RestoreContext, 'backup' | 'settings'>): string[] {
  return backup.index.etcd?.members.flatMap(({ name }) => (name && name !== settings.node.name ? name : [])) ?? [];
}

const preflightStep: Step<RestoreContext> = {
  name: 'preflight',
  summary: 'Check the host, and pull the images',
  run(context) {
    const { settings, origins, init, installed, preflight, backup, contents } = context;
    const kubelet = tryFromYaml(contents.get(KUBELET_CONFIG));
    const { node, localAPIEndpoint } = settings;
    const subject = {
      node,
      localAPIEndpoint,
      cluster: isObject(kubelet) ? { ...settings, kubelet } : settings,
      clusterCa: archivedPki(backup, 'ca.crt'),
      origins,
      init,
      installed,
    };
    return runPreflight(context, { command: 'init', stage: 'all', ...subject, ...preflight });
  },
};

async function stopControlPlane({ host, settings }: ChangeWork): Promise<void> {
  const cri = new CriClient(host, settings.node.criSocket);
  for (const name of STATIC_PODS.toReversed()) {
    for (const { id } of await runningContainers(cri, name)) await cri.stopContainer(id, STOP_GRACE_SECONDS);
  }
}

/** Every attempt does all of it, so that a restore which succeeds has always put the backup's own data in place. */
const unpackStep: Step<RestoreContext> = {
  name: 'unpack',
  summary: "Copy what will be replaced, stop the kubelet, and unpack the backup's files and data",
  async run(context) {
    const { init, backup, member, attempt } = context;
    attempt.stage = 'preparing';
    await keepCopies(context);
    if (member) await unpackSnapshot(context, backup, member);
    // The control plane goes on running, and is stopped only once nothing is left to write.
    attempt.stoppedKubelet = await service.isKubeletActive(context);
    await init.stop(service.KUBELET);
    if (member) await stageEtcdData(context, member);
    await restoreFiles(context);
    return changedIf(true);
  },
};

const etcdDataPhase: Group<RestoreContext> = {
  name: 'etcd',
  summary: "Put the backup's data in place",
  phases: [
    {
      name: 'local',
      summary: "Stop the control plane, and set etcd's data aside for the backup's",
      async run(context) {
        const { host, journal, backup, member, change, attempt } = context;
        await restorePermissions(host.files, backup);
        await stopControlPlane(context);
        attempt.stage = 'swapping';
        if (member) await swapEtcdData(host, member, asideName(change));
        attempt.stage = 'swapped';
        await journal.record(() => (change.restored = backup.checksum));
        if (member) await pruneDataSetAside(host.files, member, asideName(change));
        return member ? changedIf(true) : skipped('etcd is external');
      },
    },
  ],
};

const kubeletStartStep: Step<RestoreContext> = {
  name: 'kubelet-start',
  summary: "Install the kubelet's service, and start it",
  async run(context) {
    if (![KUBELET_CONFIG, KUBELET_FLAGS_ENV].every((path) => context.contents.has(path))) {
      // Only what is missing is made from the settings. The rest differs from them on purpose.
      await convergeKubeletFiles({ ...context, owner: 'operator', report: () => {} });
    }
    await service.convergeKubeletService(context);
    await service.startKubeletAfresh(context, { wasActive: await service.isKubeletActive(context) });
    context.attempt.stage = 'started';
    return changedIf(true, context.init.title);
  },
};

const retireStep: Step<RestoreContext> = {
  name: 'retire-control-planes',
  summary: 'Delete the Nodes of the former control planes, and end their leadership',
  async run(context) {
    const { backup, change } = context;
    if (!backup.index.etcd) return skipped('etcd is external, so other control planes may be alive');
    const api = await context.api();
    const release = async (name: string): Promise<boolean> => {
      const reference = systemRef('Lease', name, 'coordination.k8s.io/v1');
      const renewed = (await api.get<Lease>(reference))?.spec?.renewTime ?? '';
      return Date.parse(renewed) < Date.parse(change.startedAt) && api.delete(reference);
    };
    const deletions = formerControlPlanes(context).map((name) => api.delete(nodeRef(name)));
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
    etcdDataPhase,
    kubeletStartStep,
    after(['wait-control-plane/apiserver'], retireStep),
    waitControlPlanePhase('unpack'),
    markControlPlaneStep,
    updateClusterPhase,
  ],
};
