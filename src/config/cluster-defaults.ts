import { DEFAULT_IMAGE_REPOSITORY } from '../../templates/images.ts';
import { splitSubnets } from '../model/addresses.ts';
import type { Argument, ClusterConfiguration } from '../model/config.ts';
import { DEFAULT_CERTIFICATES_DIR, DEFAULT_ETCD_DATA_DIR } from '../model/paths.ts';
import { canonicalDuration, completeArguments } from './defaults.ts';
import type { ClusterDocument } from './schema/cluster.ts';

export const DEFAULT_SERVICE_SUBNET = '10.96.0.0/12';

function withArguments<Part extends { extraArgs?: { name: string; value?: string }[] }>(
  part: Part,
): Omit<Part, 'extraArgs'> & { extraArgs?: Argument[] } {
  const { extraArgs, ...rest } = part;
  return extraArgs?.length ? { ...rest, extraArgs: completeArguments(extraArgs) } : rest;
}

/** Does not depend on the host, so every node reads the same cluster from the same document. */
export function completeCluster(given: ClusterDocument, kubernetesVersion: string): ClusterConfiguration {
  const { networking = {}, etcd = {}, apiServer = {} } = given;
  const certSANs = apiServer.certSANs?.map((name) => name.toLowerCase());
  return {
    clusterName: 'kubernetes',
    certificatesDir: DEFAULT_CERTIFICATES_DIR,
    imageRepository: DEFAULT_IMAGE_REPOSITORY,
    encryptionAlgorithm: 'RSA-2048',
    dns: {},
    proxy: {},
    ...given,
    kubernetesVersion,
    certificateValidityPeriod: canonicalDuration(given.certificateValidityPeriod ?? '8760h'),
    caCertificateValidityPeriod: canonicalDuration(given.caCertificateValidityPeriod ?? '87600h'),
    networking: {
      dnsDomain: networking.dnsDomain ?? 'cluster.local',
      serviceSubnet: splitSubnets(networking.serviceSubnet ?? DEFAULT_SERVICE_SUBNET).join(','),
      ...(networking.podSubnet && { podSubnet: splitSubnets(networking.podSubnet).join(',') }),
    },
    etcd: etcd.external
      ? { external: etcd.external }
      : { local: { dataDir: DEFAULT_ETCD_DATA_DIR, ...withArguments(etcd.local ?? {}) } },
    apiServer: { ...withArguments(apiServer), ...(certSANs && { certSANs }) },
    controllerManager: withArguments(given.controllerManager ?? {}),
    scheduler: withArguments(given.scheduler ?? {}),
  };
}
