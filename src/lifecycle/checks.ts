// What is checked before a node that is in use is changed.
import type { Node } from 'kubernetes-types/core/v1';
import { CriClient } from '../cri/client.ts';
import { tryPullImages } from '../cri/pull.ts';
import type { KubeClient } from '../kube/client.ts';
import { errorFinding, type Finding } from '../model/finding.ts';
import { manifestPath, STATIC_PODS } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import { readyCondition } from '../node/readiness.ts';
import type { ChangeWork } from './context.ts';

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';

export function controlPlaneNodes(api: KubeClient): Promise<Node[]> {
  return api.list<Node>({ apiVersion: 'v1', kind: 'Node' }, { labelSelector: CONTROL_PLANE_LABEL });
}

export async function checkControlPlanesReady(api: KubeClient): Promise<Finding[]> {
  const down = (await controlPlaneNodes(api)).filter((node) => readyCondition(node).status !== 'True');
  return down.map((node) =>
    errorFinding(
      'node-not-ready',
      `The control plane ${node.metadata?.name} is not Ready: ${readyCondition(node).message}`,
      {
        remedies: [advice('Run `nodeboot doctor` on it.')],
        check: 'ControlPlaneNodesReady',
      },
    ),
  );
}

export async function checkManifestsExist({ host, pods }: ChangeWork): Promise<Finding[]> {
  const wanted = STATIC_PODS.filter((name) => pods[name]).map(manifestPath);
  const found = await Promise.all(wanted.map((path) => host.files.exists(path)));
  return wanted
    .filter((_path, index) => !found[index])
    .map((path) => errorFinding('manifest-missing', `${path} is missing.`, { check: 'StaticPodManifest' }));
}

export function pullAhead(work: ChangeWork, images: string[]): ReturnType<typeof tryPullImages> {
  const { criSocket, imagePullPolicy: policy, imagePullSerial: serial } = work.settings.node;
  return tryPullImages(work, new CriClient(work.host, criSocket), images, { policy, serial });
}

export function imagesOf({ pods }: Pick<ChangeWork, 'pods'>): string[] {
  const containers = Object.values(pods).flatMap(({ spec }) => [
    ...(spec?.initContainers ?? []),
    ...(spec?.containers ?? []),
  ]);
  return containers.flatMap(({ image }) => image ?? []);
}
