// What an operator does to a `RunningNode`, and ways to look at it.
import { changes } from '../../../../src/merge/changes.ts';
import { JOURNAL_FILE, manifestPath } from '../../../../src/model/paths.ts';
import { fromYaml, toYaml } from '../../../../src/model/yaml.ts';
import { CONFIG_FILE, RunningNode } from './running-node.ts';

export const API_SERVER = manifestPath('kube-apiserver');
export const SCHEDULER = manifestPath('kube-scheduler');
export const COREDNS = '/apis/apps/v1/namespaces/kube-system/deployments/coredns';
export const KUBE_PROXY = '/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy';
export const KUBEADM_CONFIG = '/api/v1/namespaces/kube-system/configmaps/kubeadm-config';
export const KUBELET_CONFIG_MAP = '/api/v1/namespaces/kube-system/configmaps/kubelet-config';
export const ENCRYPTION_FILE = '/etc/kubernetes/enc/enc.yaml';
export const ENCRYPTION_FLAG = `--encryption-provider-config=${ENCRYPTION_FILE}`;

/** Takes away what only this version of nodeboot leaves on a node. */
export async function asMadeBy(maker: 'nodeboot' | '0.1.0' | 'kubeadm', node: RunningNode) {
  if (maker === '0.1.0') {
    const newer = ['generated', 'proxyEnvironment', 'fieldsFromFlags'];
    await node.edit(JOURNAL_FILE, (text) =>
      JSON.stringify(JSON.parse(text), (key, value) => (newer.includes(key) ? undefined : value)),
    );
  }
  if (maker === 'kubeadm') {
    for (const path of [KUBEADM_CONFIG, KUBELET_CONFIG_MAP]) {
      editObject(node, path, ({ metadata }) => {
        metadata.creationTimestamp = '2020-01-01T00:00:00Z';
        metadata.managedFields = [{ manager: 'kubeadm', time: metadata.creationTimestamp, fieldsV1: { 'f:data': {} } }];
      });
    }
    for (const path of [JOURNAL_FILE, '/etc/nodeboot/kubelet.env']) await node.files.remove(path);
    await node.edit(manifestPath('kube-controller-manager'), (text) => text.replace(/.*kube-api-burst.*\n/, ''));
    await node.edit(API_SERVER, (text) => text.replace('metadata:\n', 'metadata:\n  creationTimestamp: null\n'));
    await node.edit(
      '/var/lib/kubelet/config.yaml',
      (text) => `${text}containerRuntimeEndpoint: ""\nsyncFrequency: 0s\nmemorySwap: {}\n`,
    );
  }
  return node;
}

export function addFlag(node: RunningNode, path: string, word: string) {
  return node.edit(path, (text) => text.replace(/command:\n.*\n/, `$&    - ${word}\n`));
}

export function editPod(node: RunningNode, path: string, change: (container, pod) => unknown) {
  const pod = node.document(path);
  change(pod.spec.containers[0], pod);
  return node.edit(path, () => toYaml(pod));
}

export function editObject(node: RunningNode, path: string, change: (object) => unknown) {
  const object = structuredClone(node.object(path));
  change(object);
  node.api.objects.set(path, object);
}

export function encryptionConfig(resource: string, ...providers: string[]) {
  const providerOf = (name: string) =>
    name === 'identity' ? { identity: {} } : { aescbc: { keys: [{ name, secret: btoa(name) }] } };
  return toYaml({
    kind: 'EncryptionConfiguration',
    resources: [{ resources: [resource], providers: providers.map(providerOf) }],
  });
}

export async function addEncryption(node: RunningNode, config = encryptionConfig('secrets', 'one', 'identity')) {
  await node.edit(ENCRYPTION_FILE, () => config);
  await editPod(node, API_SERVER, (container, { spec }) => {
    container.command.push(ENCRYPTION_FLAG);
    container.volumeMounts.push({ name: 'enc', mountPath: '/etc/kubernetes/enc', readOnly: true });
    spec.volumes.push({ name: 'enc', hostPath: { path: '/etc/kubernetes/enc', type: 'DirectoryOrCreate' } });
  });
}

export function flagsOf(node: RunningNode, path: string): string[] {
  return node.document(path).spec.containers[0].command;
}

export async function reconfigure(node: RunningNode, config: string, flags = {}) {
  await node.files.write(CONFIG_FILE, config, 0o644);
  return node.run('reconfigure', { config: CONFIG_FILE, ...flags });
}

/** The content of each file that makes the node what it is. */
export function nodeFiles(node: RunningNode): Record<string, string> {
  const paths = [...node.disk.entries.keys()].filter((path) =>
    /^\/(etc\/(kubernetes|nodeboot)|var\/lib\/kubelet)\//.test(path),
  );
  return Object.fromEntries(paths.flatMap((path) => (node.read(path) === undefined ? [] : [[path, node.read(path)]])));
}

export function changedPaths(before: Record<string, string>, after: Record<string, string>) {
  return Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
}

/** The fields in which these files of two nodes differ. */
export function differences(one: RunningNode, other: RunningNode, paths: string[]) {
  const isZero = (value) => value === '' || value === '0s';
  return paths.flatMap((path) => changes(one.document(path), other.document(path), isZero)).map(({ field }) => field);
}

/** As `kubectl edit` does. */
export function editStored(node: RunningNode, path: string, change: (document) => unknown) {
  editObject(node, path, ({ data, metadata }) => {
    const [key] = Object.keys(data) as [string];
    const document = fromYaml(data[key]);
    change(document);
    data[key] = toYaml(document);
    metadata.managedFields.push({ manager: 'kubectl-edit', time: '2999-01-01T00:00:00Z', fieldsV1: { 'f:data': {} } });
  });
}

/** The node as a kill before the first such effect leaves it. */
export async function killedAt(node: RunningNode, effect: RegExp, run: () => Promise<unknown>) {
  let state;
  node.beforeEffect = (what) => {
    if (effect.test(what)) state ??= node.state();
  };
  await run();
  return new RunningNode(state);
}
