import type { Lease } from 'kubernetes-types/coordination/v1';
import { runPreflight } from '../../src/diagnosis/preflight.ts';
import { nodeRef, systemRef } from '../../src/kube/resources.ts';
import { archivedPki } from '../../src/lifecycle/backup/read.ts';
import { pruneOldData, stageEtcdData, swapEtcdData, unpackSnapshot } from '../../src/lifecycle/restore/etcd-data.ts';
import { saveCopies, restoreFiles, restorePermissions } from '../../src/lifecycle/restore/files.ts';
import { restoreName, formerControlPlanes, type RestoreInput } from '../../src/lifecycle/restore/input.ts';
import { isObject } from '../../src/model/json.ts';
import { changedIf, skipped } from '../../src/model/outcome.ts';
import { KUBELET_CONFIG, KUBELET_FLAGS_ENV, STATIC_PODS } from '../../src/model/paths.ts';
import { tryFromYaml } from '../../src/model/yaml.ts';
import type { ControlPlaneContext, NodeContext } from '../../src/node/context.ts';
import { convergeKubeletFiles } from '../../src/node/kubelet/files.ts';
import {
  enableRuntime,
  installKubeletService,
  isKubeletActive,
  KUBELET,
  restartKubelet,
} from '../../src/node/kubelet/service.ts';
import { stopContainers } from '../../src/node/loaded-inputs.ts';
import type { Group, Step } from '../../src/pipeline/phase.ts';

const STOP_GRACE_SECONDS = 2;

export const preflightStep: Step<ControlPlaneContext<RestoreInput>> = {
  name: 'preflight',
  summary: 'Check the host, and pull the images',
  isCheck: true,
  run(context) {
    const { settings, origins, init, installed } = context;
    const { preflight, backup, contents } = context.input;
    const kubelet = tryFromYaml(contents.get(KUBELET_CONFIG));
    const { node, localAPIEndpoint } = settings;
    const cluster = isObject(kubelet) ? { ...settings, kubelet } : settings;
    const clusterCa = archivedPki(backup, 'ca.crt');
    const subject = { node, localAPIEndpoint, cluster, clusterCa, origins, init, installed };
    return runPreflight(context, { command: 'init', stage: 'all', ...subject, ...preflight });
  },
};

async function stopControlPlane({ cri }: NodeContext): Promise<void> {
  for (const name of STATIC_PODS.toReversed()) {
    await stopContainers(cri, name, STOP_GRACE_SECONDS);
  }
}

/** Every attempt repeats all of this, so that a successful restore always ends with the backup's data. */
export const unpackStep: Step<ControlPlaneContext<RestoreInput>> = {
  name: 'unpack',
  summary: "Copy what will be replaced, stop the kubelet, and unpack the backup's files and data",
  async run(context) {
    const { init } = context;
    const { backup, member, attempt } = context.input;
    attempt.stage = 'preparing';
    await saveCopies(context);
    if (member) await unpackSnapshot(context, backup, member);
    // The control plane keeps running until everything is written.
    attempt.stoppedKubelet = await isKubeletActive(context);
    await init.stop(KUBELET);
    if (member) await stageEtcdData(context, member);
    await restoreFiles(context);
    return changedIf(true);
  },
};

export const etcdDataPhase: Group<ControlPlaneContext<RestoreInput>> = {
  name: 'etcd',
  summary: "Restore etcd's data",
  phases: [
    {
      name: 'local',
      summary: "Stop the control plane, and replace etcd's data, keeping the old data",
      async run(context) {
        const { host, journal } = context;
        const { backup, member, change, attempt } = context.input;
        await restorePermissions(host.files, backup);
        await stopControlPlane(context);
        attempt.stage = 'swapping';
        if (member) await swapEtcdData(host, member, restoreName(change));
        attempt.stage = 'swapped';
        await journal.record(() => (change.restored = backup.checksum));
        if (member) await pruneOldData(host.files, member, restoreName(change));
        return member ? changedIf(true) : skipped('etcd is external');
      },
    },
  ],
};

export const startKubeletStep: Step<ControlPlaneContext<RestoreInput>> = {
  name: 'kubelet-start',
  summary: "Install the kubelet's service, and start it",
  async run(context) {
    if (![KUBELET_CONFIG, KUBELET_FLAGS_ENV].every((path) => context.input.contents.has(path))) {
      // Only missing files are generated. The restored ones may differ from the settings on purpose.
      await convergeKubeletFiles({ ...context, overwrite: false, report: () => {} });
    }
    await installKubeletService(context);
    await enableRuntime(context);
    await restartKubelet(context, { enable: true, wasActive: await isKubeletActive(context) });
    context.input.attempt.stage = 'started';
    return changedIf(true, context.init.title);
  },
};

export const retireStep: Step<ControlPlaneContext<RestoreInput>> = {
  name: 'retire-control-planes',
  summary: 'Delete the Nodes of the former control planes, and their leader election Leases',
  async run(context) {
    const { backup, change } = context.input;
    if (!backup.index.etcd) return skipped('etcd is external, so other control planes may still be running');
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
