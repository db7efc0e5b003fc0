import type { Pod } from 'kubernetes-types/core/v1';
import { API_BURST_FLAG } from '../../templates/static-pods/controllers.ts';
import type { Host } from '../host/host.ts';
import { argumentValue } from '../model/arguments.ts';
import { isControlPlane, type NodeSettings } from '../model/config.ts';
import { manifestPath, STATIC_PODS, type StaticPodName } from '../model/paths.ts';
import { manifestHolds, staticPod } from '../node/static-pod.ts';
import type { ChangeContext } from './context.ts';

type Pods = ChangeContext['pods'];

function withoutBurstFlag(pod: Pod): Pod {
  const copy = structuredClone(pod);
  for (const container of copy.spec?.containers ?? []) {
    container.command &&= container.command.filter((word) => word !== API_BURST_FLAG);
  }
  return copy;
}

/** The static pods that these settings give, on a node that is in use. */
export async function wantedPods(host: Host, settings: NodeSettings): Promise<Pods> {
  if (!isControlPlane(settings)) return {};
  const { etcd, controllerManager } = settings.cluster;
  const isBurstAskedFor = argumentValue(controllerManager.extraArgs, 'kube-api-burst') !== undefined;
  const entries = STATIC_PODS.filter((name) => name !== 'etcd' || etcd.local).map(async (name) => {
    const pod = await staticPod({ host, settings }, name);
    // The flag only speeds up a first start, and is no reason to restart a controller manager that kubeadm set up.
    const plain = withoutBurstFlag(pod);
    const isAsGood = !isBurstAskedFor && manifestHolds(await host.files.read(manifestPath(name)), plain);
    return [name, isAsGood ? plain : pod] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}

/** Those whose manifests have to be replaced. */
export async function podsToReplace({ files }: Host, pods: Pods): Promise<StaticPodName[]> {
  const texts = await Promise.all(STATIC_PODS.map((name) => files.read(manifestPath(name))));
  return STATIC_PODS.filter((name, index) => pods[name] && !manifestHolds(texts[index], pods[name]));
}
