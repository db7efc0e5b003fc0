import { join } from 'node:path';
import { addressAt } from '../src/model/addresses.ts';
import type { ClusterSettings } from '../src/model/config.ts';
import type { JsonObject } from '../src/model/json.ts';
import { MANIFESTS_DIR } from '../src/model/paths.ts';
import { withDefaults } from './component-config.ts';

/** The KubeletConfiguration that the cluster stores. Each node lays its own settings and patches over it. */
export function clusterKubeletConfig({ cluster, kubelet }: Pick<ClusterSettings, 'cluster' | 'kubelet'>): JsonObject {
  return withDefaults(kubelet, {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    authentication: {
      anonymous: { enabled: false },
      webhook: { enabled: true },
      x509: { clientCAFile: join(cluster.certificatesDir, 'ca.crt') },
    },
    authorization: { mode: 'Webhook' },
    cgroupDriver: 'systemd',
    clusterDNS: [addressAt(cluster.networking.serviceSubnet, 10)],
    clusterDomain: cluster.networking.dnsDomain,
    healthzBindAddress: '127.0.0.1',
    healthzPort: 10248,
    rotateCertificates: true,
    staticPodPath: MANIFESTS_DIR,
  });
}
