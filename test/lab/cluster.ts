// Steps that most tests of a cluster share.
import { randomBytes } from 'node:crypto';
import type { Node, Pod } from 'kubernetes-types/core/v1.d.ts';
import { stringify } from 'yaml';
import { etcdTag, workloadImage } from './disks.ts';
import { eventually } from './eventually.ts';
import type { Host } from './host.ts';
import { defaultKubernetes } from './programs.ts';
import { succeeded, type Result } from './running.ts';

type Fields = Record<string, unknown>;
export type Tool = 'nodeboot' | 'kubeadm';

/** Fields to merge into each document of the configuration file. */
export interface ConfigOverrides {
  cluster?: Fields;
  init?: Fields;
  kubelet?: Fields;
  proxy?: Fields;
}

export const configPath = '/root/cluster.yaml';

/** What a cluster on test hosts needs beyond the defaults. kubeadm and nodeboot both read it. */
export function clusterConfig({ cluster = {}, init, kubelet, proxy = {} }: ConfigOverrides = {}): string {
  const kubeadm = 'kubeadm.k8s.io/v1beta4';
  const clusterBase = {
    kubernetesVersion: `v${defaultKubernetes}`,
    networking: { podSubnet: '10.244.0.0/16' },
    etcd: { local: { imageTag: etcdTag } },
  };
  const proxyBase = { conntrack: { maxPerCore: 0 } }; // nf_conntrack_max is the whole machine's
  return [
    { apiVersion: kubeadm, kind: 'ClusterConfiguration', ...merge(clusterBase, cluster) },
    { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration', ...merge(proxyBase, proxy) },
    ...(init ? [{ apiVersion: kubeadm, kind: 'InitConfiguration', ...init }] : []),
    ...(kubelet ? [{ apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', ...kubelet }] : []),
  ]
    .map((document) => stringify(document, { version: '1.1' }))
    .join('---\n');
}

/** Writes `configPath`, with the host's Kubernetes version. */
export async function writeClusterConfig(host: Host, overrides: ConfigOverrides = {}): Promise<void> {
  const cluster = { kubernetesVersion: `v${host.kubernetes}`, ...overrides.cluster };
  await host.write(configPath, clusterConfig({ ...overrides, cluster }));
}

export interface BootstrapOptions {
  tool?: Tool;
  args?: string[];
}

/** Runs `init`, which has to succeed. */
export async function initCluster(
  host: Host,
  options: BootstrapOptions & { config?: ConfigOverrides } = {},
): Promise<Result> {
  const { tool = 'nodeboot', args = [], config = {} } = options;
  // kubeadm takes the systemd driver whatever the init.
  const kubelet =
    tool === 'kubeadm' && host.init !== 'systemd' ? { cgroupDriver: 'cgroupfs', ...config.kubelet } : config.kubelet;
  await writeClusterConfig(host, { ...config, kubelet });
  return bootstrap(host, tool, ['init', '--config', configPath, ...args]);
}

/** The endpoint, a new token and the CA pin. They come from real kubeadm, so they serve as an independent witness. */
export async function joinArguments(controlPlane: Host): Promise<string[]> {
  const command = await controlPlane.must('kubeadm token create --print-join-command');
  return command.split(/\s+/).slice(2);
}

/** The endpoint, token and CA pin of the join command in what `init` printed. */
export function printedJoinArguments(output: string): string[] {
  const match = / join (\S+)[\s\\]+(--token) (\S+)[\s\\]+(--discovery-token-ca-cert-hash) (\S+)/.exec(output);
  if (!match) throw new Error(`There is no join command in:\n${output}`);
  return match.slice(1).map((word) => word.replaceAll("'", ''));
}

/** Runs `join`, which has to succeed. */
export async function joinCluster(
  host: Host,
  controlPlane: Host,
  { tool = 'nodeboot', args = [] }: BootstrapOptions = {},
): Promise<Result> {
  return bootstrap(host, tool, ['join', ...(await joinArguments(controlPlane)), ...args]);
}

export async function expectNodeReady(controlPlane: Host, nodeName: string): Promise<void> {
  await eventually(async () => {
    const node = JSON.parse(await controlPlane.kubectl('get', 'node', nodeName, '-o', 'json')) as Node;
    const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
    if (ready?.status !== 'True') throw new Error(`${nodeName} is not Ready: ${ready?.message}`);
  });
}

/** A kubelet that fails to create a mirror pod while its node starts tries again a minute later. */
export async function awaitMirrorPods(controlPlane: Host): Promise<void> {
  const components = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
  const names = components.map((component) => `${component}-${controlPlane.name}`);
  await eventually(() => controlPlane.kubectl('-n', 'kube-system', 'get', 'pod', ...names));
}

/** Has the scheduler put a new pod on that node, waits until it runs, and gives its name. */
export async function expectPodRuns(
  controlPlane: Host,
  nodeName = controlPlane.name,
  command?: string[],
): Promise<string> {
  const name = `pod-${randomBytes(3).toString('hex')}`;
  const input = JSON.stringify(podManifest(name, nodeName, command));
  const apply = ['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', 'apply', '--validate=false', '-f', '-'];
  await eventually(() => controlPlane.must(apply, { input }));
  await eventually(async () => {
    const { status } = JSON.parse(await controlPlane.kubectl('get', 'pod', name, '-o', 'json')) as Pod;
    if (!status?.containerStatuses?.[0]?.state?.running) {
      throw new Error(`No pod runs on ${nodeName}: ${JSON.stringify(status, undefined, 2)}`);
    }
  });
  return name;
}

/** Serves a page from a pod on one node, and gives what a pod on another fetches through a Service's DNS name. */
export async function fetchAcrossNodes(
  controlPlane: Host,
  { from, to }: { from: string; to: string },
): Promise<{ url: string; page: string }> {
  const serve = ['sh', '-c', `echo "Hello from ${to}" >/tmp/index.html; exec httpd -f -p 8080 -h /tmp`];
  const [server, client] = await Promise.all([
    expectPodRuns(controlPlane, to, serve),
    expectPodRuns(controlPlane, from),
  ]);
  const service = server.replace('pod', 'web');
  await controlPlane.kubectl('expose', 'pod', server, '--name', service, '--port=80', '--target-port=8080');

  const url = `http://${service}.default.svc.cluster.local`;
  const page = await eventually(() => controlPlane.kubectl('exec', client, '--', 'timeout', '3', 'wget', '-qO-', url));
  return { url, page };
}

export function podManifest(name: string, nodeName: string, command?: string[]): Pod {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { name } },
    spec: {
      nodeSelector: { 'kubernetes.io/hostname': nodeName },
      tolerations: [{ key: 'node-role.kubernetes.io/control-plane', operator: 'Exists' }],
      terminationGracePeriodSeconds: 0,
      containers: [{ name: 'main', image: workloadImage, command }],
    },
  };
}

async function bootstrap(host: Host, tool: Tool, args: string[]): Promise<Result> {
  if (tool === 'nodeboot') return succeeded(await host.nodeboot(...args));
  await host.packageKubelet();
  return succeeded(await host.run(['kubeadm', ...args, ...kubeadmLeniency]));
}

/** kubeadm wants the kernel's build configuration, which a test host has only if the machine offers /proc/config.gz. */
export const kubeadmLeniency = ['--ignore-preflight-errors=SystemVerification'];

function merge(base: Fields, overrides: Fields): Fields {
  const isMap = (value: unknown): value is Fields =>
    typeof value === 'object' && value !== null && !Array.isArray(value);
  const merged = { ...base };
  for (const [key, value] of Object.entries(overrides)) {
    const present = merged[key];
    merged[key] = isMap(present) && isMap(value) ? merge(present, value) : value;
  }
  return merged;
}
