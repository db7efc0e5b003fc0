import { X509Certificate } from 'node:crypto';
import { basename, dirname } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import { DEFAULT_CRI_SOCKET } from '../config/defaults.ts';
import type { Files } from '../host/files.ts';
import type { Host } from '../host/host.ts';
import { readKubeconfig } from '../kube/access.ts';
import { imageTagIn, podArguments, readManifest } from '../kube/manifest.ts';
import { argumentValue } from '../model/arguments.ts';
import type { ApiEndpoint, Argument } from '../model/config.ts';
import { digString, isObject, type JsonObject } from '../model/json.ts';
import * as paths from '../model/paths.ts';
import { parseVersion } from '../model/version.ts';
import { tryFromYaml } from '../model/yaml.ts';
import { pinsOf } from '../pki/certificate.ts';
import { argumentsOfWords, flagWords } from './kubelet-flags-file.ts';

/** A node as its own files describe it, whoever wrote them. It needs neither the journal nor the API. */
export interface InstalledNode {
  role: 'control-plane' | 'worker';
  name: string;
  criSocket: string;
  certificatesDir: string;
  /** From kubeadm-flags.env. */
  kubeletArguments: Argument[];
  /** From config.yaml; empty if that is missing. */
  kubeletConfig: JsonObject;
  /** The server in kubelet.conf. */
  server?: string;
  /** The static pods whose manifests are there and can be read. */
  manifests: Partial<Record<paths.StaticPodName, Pod>>;
  localAPIEndpoint?: ApiEndpoint;
  /** The control plane's, from its images. */
  kubernetesVersion?: string;
  etcdDataDir?: string;
}

/**
 * The files that show this host to be a node, or part of one. Certificates and kubeconfigs alone do not count, since
 * users with a custom or external CA install those beforehand.
 */
export async function nodeFilesOn(files: Files): Promise<string[]> {
  const manifests = await files.existing(paths.STATIC_PODS.map(paths.manifestPath));
  const credentials = await files.existing([
    paths.kubeconfigPath('kubelet'),
    paths.kubeconfigPath('bootstrap-kubelet'),
    paths.KUBELET_CLIENT_PEM,
  ]);
  const settings = await files.existing([paths.KUBELET_CONFIG, paths.KUBELET_FLAGS_ENV]);
  const isKubeletSetUp = credentials.length > 0 && settings.length > 0;
  return manifests.length > 0 || isKubeletSetUp ? [...manifests, ...credentials, ...settings] : [];
}

function nodeNameIn(certificate: string | undefined): string | undefined {
  try {
    return /^CN=system:node:(.+)$/m.exec(new X509Certificate(certificate ?? '').subject)?.[1];
  } catch {
    return undefined;
  }
}

/** The certificate directories that the static pods mount. Flags are not used, since they may name a file anywhere. */
export function mountedCertificateDirs(manifests: InstalledNode['manifests']): string[] {
  const volumes = Object.values(manifests).flatMap(({ spec }) => spec?.volumes ?? []);
  const named = (wanted: string): string[] =>
    volumes.flatMap(({ name, hostPath }) => (name === wanted && hostPath?.path ? hostPath.path : []));
  const ofEtcd = named('etcd-certs').filter((path) => basename(path) === 'etcd');
  return [...new Set([...named('k8s-certs'), ...ofEtcd.map((path) => dirname(path))])];
}

/** Whether the `ca.crt` in a directory is one that the node's kubeconfigs trust. Undefined if either is missing. */
export async function holdsNodeCa(files: Files, directory: string): Promise<boolean | undefined> {
  const accesses = await Promise.all(
    paths.KUBECONFIG_NAMES.map((name) => readKubeconfig(files, paths.kubeconfigPath(name)).catch(() => undefined)),
  );
  const trusted = accesses.flatMap((access) => pinsOf(access?.ca));
  const pem = await files.tryRead(`${directory}/ca.crt`);
  return pem === undefined || trusted.length === 0 ? undefined : pinsOf(pem).some((pin) => trusted.includes(pin));
}

/** A patch may mount another directory under the same name. If none has the node's CA, assume a damaged ca.crt. */
async function certificatesDirOf(files: Files, manifests: InstalledNode['manifests']): Promise<string> {
  const mounted = mountedCertificateDirs(manifests);
  for (const directory of mounted) if ((await holdsNodeCa(files, directory)) !== false) return directory;
  const isInDefault = await holdsNodeCa(files, paths.DEFAULT_CERTIFICATES_DIR);
  return (isInDefault ? undefined : mounted[0]) ?? paths.DEFAULT_CERTIFICATES_DIR;
}

function controlPlaneFacts(manifests: InstalledNode['manifests']): Partial<InstalledNode> {
  const apiServer = podArguments(manifests['kube-apiserver']);
  const advertiseAddress = argumentValue(apiServer, 'advertise-address');
  const bindPort = Number(argumentValue(apiServer, 'secure-port') ?? 6443);
  const tags = paths.STATIC_PODS.slice(1).map((name) => imageTagIn(manifests[name]));
  return {
    localAPIEndpoint: advertiseAddress ? { advertiseAddress, bindPort } : undefined,
    kubernetesVersion: tags.find((tag) => tag && parseVersion(tag))?.replace('_', '+'),
    etcdDataDir: manifests.etcd?.spec?.volumes?.find(({ name }) => name === 'etcd-data')?.hostPath?.path,
  };
}

/** Undefined if this host is not a node. */
export async function readInstalledNode({ files, machine }: Host): Promise<InstalledNode | undefined> {
  const present = await nodeFilesOn(files);
  if (present.length === 0) return undefined;
  const pods = await Promise.all(paths.STATIC_PODS.map(async (name) => [name, await readManifest(files, name)]));
  const manifests = Object.fromEntries(pods.filter(([, pod]) => pod)) as InstalledNode['manifests'];
  const config = tryFromYaml(await files.read(paths.KUBELET_CONFIG));
  const instance = tryFromYaml(await files.read(paths.KUBELET_INSTANCE_CONFIG));
  const kubeletArguments = argumentsOfWords(flagWords((await files.read(paths.KUBELET_FLAGS_ENV)) ?? '') ?? []);
  const access = await readKubeconfig(files, paths.kubeconfigPath('kubelet')).catch(() => undefined);
  const isControlPlane =
    present.some((path) => path.startsWith(paths.MANIFESTS_DIR)) ||
    (await files.exists(paths.kubeconfigPath('controller-manager')));

  return {
    role: isControlPlane ? 'control-plane' : 'worker',
    name:
      nodeNameIn(access?.cert) ??
      argumentValue(kubeletArguments, 'hostname-override') ??
      machine.hostname.toLowerCase(),
    criSocket:
      argumentValue(kubeletArguments, 'container-runtime-endpoint') ??
      digString(instance, 'containerRuntimeEndpoint') ??
      (digString(config, 'containerRuntimeEndpoint') || DEFAULT_CRI_SOCKET),
    certificatesDir: await certificatesDirOf(files, manifests),
    kubeletArguments,
    kubeletConfig: isObject(config) ? config : {},
    server: access?.server,
    manifests,
    ...controlPlaneFacts(manifests),
  };
}
