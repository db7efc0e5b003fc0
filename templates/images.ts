import type { ClusterConfiguration, ImageOverride } from '../src/model/config.ts';
import { etcdTagOf, releaseOf } from '../src/model/releases.ts';

export const DEFAULT_IMAGE_REPOSITORY = 'registry.k8s.io';

/** In the order in which kubeadm lists them. */
const COMPONENTS = [
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kube-proxy',
  'coredns',
  'pause',
  'etcd',
] as const;
type ImageComponent = (typeof COMPONENTS)[number];

export function imageTagOf(cluster: ClusterConfiguration, component: ImageComponent): string {
  const release = releaseOf(cluster.kubernetesVersion);
  if (component === 'etcd') return cluster.etcd.local?.imageTag || etcdTagOf(cluster.kubernetesVersion);
  if (component === 'coredns') return cluster.dns.imageTag || release.coreDns;
  // A tag cannot hold the + of a version's build suffix.
  return component === 'pause' ? release.pause : cluster.kubernetesVersion.replaceAll('+', '_');
}

export function imageOf(cluster: ClusterConfiguration, component: ImageComponent): string {
  const overrides: Partial<Record<ImageComponent, ImageOverride>> = { etcd: cluster.etcd.local, coredns: cluster.dns };
  const repository = overrides[component]?.imageRepository || cluster.imageRepository;
  // Only the default registry keeps CoreDNS in a folder of its own.
  const folder = component === 'coredns' && repository === DEFAULT_IMAGE_REPOSITORY ? '/coredns' : '';
  return `${repository}${folder}/${component}:${imageTagOf(cluster, component)}`;
}

/** Every image that a control plane of this cluster runs. */
export function imagesFor(cluster: ClusterConfiguration): string[] {
  const unused: Partial<Record<ImageComponent, boolean>> = {
    'kube-proxy': cluster.proxy.disabled,
    coredns: cluster.dns.disabled,
    etcd: cluster.etcd.local === undefined,
  };
  return COMPONENTS.filter((component) => !unused[component]).map((component) => imageOf(cluster, component));
}
