// Every way in which nodeboot's files and objects may differ from kubeadm's, under its name in
// docs/kubeadm-differences.md. Each turns what kubeadm made into exactly what is expected of nodeboot.
import { isDeepStrictEqual } from 'node:util';
import type { Pod } from 'kubernetes-types/core/v1.d.ts';
import { byName } from '../../../templates/command-line.ts';
import type { Case } from './bench.ts';

const KUBELET_CONF = '/etc/kubernetes/kubelet.conf';
const KUBELET_CONFIG = '/var/lib/kubelet/config.yaml';
const STORE = '/var/lib/kubelet/pki';

const containerOf = (files, name: string) => files[`/etc/kubernetes/manifests/${name}.yaml`].content.spec.containers[0];
const flagOf = (container, name: string) =>
  container.command?.find((word) => word.startsWith(`--${name}=`))?.split('=')[1];

/** Removes the zero values of kubeadm's document that nodeboot's does not have. */
function dropZeroValues(theirs, ours) {
  for (const [key, value] of Object.entries(theirs)) {
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) dropZeroValues(value, ours?.[key]);
    const isZero = [null, false, 0, '', '0', '0s', {}].some((zero) => isDeepStrictEqual(value, zero));
    if (isZero && ours?.[key] === undefined) delete theirs[key];
  }
}

type Allowances = Record<string, (theirs, ours, testCase: Case) => void>;

export const fileDifferences: Allowances = {
  'Controller manager burst'(theirs) {
    const container = containerOf(theirs, 'kube-controller-manager');
    if (!flagOf(container, 'kube-api-burst')) container.command.push('--kube-api-burst=300');
  },

  'Repeated flags'(theirs, _ours, { cluster }) {
    const given: { name: string; value: string }[] = cluster?.['apiServer']?.extraArgs ?? [];
    const container = containerOf(theirs, 'kube-apiserver');
    const repeats = given
      .filter(({ name }) => given.filter((other) => other.name === name).length > 1)
      .toSorted(byName);
    const words = repeats.map(({ name, value }) => `--${name}=${value}`);
    const left = [...words];
    container.command = container.command.map((word) => (words.includes(word) ? left.shift() : word));
  },

  'Probes follow `secure-port`'(theirs) {
    for (const container of ['kube-controller-manager', 'kube-scheduler'].map((name) => containerOf(theirs, name))) {
      const port = Number(flagOf(container, 'secure-port'));
      if (port) container.ports[0].containerPort = port;
    }
  },

  'Final `kubelet.conf`'(theirs, _ours, { flags = [] }) {
    const canSign = Object.keys(theirs).some((path) => path.endsWith('/pki/ca.key'));
    if (!canSign || flags.includes('--kubeconfig-dir')) return;
    const [entry] = theirs[KUBELET_CONF].content.users;
    const [dated, current] = [`${STORE}/kubelet-client-DATE.pem`, `${STORE}/kubelet-client-current.pem`];
    entry.user['client-certificate-data'][0].backdated = true;
    theirs[STORE] = { mode: '755' };
    theirs[dated] = {
      mode: '600',
      content: [...entry.user['client-certificate-data'], ...entry.user['client-key-data']],
    };
    theirs[current] = { link: dated };
    entry.user = { 'client-certificate': current, 'client-key': current };
  },

  // cold-join.full compares their content with what a real kubelet makes.
  'Self-signed `kubelet.crt`'(theirs, ours) {
    const { serverTLSBootstrap, tlsCertFile } = theirs[KUBELET_CONFIG].content;
    if (serverTLSBootstrap || tlsCertFile) return;
    theirs[STORE] = { mode: '755' };
    const [certificate, key] = [`${STORE}/kubelet.crt`, `${STORE}/kubelet.key`];
    theirs[certificate] = { mode: '644', content: ours[certificate]?.content, keyMatches: true };
    theirs[key] = { mode: '600', content: ours[key]?.content };
  },

  "The kubelet's API server"(theirs, _ours, { version = '' }) {
    const clusterOf = (path: string) => theirs[path].content.clusters[0].cluster;
    if (/^1\.3[12]\./.test(version))
      clusterOf(KUBELET_CONF).server = clusterOf('/etc/kubernetes/scheduler.conf').server;
  },

  'Sorted variables'(theirs, ours, { version = '' }) {
    if (!version.startsWith('1.31.')) return;
    for (const file of [theirs, ours].flatMap((files) => Object.values<{ content?: Pod }>(files)))
      for (const { env } of file.content?.spec?.containers ?? []) env?.sort(byName);
  },

  'Complete `NO_PROXY`'(theirs) {
    const services = flagOf(containerOf(theirs, 'kube-apiserver'), 'service-cluster-ip-range');
    const pods = flagOf(containerOf(theirs, 'kube-controller-manager'), 'cluster-cidr') ?? [];
    for (const name of ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler']) {
      const list = containerOf(theirs, name).env?.find((variable) => variable.name === 'no_proxy');
      if (list) list.value = [list.value, services, pods, '.cluster.local', 'cp'].flat().join();
    }
  },

  'No zero values'(theirs, ours) {
    dropZeroValues(theirs[KUBELET_CONFIG].content, ours[KUBELET_CONFIG]?.content);
  },

  '`rotateCertificates: false`'(theirs, _ours, { kubelet = {} }) {
    if (kubelet['rotateCertificates'] === false) theirs[KUBELET_CONFIG].content.rotateCertificates = false;
  },
};

export const objectDifferences: Allowances = {
  'No zero values'(theirs, ours) {
    for (const [name, key] of Object.entries({ 'kubelet-config': 'kubelet', 'kube-proxy': 'config.conf' })) {
      const id = `ConfigMap kube-system/${name}`;
      if (theirs[id]) dropZeroValues(theirs[id].data[key], ours[id]?.data[key]);
    }
  },

  '`kubeadm:apiserver-kubelet-client`'(theirs) {
    const [apiGroup, name] = ['rbac.authorization.k8s.io', 'kubeadm:apiserver-kubelet-client'];
    theirs[`ClusterRoleBinding ${name}`] = {
      roleRef: { apiGroup, kind: 'ClusterRole', name: 'system:kubelet-api-admin' },
      subjects: [{ apiGroup, kind: 'User', name: 'kube-apiserver-kubelet-client' }],
    };
  },
};

export function allowForFiles(theirs, ours, testCase: Case) {
  for (const apply of Object.values(fileDifferences)) apply(theirs, ours, testCase);
}

export function allowForObjects(theirs, ours) {
  for (const apply of Object.values(objectDifferences)) apply(theirs, ours, {});
}
