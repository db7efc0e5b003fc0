import { CriClient } from '../src/cri/client.ts';
import type { Host } from '../src/host/host.ts';
import { contextFor, openNode } from '../src/lifecycle/open-node.ts';
import { selfSignedPath } from '../src/lifecycle/renew/kubelet.ts';
import {
  isControlPlane,
  type ClusterConfiguration,
  type ControlPlaneSettings,
  type NodeSettings,
} from '../src/model/config.ts';
import { timestamp } from '../src/model/duration.ts';
import { refused } from '../src/model/failure.ts';
import { warningFinding } from '../src/model/finding.ts';
import { KUBERNETES_DIR, STATIC_PODS } from '../src/model/paths.ts';
import { advice } from '../src/model/remedy.ts';
import { ifAnswered } from '../src/node/current-settings.ts';
import { readInstalledNode } from '../src/node/installed-node.ts';
import type { Session } from '../src/node/session.ts';
import { inputsChangedMs, runningContainers } from '../src/node/stale-pods.ts';
import { readCertificate } from '../src/pki/certificate.ts';
import { readCredentials, type Credential } from '../src/pki/credentials.ts';
import { KUBECONFIGS, LEAVES } from '../src/pki/inventory.ts';
import { createKeyMaker } from '../src/pki/key-maker.ts';
import { KUBELET_CLIENT, KUBELET_SERVING, renewWorkflow, signStep } from './renew.ts';

export const RENEWABLE_NAMES = [
  ...LEAVES.map(({ name }) => name),
  ...KUBECONFIGS.map(({ name }) => `${name}.conf`),
  KUBELET_SERVING,
].toSorted();

export interface RenewRequest {
  /** One of `RENEWABLE_NAMES`, or `all`. */
  name: string;
  /** Only those that expire this soon. */
  withinMs?: number;
  /** From `--config`, in place of the cluster's own. */
  cluster?: ClusterConfiguration;
  certificatesDir?: string;
  kubeconfig?: string;
  /** For a directory that no node on this host uses. */
  looseSettings(): Promise<ControlPlaneSettings>;
}

export interface Renewed {
  name: string;
  /** Absent in a preview for those that the kubelet or the cluster would make. */
  expires?: string;
}

async function credentialsOf(host: Host, settings: NodeSettings, kubeletCertPath?: string): Promise<Credential[]> {
  const all = (await readCredentials(host.files, settings.cluster)).filter(({ kind }) => kind !== 'authority');
  // A worker has no CA key, and the cluster signs for it.
  const own = isControlPlane(settings)
    ? all
    : all.flatMap((one) => (one.name === KUBELET_CLIENT ? { ...one, external: false } : []));
  if (!kubeletCertPath) return own;
  const certificate = readCertificate(await host.files.read(kubeletCertPath));
  return [
    ...own,
    { kind: 'leaf', name: KUBELET_SERVING, path: kubeletCertPath, authority: 'ca', external: false, certificate },
  ];
}

function chooseDue(
  { host, report }: Session,
  credentials: Credential[],
  { name, withinMs = Infinity }: RenewRequest,
): Credential[] {
  const named = credentials.filter((one) => name === 'all' || one.name === name);
  const isKubelets = (one: Credential): boolean => one.name === KUBELET_CLIENT || one.name === KUBELET_SERVING;
  const present = named.filter((one) => one.certificate ?? isKubelets(one));
  if (present.length === 0)
    throw refused(
      'missing-input',
      name === 'all' ? 'There are no certificates to renew.' : `This node has no ${name} that it could renew.`,
    );
  for (const { path } of named.filter((one) => !present.includes(one) && one.name !== 'super-admin.conf')) {
    report(warningFinding('missing-input', `${path} is missing, and so is not renewed.`));
  }

  const due = present.filter(({ certificate }) => (certificate?.notAfter ?? 0) - host.clock.now() < withinMs);
  const external = due.filter((one) => one.external).map((one) => one.name);
  const cause = `The key of the CA is not on this host, so ${external.join(', ')} cannot be renewed here.`;
  const remedies = [advice('Have the CA sign them. `nodeboot certs generate-csr` makes the requests.')];
  if (external.length > 0 && external.length === due.length)
    throw refused('external-ca-incomplete', cause, { remedies });
  if (external.length > 0) report(warningFinding('external-ca-incomplete', cause, { remedies }));
  return due.filter((one) => !one.external);
}

async function resultOf(
  host: Host,
  settings: NodeSettings,
  due: Credential[],
  kubeletCertPath?: string,
): Promise<Renewed[]> {
  const now = await credentialsOf(host, settings, kubeletCertPath);
  return due.map(({ name }) => {
    const notAfter = now.find((one) => one.name === name)?.certificate?.notAfter;
    return { name, expires: notAfter === undefined ? undefined : timestamp(notAfter) };
  });
}

/** What a run that was killed may have left undone. */
async function hasStalePods(host: Host, { node }: NodeSettings): Promise<boolean> {
  const cri = new CriClient(host, node.criSocket);
  const stale = STATIC_PODS.map(async (name) => {
    const changedMs = await inputsChangedMs(host, name);
    return (await ifAnswered(() => runningContainers(cri, name)))?.some(({ createdMs }) => createdMs < changedMs);
  });
  return (await Promise.all(stale)).includes(true);
}

/** Nothing runs from these files, so nothing is restarted. A node's kubeconfigs are not signed by another's CA. */
async function renewLoose(
  session: Session,
  request: RenewRequest,
  { hasNode }: { hasNode: boolean },
): Promise<Renewed[]> {
  const { host } = session;
  const settings = await request.looseSettings();
  const credentials = (await credentialsOf(host, settings)).filter(({ kind, name }) =>
    hasNode ? kind === 'leaf' : name !== KUBELET_CLIENT,
  );
  const due = chooseDue(session, credentials, request);
  const context = {
    host,
    settings,
    due,
    origins: [],
    keys: createKeyMaker(1),
    kubeconfigDir: KUBERNETES_DIR,
    owner: 'settings' as const,
    addsNames: request.cluster !== undefined,
  };
  await session.run({ command: renewWorkflow.command, phases: [signStep] }, context);
  return resultOf(host, settings, due);
}

export async function runRenew(session: Session, request: RenewRequest): Promise<Renewed[]> {
  const { host } = session;
  const { kubeconfig, cluster } = request;
  const installed = await readInstalledNode(host).catch(() => undefined);
  const directory = request.certificatesDir ?? cluster?.certificatesDir;
  const isElsewhere = directory !== undefined && directory !== installed?.certificatesDir;
  if (isElsewhere || (!installed && host.machine.uid === 0))
    return renewLoose(session, request, { hasNode: !!installed });

  const node = await openNode(session, { kubeconfig });
  const etcd = node.installed.manifests.etcd ? node.settings.cluster.etcd : { external: { endpoints: [] } };
  const settings = { ...node.settings, cluster: cluster ?? { ...node.settings.cluster, etcd } };
  const kubeletCertPath = selfSignedPath(settings, node.installed.kubeletConfig);
  const due = chooseDue(session, await credentialsOf(host, settings, kubeletCertPath), request);
  if (due.length === 0 && !node.journal.data.kubeletRestartDue && !(await hasStalePods(host, settings))) return [];

  const base = await contextFor(session, node, { settings, origins: [], kubeconfig });
  const addsNames = cluster !== undefined || node.source !== 'files';
  session.offerResume();
  await session.run(renewWorkflow, { ...base, due, kubeletCertPath, addsNames }, { serial: true });
  return resultOf(host, settings, due, kubeletCertPath);
}
