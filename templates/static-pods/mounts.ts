import { dirname } from 'node:path';
import type { ClusterConfiguration, ExtraVolume } from '../../src/model/config.ts';
import { kubeconfigPath, type KubeconfigName } from '../../src/model/paths.ts';
import { isWithin } from '../../src/model/pod-mounts.ts';
import { directoryMount, type PodFacts } from './pod.ts';

const SYSTEM_CERTIFICATES_DIR = '/etc/ssl/certs';

/** Where distributions keep the files to which the links in /etc/ssl/certs point. */
export const TRUST_STORE_DIRS = [
  '/etc/ca-certificates',
  '/etc/pki/ca-trust',
  '/etc/pki/tls/certs',
  '/usr/local/share/ca-certificates',
  '/usr/share/ca-certificates',
];

/** The cluster's certificates and the host's trust store. */
export function certificateMounts(cluster: ClusterConfiguration, facts: PodFacts): ExtraVolume[] {
  return [
    directoryMount('k8s-certs', cluster.certificatesDir),
    directoryMount('ca-certs', SYSTEM_CERTIFICATES_DIR),
    ...facts.trustStoreDirs.map((path) => directoryMount(path.slice(1).replaceAll('/', '-'), path)),
  ];
}

export function kubeconfigMount(name: KubeconfigName): ExtraVolume {
  return { ...directoryMount('kubeconfig', kubeconfigPath(name)), pathType: 'FileOrCreate' };
}

/** The directories of external etcd's client files, except those that another mount includes. */
export function externalEtcdMounts({ etcd }: ClusterConfiguration, others: ExtraVolume[]): ExtraVolume[] {
  const files = [etcd.external?.caFile, etcd.external?.certFile, etcd.external?.keyFile];
  const directories = [...new Set(files.flatMap((file) => (file ? [dirname(file)] : [])))].toSorted();
  return directories
    .filter((path) => !others.some(({ hostPath }) => isWithin(path, hostPath)))
    .filter((path) => !directories.some((parent) => parent !== path && isWithin(path, parent)))
    .map((path, index) => directoryMount(`etcd-certs-${index}`, path));
}
