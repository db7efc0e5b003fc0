// A value that was set by a flag is kept when a later file omits its field.
import type { Origin } from '../model/config.ts';

/** What `init` takes as flags and the cluster then stores. */
export const CLUSTER_FLAG_FIELDS = [
  'apiServer.certSANs',
  'controlPlaneEndpoint',
  'certificatesDir',
  'featureGates',
  'imageRepository',
  'networking.dnsDomain',
  'networking.podSubnet',
  'networking.serviceSubnet',
];
export const NODE_FLAG_FIELDS = [
  'patches.directory',
  'nodeRegistration.kubeletExtraArgs.node-ip',
  'nodeRegistration.kubeletExtraArgs.node-labels',
];

const EXTRA_ARGUMENT = /^(apiServer|controllerManager|scheduler)\.extraArgs\./;

export function fieldsFromFlags(origins: Origin[]): string[] {
  const fields = origins.flatMap(({ field, where }) =>
    where.startsWith('--') ? field.replace(/^(featureGates)\..*/, '$1') : [],
  );
  const isStored = (field: string): boolean =>
    CLUSTER_FLAG_FIELDS.includes(field) || NODE_FLAG_FIELDS.includes(field) || EXTRA_ARGUMENT.test(field);
  return [...new Set(fields.filter(isStored))];
}
