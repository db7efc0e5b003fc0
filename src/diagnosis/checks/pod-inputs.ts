import { dirname, join } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import type { Host } from '../../host/host.ts';
import type { Argument } from '../../model/config.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { pathCheck } from '../../model/ignored-checks.ts';
import { keyFilePath } from '../../model/maintenance.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { isWithin, mountedPath } from '../../model/pod-mounts.ts';
import { advice } from '../../model/remedy.ts';
import { AUTHORITIES, KUBECONFIGS, LEAVES, pairPaths } from '../../pki/inventory.ts';
import type { ClusterCheckContext } from './context.ts';
import { componentContainer, effectiveFlags } from './pod-command.ts';

const FILE_FLAG = /(file|config)$|^kubelet-(client-certificate|client-key|certificate-authority)$/;
/** These may be given many times, and each counts. Of any other flag, only the last does. */
const LIST_FLAGS = ['service-account-key-file'];
/** A socket is left out: another static pod, such as a KMS plugin, may be about to create it. */
const REQUIRED_TYPES = ['File', 'Directory'];

interface InputOptions {
  /** Other files that this run is about to create. */
  coming?: string[];
  /** The cluster has other control planes, which have the files. */
  joining?: boolean;
}

interface Input {
  hostPath: string;
  type: string;
  /** Follows "needs it". */
  use: string;
}

/** What the phases `certs` and `kubeconfig` generate. */
function generatedFiles({ spec }: Pod): string[] {
  const volume = (name: string): string | undefined =>
    spec?.volumes?.find((each) => each.name === name)?.hostPath?.path;
  const etcdCertificates = volume('etcd-certs');
  const directory = volume('k8s-certs') ?? (etcdCertificates && dirname(etcdCertificates));
  const kubeconfigs = KUBECONFIGS.map(({ name }) => kubeconfigPath(name));
  if (!directory) return kubeconfigs;
  const pairs = [...Object.values(AUTHORITIES), ...LEAVES].flatMap((entry) =>
    Object.values(pairPaths(directory, entry)),
  );
  return [...kubeconfigs, ...pairs, join(directory, 'sa.key'), join(directory, 'sa.pub')];
}

function fileFlags(flags: Argument[]): Argument[] {
  return flags
    .filter((flag) => LIST_FLAGS.includes(flag.name) || flag === flags.findLast(({ name }) => name === flag.name))
    .filter(({ name, value }) => FILE_FLAG.test(name) && /^\/(?!dev\/|proc\/)/.test(value));
}

function notMounted(component: string, { name, value }: Argument): Finding {
  const cause = `${component} would read ${value} (--${name}), which is not mounted into its container.`;
  const fix = component === 'etcd' ? 'Mount it with a patch.' : "Add it to the component's extraVolumes.";
  return errorFinding('pod-input-missing', cause, { remedies: [advice(fix)], check: pathCheck('PodInput', value) });
}

async function problemWith({ files }: Host, { hostPath, type }: Input): Promise<string | undefined> {
  const info = await files.stat(hostPath);
  if (!info) return 'is missing on this host';
  if ((info.type === 'directory') === (type === 'Directory')) return undefined;
  return type === 'Directory' ? 'is not a directory' : 'is a directory and not a file';
}

/** Checks the files named by the final pod's flags, and the volumes that it needs in order to start. */
export async function checkPodInputs(host: Host, pod: Pod, options: InputOptions = {}): Promise<Finding[]> {
  const container = componentContainer(pod);
  if (!container) return [];
  const findings: Finding[] = [];
  const inputs = new Map<string, Input>();
  for (const { name, hostPath } of pod.spec?.volumes ?? []) {
    if (!hostPath?.type || !REQUIRED_TYPES.includes(hostPath.type)) continue;
    inputs.set(hostPath.path, { hostPath: hostPath.path, type: hostPath.type, use: `as the volume ${name}` });
  }
  for (const flag of fileFlags(effectiveFlags(container))) {
    const volume = mountedPath(pod, flag.value, container);
    if (!volume) findings.push(notMounted(container.name, flag));
    if (!volume?.hostPath) continue;
    inputs.set(volume.hostPath, { hostPath: volume.hostPath, type: 'File', use: `for --${flag.name}` });
  }

  const coming = [...generatedFiles(pod), ...(options.coming ?? [])];
  const fix = options.joining
    ? 'Copy it from a control-plane node, keeping its mode. A newly generated file would not match.'
    : 'Create it, or copy it from another control-plane node that has it.';
  for (const input of inputs.values()) {
    const problem = coming.some((path) => isWithin(path, input.hostPath)) ? undefined : await problemWith(host, input);
    if (!problem) continue;
    const cause = `${input.hostPath} ${problem}, and ${container.name} needs it ${input.use}.`;
    const details = { remedies: [advice(fix)], check: pathCheck('PodInput', input.hostPath) };
    findings.push(errorFinding('pod-input-missing', cause, details));
  }
  return findings;
}

export async function checkPodsHaveInputs(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, command, cluster, pods = [] } = context;
  // A join downloads these, and init has a check of its own for them.
  const { caFile, certFile, keyFile } = cluster.cluster.etcd.external ?? {};
  const keys = cluster.nodeboot?.encryptSecrets && keyFilePath(cluster.cluster);
  const coming = [caFile, certFile, keyFile, keys].flatMap((path) => path || []);
  const options = { coming, joining: command === 'join' };
  return (await Promise.all(pods.map((pod) => checkPodInputs(host, pod, options)))).flat();
}
