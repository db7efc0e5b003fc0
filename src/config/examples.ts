// What `config print` shows: the defaults, with kubeadm's example values for what has none, but never a token.
import { kubeProxyConfig } from '../../templates/kube-proxy.ts';
import { clusterKubeletConfig } from '../../templates/kubelet-config.ts';
import type { Host } from '../host/host.ts';
import type { JsonObject } from '../model/json.ts';
import { DEFAULT_CERTIFICATES_DIR } from '../model/paths.ts';
import { NEWEST_TESTED } from '../model/releases.ts';
import { EXAMPLE_ADDRESS } from './checks/node.ts';
import { completeCluster } from './cluster-defaults.ts';
import { completeToken, DEFAULT_BIND_PORT, DEFAULT_CRI_SOCKET, DEFAULT_TIMEOUTS, nodeNameOf } from './defaults.ts';
import { installedKubeletVersion } from './kubelet-version.ts';
import { isSupported } from './kubernetes-version.ts';
import { DEFAULT_CA_CERT_PATH } from './load-join.ts';
import { COMPONENT_KINDS, withHeader, type Kind } from './schema/kinds.ts';
import { asKubeadmWrites, clusterDocument } from './stored.ts';

type ComponentKind = (typeof COMPONENT_KINDS)[number];

const IMAGE_PULL_DEFAULTS = { imagePullPolicy: 'IfNotPresent', imagePullSerial: false };

function example(kind: Kind, contents: object): JsonObject {
  return asKubeadmWrites(withHeader(kind, { ...contents, timeouts: DEFAULT_TIMEOUTS }));
}

function registration(name: string): JsonObject {
  return { name, criSocket: DEFAULT_CRI_SOCKET, taints: null, ...IMAGE_PULL_DEFAULTS };
}

export async function initDefaults(host: Host, components: readonly ComponentKind[] = []): Promise<JsonObject[]> {
  const installed = await installedKubeletVersion(host);
  const cluster = completeCluster({}, installed && isSupported(installed) ? installed : NEWEST_TESTED);
  const localAPIEndpoint = { advertiseAddress: EXAMPLE_ADDRESS, bindPort: DEFAULT_BIND_PORT };
  const init = example('InitConfiguration', {
    bootstrapTokens: [completeToken({})],
    localAPIEndpoint,
    nodeRegistration: registration('node'),
  });
  const documents = {
    // The cgroup driver has no one default: it is decided for each node.
    KubeletConfiguration: { ...clusterKubeletConfig({ cluster, kubelet: {} }), cgroupDriver: undefined },
    KubeProxyConfiguration: kubeProxyConfig({ cluster, proxy: {}, localAPIEndpoint }),
  };
  return [init, clusterDocument(cluster), ...[...new Set(components)].map((kind) => asKubeadmWrites(documents[kind]))];
}

export function joinDefaults(host: Host): JsonObject {
  const apiServerEndpoint = `kube-apiserver:${DEFAULT_BIND_PORT}`;
  return example('JoinConfiguration', {
    caCertPath: DEFAULT_CA_CERT_PATH,
    discovery: { bootstrapToken: { apiServerEndpoint } },
    nodeRegistration: registration(nodeNameOf(host)),
  });
}

export function resetDefaults(): JsonObject {
  return example('ResetConfiguration', { certificatesDir: DEFAULT_CERTIFICATES_DIR, criSocket: DEFAULT_CRI_SOCKET });
}

export function upgradeDefaults(): JsonObject {
  const node = { certificateRenewal: true, etcdUpgrade: true, ...IMAGE_PULL_DEFAULTS };
  return example('UpgradeConfiguration', { apply: node, diff: {}, node, plan: { etcdUpgrade: true } });
}
