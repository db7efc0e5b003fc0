import type { Host } from '../../src/host/host.ts';
import { contextFor, liveClient, openNode, type OpenNode } from '../../src/lifecycle/open-node.ts';
import * as renewal from '../../src/lifecycle/renew/due.ts';
import { KUBELET_CLIENT, KUBELET_SERVING } from '../../src/lifecycle/renew/due.ts';
import { selfSignedPath } from '../../src/lifecycle/renew/kubelet.ts';
import { describeChange, transact } from '../../src/lifecycle/transaction.ts';
import {
  isControlPlane,
  type ClusterConfiguration,
  type ControlPlaneSettings,
  type NodeSettings,
} from '../../src/model/config.ts';
import { timestamp } from '../../src/model/duration.ts';
import { refused } from '../../src/model/failure.ts';
import { warningFinding } from '../../src/model/finding.ts';
import { KUBERNETES_DIR } from '../../src/model/paths.ts';
import { advice } from '../../src/model/remedy.ts';
import { changeableFiles } from '../../src/node/copies.ts';
import { refuseUnfinishedChange } from '../../src/node/set-up/unfinished.ts';
import type { Credential } from '../../src/pki/credentials.ts';
import { KUBECONFIGS, LEAVES } from '../../src/pki/inventory.ts';
import { createKeyMaker } from '../../src/pki/key-maker.ts';
import { inspectKubeconfig } from '../../src/pki/kubeconfig.ts';
import { readInstalledNode } from '../../src/state/installed-node.ts';
import type { Session } from '../../src/state/session.ts';
import { renewWorkflow, signStep } from './workflow.ts';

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
  ignorePreflightErrors?: string[];
  /** For a directory that no node on this host uses. */
  looseSettings(): Promise<ControlPlaneSettings>;
}

export interface Renewed {
  name: string;
  /** Absent in a preview for those that the kubelet or the cluster would make. */
  expires?: string;
}

async function resultOf(
  host: Host,
  settings: NodeSettings,
  due: Credential[],
  kubeletCertPath?: string,
): Promise<Renewed[]> {
  const now = await renewal.credentialsOf(host, settings, kubeletCertPath);
  return due.map(({ name }) => {
    const notAfter = now.find((one) => one.name === name)?.certificate?.notAfter;
    return { name, expires: notAfter === undefined ? undefined : timestamp(notAfter) };
  });
}

/** Nothing runs from these files, so nothing is restarted. A node's kubeconfigs are not signed by another's CA. */
async function renewLoose(
  session: Session,
  request: RenewRequest,
  { hasNode }: { hasNode: boolean },
): Promise<Renewed[]> {
  const { host } = session;
  const settings = await request.looseSettings();
  const credentials = (await renewal.credentialsOf(host, settings)).filter(({ kind, name }) =>
    hasNode ? kind === 'leaf' : name !== KUBELET_CLIENT,
  );
  const due = renewal.chooseDue(session, credentials, request);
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

/** How long certificates last is a setting. Only where they are what keeps the API down does the default stand in. */
function refuseUnknownLifetime({ report }: Session, node: OpenNode, isLockedOut: boolean): void {
  if (node.source !== 'files' || !isControlPlane(node.settings)) return;
  const cause = "The cluster's stored configuration cannot be read, so its certificateValidityPeriod is not known.";
  const remedies = [advice('Give the file that the cluster was made from with --config.')];
  if (!isLockedOut)
    throw refused('settings-unknown', cause, { remedies, evidence: node.unreadable?.findings[0]?.evidence ?? [] });
  report(warningFinding('settings-unknown', `${cause} The new certificates last a year.`, { remedies }));
}

/** Beside the usual ones, the certificates that kubeconfigs only name, and the pair that the kubelet makes. */
async function filesToKeep({ files }: Host, settings: NodeSettings, due: Credential[]): Promise<string[]> {
  const others = due.map(async ({ kind, path }) =>
    kind === 'kubeconfig'
      ? ((await inspectKubeconfig(files, path))?.certPath ?? [])
      : [path, path.replace(/\.crt$/, '.key')],
  );
  return [...new Set([...changeableFiles(settings), ...(await Promise.all(others)).flat()])];
}

export async function runRenew(session: Session, request: RenewRequest): Promise<Renewed[]> {
  const { host } = session;
  const { kubeconfig, cluster, ignorePreflightErrors = [] } = request;
  const isRoot = host.machine.uid === 0;
  // Another user cannot read a node's files, and can only renew a folder of their own.
  const installed = isRoot ? await readInstalledNode(host) : undefined;
  const directory = request.certificatesDir ?? cluster?.certificatesDir;
  const isElsewhere = directory !== undefined && directory !== installed?.certificatesDir;
  if (isElsewhere || (!installed && isRoot)) return renewLoose(session, request, { hasNode: !!installed || !isRoot });

  const node = await openNode(session, { kubeconfig });
  const { journal } = node;
  const etcd = node.installed.manifests.etcd ? node.settings.cluster.etcd : { external: { endpoints: [] } };
  const settings = {
    ...node.settings,
    cluster: cluster ?? { ...node.settings.cluster, etcd },
    node: { ...node.settings.node, ignorePreflightErrors },
  };
  const kubeletCertPath = selfSignedPath(settings, node.installed.kubeletConfig);
  const all = await renewal.credentialsOf(host, settings, kubeletCertPath);
  const due = renewal.chooseDue(session, all, request);
  const replacedAuthorities = await renewal.replacedAuthorities(host, settings, all, due);
  const isLockedOut = renewal.hasExpired(host, due) || replacedAuthorities.length > 0;
  // No other change can finish with such certificates, so it does not stand in their way.
  if (!isLockedOut) refuseUnfinishedChange(node, 'certs renew');
  const { change: earlier, loaded, kubeletRestartDue } = journal.data;
  if (due.length === 0 && !earlier && !loaded && !kubeletRestartDue) return [];
  const known = earlier?.command === 'certs renew' && !cluster && node.source === 'files' ? earlier.to : settings;
  if (!cluster && known === settings && due.length > 0) refuseUnknownLifetime(session, node, isLockedOut);

  const change =
    earlier && earlier.command !== 'certs renew'
      ? earlier
      : await describeChange(session, journal, {
          command: 'certs renew',
          from: known,
          to: known,
          files: await filesToKeep(host, settings, due),
          canRollBack: node.source === 'cluster' && !isLockedOut,
        });
  await transact(session, renewWorkflow, {
    ...(await contextFor(session, node, { settings: known, origins: [], kubeconfig })),
    change,
    due,
    kubeletCertPath,
    replacedAuthorities,
    addsNames: cluster !== undefined || node.source !== 'files',
    live: node.source === 'cluster' ? await liveClient(session, node) : undefined,
  });
  return resultOf(host, settings, due, kubeletCertPath);
}
