import type { Deployment } from 'kubernetes-types/apps/v1';
import type { Container, Service } from 'kubernetes-types/core/v1';
import { addressAt } from '../src/model/addresses.ts';
import type { ClusterConfiguration, ClusterSettings } from '../src/model/config.ts';
import { releaseOf } from '../src/model/releases.ts';
import { imageOf } from './images.ts';
import { configMap, SYSTEM_NAMESPACE, type Manifest } from './manifest.ts';
import { clusterRole, clusterRoleBinding, serviceAccount, serviceAccountObject } from './rbac.ts';

const NAME = 'coredns';
/** The label and the Service keep the name kube-dns, for compatibility. */
const LABELS = { 'k8s-app': 'kube-dns' };
const METRICS_PORT = 9153;
const PORTS = [
  { name: 'dns', port: 53, protocol: 'UDP' },
  { name: 'dns-tcp', port: 53, protocol: 'TCP' },
  { name: 'metrics', port: METRICS_PORT, protocol: 'TCP' },
];
const LIVENESS = { name: 'liveness-probe', port: 8080, protocol: 'TCP' };
const READINESS = { name: 'readiness-probe', port: 8181, protocol: 'TCP' };

function corefile({ networking, kubernetesVersion }: ClusterConfiguration): string {
  const domain = networking.dnsDomain;
  const uncached = [`disable success ${domain}`, `disable denial ${domain}`];
  const plugins: [string, ...string[]][] = [
    ['errors'],
    ['health', 'lameduck 5s'],
    ['ready'],
    [`kubernetes ${domain} in-addr.arpa ip6.arpa`, 'pods insecure', 'fallthrough in-addr.arpa ip6.arpa', 'ttl 30'],
    [`prometheus :${METRICS_PORT}`],
    ['forward . /etc/resolv.conf', 'max_concurrent 1000'],
    ['cache 30', ...(releaseOf(kubernetesVersion).dnsCachesCluster ? [] : uncached)],
    ['loop'],
    ['reload'],
    ['loadbalance'],
  ];
  const lines = plugins.flatMap(([plugin, ...options]) =>
    options.length > 0 ? [`${plugin} {`, ...options.map((option) => `   ${option}`), '}'] : [plugin],
  );
  return `.:53 {\n${lines.map((line) => `    ${line}\n`).join('')}}\n`;
}

function container(cluster: ClusterConfiguration): Container {
  const { namedProbePorts } = releaseOf(cluster.kubernetesVersion);
  const ports = namedProbePorts ? [...PORTS, LIVENESS, READINESS] : PORTS;
  const portOf = ({ name, port }: typeof LIVENESS): string | number => (namedProbePorts ? name : port);
  return {
    name: NAME,
    image: imageOf(cluster, 'coredns'),
    imagePullPolicy: 'IfNotPresent',
    args: ['-conf', '/etc/coredns/Corefile'],
    ports: ports.map(({ name, port, protocol }) => ({ name, containerPort: port, protocol })),
    resources: { requests: { cpu: '100m', memory: '70Mi' }, limits: { memory: '170Mi' } },
    livenessProbe: {
      httpGet: { path: '/health', port: portOf(LIVENESS), scheme: 'HTTP' },
      initialDelaySeconds: 60,
      timeoutSeconds: 5,
      successThreshold: 1,
      failureThreshold: 5,
    },
    readinessProbe: { httpGet: { path: '/ready', port: portOf(READINESS), scheme: 'HTTP' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      capabilities: { add: ['NET_BIND_SERVICE'], drop: ['ALL'] },
      readOnlyRootFilesystem: true,
    },
    volumeMounts: [{ name: 'config-volume', mountPath: '/etc/coredns', readOnly: true }],
  };
}

export function coreDnsDeployment(cluster: ClusterConfiguration): Manifest<Deployment> {
  const otherReplicas = {
    labelSelector: { matchExpressions: [{ key: 'k8s-app', operator: 'In', values: [LABELS['k8s-app']] }] },
    topologyKey: 'kubernetes.io/hostname',
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: NAME, namespace: SYSTEM_NAMESPACE, labels: LABELS },
    spec: {
      replicas: 2,
      selector: { matchLabels: LABELS },
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1 } },
      template: {
        metadata: { labels: LABELS },
        spec: {
          containers: [container(cluster)],
          volumes: [
            { name: 'config-volume', configMap: { name: NAME, items: [{ key: 'Corefile', path: 'Corefile' }] } },
          ],
          serviceAccountName: NAME,
          // The node's resolver and not the cluster's, which is this pod itself.
          dnsPolicy: 'Default',
          priorityClassName: 'system-cluster-critical',
          nodeSelector: { 'kubernetes.io/os': 'linux' },
          tolerations: [
            { key: 'CriticalAddonsOnly', operator: 'Exists' },
            { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' },
          ],
          affinity: {
            podAntiAffinity: {
              preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: otherReplicas }],
            },
          },
        },
      },
    },
  };
}

function service(cluster: ClusterConfiguration): Manifest<Service> {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      name: 'kube-dns',
      namespace: SYSTEM_NAMESPACE,
      labels: { ...LABELS, 'kubernetes.io/cluster-service': 'true', 'kubernetes.io/name': 'CoreDNS' },
      annotations: { 'prometheus.io/port': String(METRICS_PORT), 'prometheus.io/scrape': 'true' },
    },
    spec: {
      clusterIP: addressAt(cluster.networking.serviceSubnet, 10),
      selector: LABELS,
      ports: PORTS.map((port) => ({ ...port, targetPort: port.port })),
    },
  };
}

/** The Deployment comes last, after all that its pods need. It is not patched yet. */
export function coreDnsObjects({ cluster }: Pick<ClusterSettings, 'cluster'>): Manifest[] {
  const verbs = ['list', 'watch'];
  return [
    configMap(NAME, { Corefile: corefile(cluster) }),
    serviceAccountObject(NAME),
    clusterRole('system:coredns', [
      { apiGroups: [''], resources: ['endpoints', 'services', 'pods', 'namespaces'], verbs },
      { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs },
    ]),
    clusterRoleBinding('system:coredns', 'system:coredns', [serviceAccount(NAME)]),
    service(cluster),
    coreDnsDeployment(cluster),
  ];
}
