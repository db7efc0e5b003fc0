// Determines where this node's files are, before the reset removes the files that record this.
import { defaultNodeRegistration, detectCriSocket } from '../../config/defaults.ts';
import { kubeletArgument } from '../../diagnosis/checks/kubelet-settings.ts';
import { localMemberOf } from '../../etcd/local.ts';
import type { Host } from '../../host/host.ts';
import { argumentsOf } from '../../host/process-table.ts';
import type { KubeClient } from '../../kube/client.ts';
import { CONTROL_PLANE_LABEL, NODES } from '../../kube/resources.ts';
import { argumentValue, parseArguments } from '../../model/arguments.ts';
import type { NodeSettings } from '../../model/config.ts';
import { warningFinding } from '../../model/finding.ts';
import {
  DEFAULT_CERTIFICATES_DIR,
  DEFAULT_ETCD_DATA_DIR,
  kubeconfigPath,
  KUBELET_DIR,
  KUBELET_PKI_DIR,
  manifestPath,
} from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { readCertificate } from '../../pki/certificate.ts';
import { ownClient, RETRY_MS } from '../../state/current-settings.ts';
import { holdsNodeCa, mountedCertificateDirs } from '../../state/installed-node.ts';
import type { NodeJournal, ResetRecord } from '../../state/journal.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';
import { KUBELET } from '../kubelet/service.ts';
import type { ResetContext } from './context.ts';
import { refuseSystemDirectory } from './guards.ts';
import { hasEtcdData, isEtcdRunning } from './quorum.ts';

type BeforeReset = Omit<ResetContext, 'target' | 'cri'>;
type EtcdTarget = Pick<ResetRecord, 'etcdDataDir' | 'etcdWalDir' | 'sparesEtcd'>;

/** The common names that identify a Kubernetes certificate directory when no node refers to it. */
const SUBJECTS = { 'ca.crt': 'kubernetes', 'front-proxy-ca.crt': 'front-proxy-ca', 'apiserver.crt': 'kube-apiserver' };

function recordedSettings({ data }: NodeJournal): NodeSettings | undefined {
  return data.settings ?? data.change?.to;
}

/** Undefined if the cluster cannot be read. Every caller then errs on the side of keeping files. */
async function readFromCluster<Value>(
  context: BeforeReset,
  ask: (api: KubeClient) => Promise<Value>,
): Promise<Value | undefined> {
  const { node, options } = context;
  // This node's API server fails if its etcd is down, so use the cluster's endpoint.
  const remote = node && { ...node, localAPIEndpoint: undefined };
  return (
    remote && (await attemptRead(async () => ask(await ownClient(context, remote, options.kubeconfig, RETRY_MS)))).value
  );
}

async function holdsKubernetesCertificates({ files }: Host, directory: string): Promise<boolean> {
  for (const [name, subject] of Object.entries(SUBJECTS))
    if (readCertificate(await files.read(`${directory}/${name}`))?.commonName === subject) return true;
  return false;
}

/** The first directory that the manifests or the journal name, skipping any that has a different CA. */
async function namedCertificates({ host, journal, node, report }: BeforeReset): Promise<string | undefined> {
  const recorded = recordedSettings(journal)?.cluster.certificatesDir;
  const mounted = mountedCertificateDirs(node?.manifests ?? {});
  for (const directory of new Set(recorded ? [...mounted, recorded] : mounted)) {
    if (directory === DEFAULT_CERTIFICATES_DIR || (await holdsNodeCa(host.files, directory)) !== false)
      return directory;
    const cause = `${directory} is left alone, since its ca.crt is not this node's CA.`;
    report(warningFinding('reset-cert-dir-foreign', cause));
  }
  return undefined;
}

/** The directory that the node uses takes precedence over `--cert-dir`, which may be a typo. */
async function findCertificates(context: BeforeReset): Promise<string | undefined> {
  const { host, journal, node, configuration } = context;
  const earlier = journal.data.reset;
  const known =
    (earlier?.kubelet && earlier.certificatesDir) ??
    (await namedCertificates(context)) ??
    ((node ?? earlier) && (await host.files.exists(`${DEFAULT_CERTIFICATES_DIR}/ca.crt`))
      ? DEFAULT_CERTIFICATES_DIR
      : undefined);
  const given = configuration.certificatesDir ?? (earlier?.kubelet ? undefined : earlier?.certificatesDir);
  if (given === undefined) return known ?? DEFAULT_CERTIFICATES_DIR;
  const [realGiven, realKnown] = await Promise.all(
    [given, known].map(async (path) => path && host.files.realPath(path)),
  );
  if (given === known || (realGiven && realGiven === realKnown)) return known;
  await refuseSystemDirectory(host, given);
  if (!known && (given === DEFAULT_CERTIFICATES_DIR || (await holdsKubernetesCertificates(host, given)))) return given;
  const cause = `${given} is left alone, since this node's certificates are ${known ? `in ${known}` : 'not there'}.`;
  context.report(warningFinding('reset-cert-dir-foreign', cause));
  return known;
}

/** A kubelet whose directories were changed has files in both places, so every configured directory is included. */
async function findKubelet(
  { host, init, journal, node }: BeforeReset,
  criSocket: string,
): Promise<ResetRecord['kubelet']> {
  const withoutArguments = await defaultNodeRegistration(host, { controlPlane: false }, { criSocket });
  const { pid } = await init.state(KUBELET);
  const lists = [
    pid ? parseArguments(await argumentsOf(host.files, pid)) : [],
    node?.kubeletArguments,
    recordedSettings(journal)?.node.kubeletExtraArgs,
  ];
  const directories = async (flag: string, standard: string): Promise<string[]> => {
    const inServiceFiles = await kubeletArgument(
      { host, init, node: withoutArguments, origins: [], finished: true },
      flag,
    );
    const values = [standard, inServiceFiles?.value, ...lists.map((list) => argumentValue(list, flag))];
    return [...new Set(values.flatMap((value) => (value?.startsWith('/') ? value.replace(/(.)\/+$/, '$1') : [])))];
  };
  return {
    rootDirs: await directories('root-dir', KUBELET_DIR),
    certDirs: await directories('cert-dir', KUBELET_PKI_DIR),
  };
}

/** A missing manifest may have been moved away, so it does not prove whether etcd is local or external. */
async function findEtcd(context: BeforeReset, certificatesDir: string | undefined): Promise<EtcdTarget> {
  const { host, journal, node } = context;
  const settings = recordedSettings(journal);
  if (node?.manifests.etcd) {
    const { dataDir, walDir } = localMemberOf(node.manifests.etcd);
    return { etcdDataDir: dataDir, etcdWalDir: walDir, sparesEtcd: settings?.cluster.etcd.external !== undefined };
  }
  const hasMemberKeys = await host.files.exists(`${certificatesDir ?? DEFAULT_CERTIFICATES_DIR}/etcd/peer.key`);
  const hasEtcd = (await isEtcdRunning(host)) || (await hasEtcdData(host, DEFAULT_ETCD_DATA_DIR));
  if (node?.role === 'control-plane' || settings?.localAPIEndpoint) {
    const etcd = ((await readFromCluster(context, readStoredSettings)) ?? settings)?.cluster.etcd;
    if (etcd?.external) return { sparesEtcd: true };
    if (!etcd) {
      // Even an unparsable manifest shows that the etcd belongs to this node.
      const hasManifest = await host.files.exists(manifestPath('etcd'));
      const mayBeMember = hasManifest || hasMemberKeys || hasEtcd;
      return { etcdDataDir: mayBeMember ? DEFAULT_ETCD_DATA_DIR : undefined, sparesEtcd: !hasManifest };
    }
    const { run, change, etcdMember } = journal.data;
    // Until a run has set up a node, any data in the directory predates that run and must be kept.
    return { etcdDataDir: (node ?? run?.finishedAt ?? change ?? etcdMember) && etcd.local?.dataDir };
  }
  // A control plane that has lost its manifests and kubeconfigs looks like a worker.
  if (node && !settings && hasEtcd && (hasMemberKeys || !(await host.files.exists(kubeconfigPath('kubelet')))))
    return { etcdDataDir: DEFAULT_ETCD_DATA_DIR, sparesEtcd: true };
  // On a host that is not a node yet, the `certs` phase creates etcd's certificates next to the cluster's CA.
  const hasCaKey = !node && certificatesDir !== undefined && (await host.files.exists(`${certificatesDir}/ca.key`));
  return { sparesEtcd: !hasCaKey || hasEtcd };
}

async function hasOtherControlPlanes(api: KubeClient, name: string): Promise<boolean> {
  const nodes = await api.list<{ metadata?: { name?: string } }>(NODES, { labelSelector: CONTROL_PLANE_LABEL });
  return nodes.some(({ metadata }) => metadata?.name !== name);
}

/** Undefined if this node has its own etcd member: `guardEtcd` then finds out from the member list. */
async function clusterHasOtherControlPlane(context: BeforeReset, etcd: EtcdTarget): Promise<boolean | undefined> {
  const { host, node } = context;
  const isSurelyWorker =
    node?.role === 'worker' &&
    (await host.files.exists(kubeconfigPath('kubelet'))) &&
    !(await hasEtcdData(host, etcd.etcdDataDir ?? DEFAULT_ETCD_DATA_DIR));
  if (isSurelyWorker) return true;
  return node && etcd.sparesEtcd ? readFromCluster(context, (api) => hasOtherControlPlanes(api, node.name)) : undefined;
}

export async function findTarget(context: BeforeReset): Promise<ResetRecord> {
  const { host, journal, node, configuration } = context;
  const earlier = journal.data.reset;
  const certificatesDir = await findCertificates(context);
  const criSocket =
    configuration.criSocket ??
    earlier?.criSocket ??
    recordedSettings(journal)?.node.criSocket ??
    node?.criSocket ??
    (await detectCriSocket(host));
  if (earlier?.kubelet) return { ...earlier, criSocket, certificatesDir };
  const etcd = earlier?.etcdDataDir ? {} : await findEtcd(context, certificatesDir);
  return {
    ...(earlier ?? { nodeName: node?.name }),
    ...etcd,
    criSocket,
    certificatesDir,
    kubelet: await findKubelet(context, criSocket),
    clusterLivesOn: await clusterHasOtherControlPlane(context, etcd),
  };
}
