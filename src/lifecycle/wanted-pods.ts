import type { Pod } from 'kubernetes-types/core/v1';
import { API_BURST_FLAG } from '../../templates/static-pods/controllers.ts';
import type { Host } from '../host/host.ts';
import { argumentValue } from '../model/arguments.ts';
import { isControlPlane, type NodeSettings } from '../model/config.ts';
import { sameMeaning } from '../model/json.ts';
import { manifestPath, STATIC_PODS, type StaticPodName } from '../model/paths.ts';
import { readManifest } from '../node/installed-node.ts';
import { manifestHolds, staticPod } from '../node/static-pod.ts';
import type { ChangeContext } from './context.ts';

type Pods = ChangeContext['pods'];

/** Without what is no reason to restart a pod: how probes name a port, and the flag that speeds up a first start. */
function essenceOf(pod: Pod, { keepsBurst }: { keepsBurst: boolean }): Pod {
  const copy = structuredClone(pod);
  for (const container of copy.spec?.containers ?? []) {
    const { livenessProbe, readinessProbe, startupProbe, ports = [] } = container;
    const probePort = ports.find(({ name }) => name === 'probe-port');
    for (const get of [livenessProbe, readinessProbe, startupProbe].map((probe) => probe?.httpGet)) {
      if (get && probePort && get.port === probePort.name) get.port = probePort.containerPort;
    }
    container.ports = ports.filter((port) => port !== probePort);
    container.command &&= container.command.filter((word) => keepsBurst || word !== API_BURST_FLAG);
  }
  return copy;
}

/** The static pods that these settings give, on a node that is in use. One that is there and as good stays. */
export async function wantedPods(host: Host, settings: NodeSettings): Promise<Pods> {
  if (!isControlPlane(settings)) return {};
  const { etcd, controllerManager } = settings.cluster;
  const options = { keepsBurst: argumentValue(controllerManager.extraArgs, 'kube-api-burst') !== undefined };
  const entries = STATIC_PODS.filter((name) => name !== 'etcd' || etcd.local).map(async (name) => {
    const [pod, found] = await Promise.all([staticPod({ host, settings }, name), readManifest(host.files, name)]);
    const present = found && { ...found, metadata: { ...found.metadata, creationTimestamp: undefined } };
    const isAsGood = present && sameMeaning(essenceOf(present, options), essenceOf(pod, options));
    return [name, isAsGood ? present : pod] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}

/** Those whose manifests have to be replaced. */
export async function podsToReplace({ files }: Host, pods: Pods): Promise<StaticPodName[]> {
  const texts = await Promise.all(STATIC_PODS.map((name) => files.read(manifestPath(name))));
  return STATIC_PODS.filter((name, index) => pods[name] && !manifestHolds(texts[index], pods[name]));
}
