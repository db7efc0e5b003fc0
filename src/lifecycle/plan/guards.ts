// Settings that must not change in a running cluster. The rules check the resulting pods and files rather than the
// configuration, so that neither a patch nor an extra argument can bypass them.
import { join, normalize } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import { CriClient, runtimeCgroupDriver } from '../../cri/client.ts';
import { componentContainer, effectiveFlags } from '../../diagnosis/checks/pod-command.ts';
import { writtenPaths } from '../../diagnosis/checks/written-paths.ts';
import type { Context } from '../../host/context.ts';
import { Files } from '../../host/files.ts';
import { imageTagIn } from '../../kube/manifest.ts';
import { argumentValue } from '../../model/arguments.ts';
import { isControlPlane } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { digString } from '../../model/json.ts';
import { KUBELET_DIR, KUBELET_PKI_DIR, manifestPath, STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import { mountedPath } from '../../model/pod-mounts.ts';
import { advice } from '../../model/remedy.ts';
import { parseVersion } from '../../model/version.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { holdsPublicKey, readPrivateKey } from '../../pki/keys.ts';
import { isOlderEtcd } from '../etcd-version.ts';
import { replaceAddress } from '../moved.ts';

import { guardEncryption } from './encryption.ts';
import { argumentsIn, type KubeletPlan } from './kubelet-files.ts';
import type { Plan } from './plan.ts';
import type { PlannedFile, Target } from './target.ts';

/** `valuesOf` returns the effective values. Without `isSafe`, values may be added but not removed. */
interface Rule<Subject> {
  what: string;
  valuesOf(subject: Subject): (string | undefined)[];
  isSafe?(before: string[], after: string[], target: Target): boolean;
  why: string;
}

function allValues(pod: Pod, flag: string): string[] {
  const container = componentContainer(pod);
  return (container ? effectiveFlags(container) : []).flatMap(({ name, value }) => (name === flag ? value : []));
}

const isUnchanged = (before: string[], after: string[]): boolean => before.join() === after.join();

function flag(name: string, why: string, rest: Partial<Rule<Pod>> = {}): Rule<Pod> {
  return { what: `--${name}`, valuesOf: (pod) => allValues(pod, name).slice(-1), why, ...rest };
}

function filesOnHost(pod: Pod, name: string): string[] {
  return allValues(pod, name).flatMap((path) => mountedPath(pod, path, componentContainer(pod))?.hostPath ?? []);
}

function fileOnHost(name: string, why: string): Rule<Pod> {
  return { what: `the file of --${name}`, valuesOf: (pod) => filesOnHost(pod, name), why };
}

function etcdDirectory(name: string): Rule<Pod> {
  const valuesOf = (pod: Pod): (string | undefined)[] =>
    writtenPaths(pod).flatMap((written) => (written.flag === name ? (written.volume?.hostPath ?? written.path) : []));
  const why = "the cluster's data is in the old directory, and etcd would start without it";
  return { what: `the directory of --${name}`, valuesOf, isSafe: isUnchanged, why };
}

const kubernetesVersion: Rule<Pod> = {
  what: 'the version',
  valuesOf: (pod) => [imageTagIn(pod)],
  isSafe([before = ''], [after = ''], { isUpgrade, to }) {
    const [result, expected] = [after, isUpgrade ? to.cluster.kubernetesVersion : before].map(parseVersion);
    return !result || !expected || (result.minor === expected.minor && (!isUpgrade || result.patch === expected.patch));
  },
  why: 'only `nodeboot upgrade` may change it, and only to the requested version. Check for a patch that sets the image',
};

const POD_RULES: Record<StaticPodName, Rule<Pod>[]> = {
  etcd: [
    etcdDirectory('data-dir'),
    etcdDirectory('wal-dir'),
    flag('force-new-cluster', 'this member would remove all other members', {
      isSafe: (before, after) => isUnchanged(before, after) || !/^(1|t|true)$/i.test(after[0] ?? ''),
    }),
    flag('config-file', 'etcd would ignore all its flags', {
      isSafe: (before, after) => after.length <= before.length,
    }),
    flag('initial-advertise-peer-urls', 'the other members reach this member at the old URL'),
    {
      what: 'the version',
      valuesOf: (pod) => [imageTagIn(pod)],
      isSafe: ([before], [after]) => !isOlderEtcd(after, before),
      why: 'downgrading etcd may corrupt its data',
    },
  ],
  'kube-apiserver': [
    flag('etcd-prefix', "the cluster's objects are under the old prefix, so the cluster would appear empty", {
      valuesOf: (pod) => [normalize(`/${allValues(pod, 'etcd-prefix').at(-1) ?? 'registry'}/`)],
    }),
    flag('etcd-servers', 'the new servers may not have the data. Keep one of the old servers in the list', {
      valuesOf: (pod) => allValues(pod, 'etcd-servers').flatMap((list) => list.split(',')),
      isSafe: (before, after) => after.some((url) => before.includes(url)),
    }),
    flag('etcd-servers-overrides', 'those resources are stored in the old etcd', {
      valuesOf: (pod) =>
        allValues(pod, 'etcd-servers-overrides')
          .flatMap((list) => list.split(',').map((entry) => entry.split('#')[0]))
          // Events expire quickly, so losing them is harmless.
          .filter((resource) => resource !== '/events'),
      isSafe: isUnchanged,
    }),
    flag('service-cluster-ip-range', 'Services have addresses from the old range'),
    flag('service-account-issuer', "every pod's token has the old issuer. Repeat the flag to add an issuer", {
      valuesOf: (pod) => allValues(pod, 'service-account-issuer'),
    }),
    fileOnHost('service-account-key-file', "every pod's token needs the old key. Repeat the flag to add a key"),
    kubernetesVersion,
  ],
  'kube-controller-manager': [
    flag('cluster-cidr', 'Nodes have pod CIDRs from the old range'),
    flag('service-cluster-ip-range', 'Services have addresses from the old range'),
    kubernetesVersion,
  ],
  'kube-scheduler': [kubernetesVersion],
};

type KubeletFiles = Record<'config' | 'flags', unknown>;

function kubeletSetting(name: string, field: string | undefined, why: string, fallback?: string): Rule<KubeletFiles> {
  const valuesOf = ({ config, flags }: KubeletFiles): (string | undefined)[] => {
    const value = argumentValue(argumentsIn(flags), name) ?? ((field && digString(config, field)) || fallback);
    return [value?.replace(/\/+$/, '')];
  };
  return { what: field ?? `--${name}`, valuesOf, why };
}

const STATIC_POD_PATH = kubeletSetting(
  'pod-manifest-path',
  'staticPodPath',
  'the static pods are in the old directory',
);
const CGROUP_DRIVER = kubeletSetting('cgroup-driver', 'cgroupDriver', 'the container runtime may use another driver');

function kubeletRules({ to }: Target, hostname: string): Rule<KubeletFiles>[] {
  const { criSocket } = to.node;
  const nodeName = kubeletSetting('hostname-override', undefined, 'the Node has the old name', hostname.toLowerCase());
  return [
    kubeletSetting('root-dir', undefined, "the running pods' volumes are in the old directory", KUBELET_DIR),
    kubeletSetting('cert-dir', undefined, "the kubelet's certificates are in the old directory", KUBELET_PKI_DIR),
    // A renamed host gets this flag, which keeps the node's name.
    { ...nodeName, isSafe: (_before, [after]) => after === to.node.name },
    kubeletSetting(
      'container-runtime-endpoint',
      'containerRuntimeEndpoint',
      'the pods run in the old runtime',
      criSocket,
    ),
    ...(isControlPlane(to) ? [STATIC_POD_PATH] : []),
  ];
}

interface Violation {
  path: string;
  cause: string;
  line: string;
}

function violations<T>(target: Target, path: string, rules: Rule<T>[], now: T, then: T): Violation[] {
  return rules.flatMap((rule) => {
    const [found = [], after = []] = [now, then].map((one) => rule.valuesOf(one).flatMap((value) => value ?? []));
    const before = found.map((value) => (target.move ? replaceAddress(value, ...target.move) : value));
    if (rule.isSafe ? rule.isSafe(before, after, target) : before.every((value) => after.includes(value))) return [];
    const line = `${rule.what}: ${found.join(', ') || 'unset'} → ${after.join(', ') || 'unset'}`;
    return [{ path, line, cause: `In ${path}, ${rule.what} cannot change: ${rule.why}.` }];
  });
}

async function signingKeyViolations({ host: { files } }: Context, before: Pod, after: Pod): Promise<Violation[]> {
  const [old, path] = [before, after].map((pod) => filesOnHost(pod, 'service-account-signing-key-file').at(-1));
  const key = path && path !== old ? readPrivateKey(await files.read(path)) : undefined;
  if (!key) return [];
  const trusted = await Promise.all(filesOnHost(after, 'service-account-key-file').map((one) => files.read(one)));
  if (trusted.some((pem) => holdsPublicKey(pem ?? '', key))) return [];
  const cause =
    '--service-account-signing-key-file cannot change to a key that is not in any --service-account-key-file.';
  return [{ path: manifestPath('kube-apiserver'), cause, line: `${old} → ${path}` }];
}

async function dropInsBelow(files: Files, path: string): Promise<unknown[]> {
  if ((await files.stat(path))?.type !== 'directory')
    return path.endsWith('.conf') ? [tryFromYaml(await files.read(path))] : [];
  const names = (await files.list(path)).toSorted();
  return (await Promise.all(names.map((name) => dropInsBelow(files, join(path, name))))).flat();
}

/** Adds the top-level fields from the files in `--config-dir`, which override the configuration file. */
async function withDropIns(files: Files, config: unknown, flags: unknown): Promise<KubeletFiles> {
  const directory = argumentValue(argumentsIn(flags), 'config-dir');
  return { flags, config: Object.assign({}, config, ...(directory ? await dropInsBelow(files, directory) : [])) };
}

async function kubeletViolations({ host }: Context, target: Target, plan: KubeletPlan): Promise<Violation[]> {
  const { config, flags } = plan;
  if (!config.content && !flags.content) return [];
  // A missing or unparsable file is assumed to have had the content that was last written.
  const before = ({ name, current, result }: PlannedFile): unknown => current ?? target.recorded[name] ?? result;
  const then = await withDropIns(host.files, config.result, flags.result);
  const now = await withDropIns(host.files, before(config), before(flags));
  const rules = kubeletRules(target, host.machine.hostname);
  const [driver] = CGROUP_DRIVER.valuesOf(then);
  const isNewDriver = driver !== CGROUP_DRIVER.valuesOf(now)[0];
  const fits = !isNewDriver || driver === (await runtimeCgroupDriver(new CriClient(host, target.to.node.criSocket)));
  return violations(target, "the kubelet's settings", [...rules, ...(fits ? [] : [CGROUP_DRIVER])], now, then);
}

export async function refuseUnsafePlan(context: Context, { target, manifests, kubelet }: Plan): Promise<void> {
  const found = kubelet ? await kubeletViolations(context, target, kubelet) : [];
  const podBefore = (name: StaticPodName): Pod | undefined =>
    manifests[name]?.current ?? (target.recorded[manifests[name]?.name ?? ''] as Pod | undefined);
  for (const name of STATIC_PODS) {
    const [manifest, before] = [manifests[name], podBefore(name)];
    if (manifest && before) found.push(...violations(target, manifest.name, POD_RULES[name], before, manifest.result));
  }
  const [before, after] = [podBefore('kube-apiserver'), manifests['kube-apiserver']?.result];
  if (before && after) found.push(...(await signingKeyViolations(context, before, after)));
  if (found.length > 0) {
    throw refused('change-unsafe', found.map(({ cause }) => cause).join(' '), {
      evidence: found.map(({ path, line }) => ({ source: path, lines: [line] })),
      remedies: [advice('Remove that change from the configuration or the patch. Nothing was changed.')],
    });
  }
  if (before && after) await guardEncryption(context, before, after, target.to.cluster.etcd.external?.httpEndpoints);
}
