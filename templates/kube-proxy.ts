import type { DaemonSet } from 'kubernetes-types/apps/v1';
import { clusterApiUrl, familyOf } from '../src/model/addresses.ts';
import type { ControlPlaneSettings, NodeSettings } from '../src/model/config.ts';
import type { JsonObject } from '../src/model/json.ts';
import { toYaml } from '../src/model/yaml.ts';
import { proxyEnv } from './command-line.ts';
import { generatedMark, withDefaults } from './component-config.ts';
import { imageOf } from './images.ts';
import { configMap, SYSTEM_NAMESPACE, type Manifest } from './manifest.ts';
import * as rbac from './rbac.ts';

const NAME = 'kube-proxy';
const LABELS = { 'k8s-app': NAME };
const CONFIG_DIR = '/var/lib/kube-proxy';
const ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The user's KubeProxyConfiguration with kubeadm's defaults. */
export function kubeProxyConfig({
  cluster,
  proxy,
  localAPIEndpoint,
}: Pick<ControlPlaneSettings, 'cluster' | 'proxy' | 'localAPIEndpoint'>): JsonObject {
  return withDefaults(proxy, {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    bindAddress: familyOf(localAPIEndpoint.advertiseAddress) === 6 ? '::' : '0.0.0.0',
    clientConnection: { kubeconfig: `${CONFIG_DIR}/kubeconfig.conf` },
    clusterCIDR: cluster.networking.podSubnet,
  });
}

/** It names the API's real address, since the `kubernetes` Service works only once kube-proxy does. */
function kubeconfig(server: string): JsonObject {
  const name = 'default';
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ cluster: { 'certificate-authority': `${ACCOUNT_DIR}/ca.crt`, server }, name }],
    contexts: [{ context: { cluster: name, namespace: name, user: name }, name }],
    'current-context': name,
    users: [{ name, user: { tokenFile: `${ACCOUNT_DIR}/token` } }],
  };
}

export function kubeProxyDaemonSet(settings: Pick<NodeSettings, 'cluster' | 'proxyEnvironment'>): Manifest<DaemonSet> {
  const container = {
    name: NAME,
    image: imageOf(settings.cluster, 'kube-proxy'),
    imagePullPolicy: 'IfNotPresent',
    command: ['/usr/local/bin/kube-proxy', `--config=${CONFIG_DIR}/config.conf`, '--hostname-override=$(NODE_NAME)'],
    env: [{ name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } }, ...proxyEnv(settings)],
    securityContext: { privileged: true },
    volumeMounts: [
      { name: NAME, mountPath: CONFIG_DIR },
      { name: 'xtables-lock', mountPath: '/run/xtables.lock' },
      { name: 'lib-modules', mountPath: '/lib/modules', readOnly: true },
    ],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: NAME, namespace: SYSTEM_NAMESPACE, labels: LABELS },
    spec: {
      selector: { matchLabels: LABELS },
      updateStrategy: { type: 'RollingUpdate' },
      template: {
        metadata: { labels: LABELS },
        spec: {
          containers: [container],
          volumes: [
            { name: NAME, configMap: { name: NAME } },
            { name: 'xtables-lock', hostPath: { path: '/run/xtables.lock', type: 'FileOrCreate' } },
            { name: 'lib-modules', hostPath: { path: '/lib/modules' } },
          ],
          serviceAccountName: NAME,
          hostNetwork: true,
          priorityClassName: 'system-node-critical',
          nodeSelector: { 'kubernetes.io/os': 'linux' },
          tolerations: [{ operator: 'Exists' }],
        },
      },
    },
  };
}

/** The ConfigMap comes first, and the DaemonSet last, after all that its pods need. It is not patched yet. */
export function kubeProxyObjects(settings: ControlPlaneSettings): Manifest[] {
  const data = {
    'config.conf': toYaml(kubeProxyConfig(settings)),
    'kubeconfig.conf': toYaml(kubeconfig(clusterApiUrl(settings))),
  };
  const generated = Object.keys(settings.proxy).length === 0;
  return [
    configMap(NAME, data, { labels: { app: NAME }, annotations: generated ? generatedMark(data) : undefined }),
    rbac.serviceAccountObject(NAME),
    rbac.clusterRoleBinding('kubeadm:node-proxier', 'system:node-proxier', [rbac.serviceAccount(NAME)]),
    rbac.role(NAME, [rbac.mayGet('configmaps', NAME)]),
    rbac.roleBinding(NAME, [rbac.group(rbac.NODE_TOKEN_GROUP)]),
    kubeProxyDaemonSet(settings),
  ];
}
