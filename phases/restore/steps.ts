import type { Lease } from 'kubernetes-types/coordination/v1';
import { runPreflight } from '../../src/diagnosis/preflight.ts';
import { nodeRef, systemRef } from '../../src/kube/resources.ts';
import {
  pruneDataSetAside,
  stageEtcdData,
  swapEtcdData,
  unpackSnapshot,
} from '../../src/lifecycle/restore/etcd-data.ts';
import { keepCopies, restoreFiles, restorePermissions } from '../../src/lifecycle/restore/files.ts';
import { archivedPki } from '../../src/lifecycle/restore/guards.ts';
import { asideName, formerControlPlanes, type RestoreInput } from '../../src/lifecycle/restore/input.ts';
import { isObject } from '../../src/model/json.ts';
import { changedIf, skipped } from '../../src/model/outcome.ts';
import { KUBELET_CONFIG, KUBELET_FLAGS_ENV, STATIC_PODS } from '../../src/model/paths.ts';
import { tryFromYaml } from '../../src/model/yaml.ts';
import type { ControlPlaneContext, NodeContext } from '../../src/node/context.ts';
import { convergeKubeletFiles } from '../../src/node/kubelet/files.ts';
import { installKubeletService, isKubeletActive, KUBELET, restartKubelet } from '../../src/node/kubelet/service.ts';
import { runningContainers } from '../../src/node/loaded-inputs.ts';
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

async function stopControlPlane({ cri }: NodeContext): Promise<void> {
  for (const name of STATIC_PODS.toReversed()) {
    for (const { id } of await runningContainers(cri, name)) await cri.stopContainer(id, STOP_GRACE_SECONDS);
  }
}

/** Every attempt does all of it, so that a restore which succeeds has always put the backup's own data in place. */
export const unpackStep: Step<ControlPlaneContext<RestoreInput>> = {
  name: 'unpack',
  summary: "Copy what will be replaced, stop the kubelet, and unpack the backup's files and data",
  async run(context) {
    const { init } = context;
    const { backup, member, attempt } = context.input;
    attempt.stage = 'preparing';
    await keepCopies(context);
    if (member) await unpackSnapshot(context, backup, member);
    // The control plane goes on running, and is stopped only once nothing is left to write.
    attempt.stoppedKubelet = await isKubeletActive(context);
    await init.stop(KUBELET);
    if (member) await stageEtcdData(context, member);
    await restoreFiles(context);
    return changedIf(true);
  },
};

export const etcdDataPhase: Group<ControlPlaneContext<RestoreInput>> = {
  name: 'etcd',
  summary: "Put the backup's data in place",
  phases: [
    {
      name: 'local',
      summary: "Stop the control plane, and set etcd's data aside for the backup's",
      async run(context) {
        const { host, journal } = context;
        const { backup, member, change, attempt } = context.input;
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

export const startKubeletStep: Step<ControlPlaneContext<RestoreInput>> = {
  name: 'kubelet-start',
  summary: "Install the kubelet's service, and start it",
  async run(context) {
    if (![KUBELET_CONFIG, KUBELET_FLAGS_ENV].every((path) => context.input.contents.has(path))) {
      // Only what is missing is made from the settings. The rest differs from them on purpose.
      await convergeKubeletFiles({ ...context, overwrite: false, report: () => {} });
    }
    await installKubeletService(context);
    await restartKubelet(context, { enable: true, wasActive: await isKubeletActive(context) });
    context.input.attempt.stage = 'started';
    return changedIf(true, context.init.title);
  },
};

export const retireStep: Step<ControlPlaneContext<RestoreInput>> = {
  name: 'retire-control-planes',
  summary: 'Delete the Nodes of the former control planes, and end their leadership',
  async run(context) {
    const { backup, change } = context.input;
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
