import type { Host } from '../../host/host.ts';
import {
  isControlPlane,
  type ClusterConfiguration,
  type ControlPlaneSettings,
  type NodeSettings,
} from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { refused } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { Renewal } from '../../node/certificates/renew.ts';
import type { FilesContext, NodeContext } from '../../node/context.ts';
import { changeableFiles } from '../../node/copies.ts';
import { createFilesContext } from '../../node/create-context.ts';
import { refuseUnfinishedChange } from '../../node/set-up/unfinished.ts';
import type { Credential } from '../../pki/credentials.ts';
import { KUBECONFIGS, LEAVES, type AuthorityName } from '../../pki/inventory.ts';
import { inspectKubeconfig } from '../../pki/kubeconfig.ts';
import { readInstalledNode } from '../../state/installed-node.ts';
import type { Session } from '../../state/session.ts';
import { changeContext, type ChangeInput } from '../input.ts';
import { openNode, type OpenNode } from '../open-node.ts';
import { describeChange } from '../transaction.ts';
import {
  chooseDue,
  credentialsOf,
  findReplacedAuthorities,
  hasExpired,
  isKubeletCredential,
  KUBELET_CLIENT,
  KUBELET_SERVING,
} from './due.ts';
import { selfSignedPath } from './kubelet.ts';

export const RENEWABLE_NAMES = [
  ...LEAVES.map(({ name }) => name),
  ...KUBECONFIGS.map(({ name }) => `${name}.conf`),
  KUBELET_SERVING,
].toSorted();

export interface RenewRequest {
  /** One of `RENEWABLE_NAMES`, or `all`. */
  name: string;
  /** Renew only the certificates that expire within this time. */
  withinMs?: number;
  /** From `--config`. It replaces the stored configuration. */
  cluster?: ClusterConfiguration;
  certificatesDir?: string;
  kubeconfig?: string;
  ignorePreflightErrors?: string[];
  /** For a directory that no node on this host uses. */
  settingsWithoutNode(): Promise<ControlPlaneSettings>;
}

export interface RenewInput extends ChangeInput {
  node: OpenNode;
  due: Credential[];
  /** The kubelet's serving certificate, if it is self-signed. */
  kubeletCertPath?: string;
  /** The CAs that the user has replaced since they signed the due certificates. */
  replacedAuthorities: AuthorityName[];
}

export interface Renewed {
  name: string;
  /** Absent in a dry run for certificates that the kubelet or the cluster would issue. */
  expires?: string;
}

export async function renewedCertificates(
  { host, settings }: FilesContext<NodeSettings>,
  { due, kubeletCertPath }: Pick<RenewInput, 'due' | 'kubeletCertPath'>,
): Promise<Renewed[]> {
  const now = await credentialsOf(host, settings, kubeletCertPath);
  return due.map(({ name }) => {
    const notAfter = now.find((one) => one.name === name)?.certificate?.notAfter;
    return { name, expires: notAfter === undefined ? undefined : timestamp(notAfter) };
  });
}

/** With `knowsNames`, the settings are reliable enough to add the SANs that a certificate lacks. */
function renewalsOf(due: Credential[], settings: NodeSettings, knowsNames: boolean): Renewal[] {
  return due
    .filter((credential) => !isKubeletCredential(credential))
    .map(({ name }) => {
      const leaf = LEAVES.find((entry) => entry.name === name);
      return { name, add: knowsNames && isControlPlane(settings) ? leaf?.identity(settings).altNames : [] };
    });
}

/** For a certificates directory that no node on this host uses. Undefined if the request is for this node. */
export async function prepareRenewInDirectory(
  session: Session,
  request: RenewRequest,
): Promise<{ context: FilesContext; due: Credential[] } | undefined> {
  const { host } = session;
  const isRoot = host.machine.uid === 0;
  // Another user cannot read a node's files, and can only renew a directory of their own.
  const installed = isRoot ? await readInstalledNode(host) : undefined;
  const directory = request.certificatesDir ?? request.cluster?.certificatesDir;
  const isElsewhere = directory !== undefined && directory !== installed?.certificatesDir;
  if (!isElsewhere && (installed || !isRoot)) return undefined;

  const settings = await request.settingsWithoutNode();
  // A node's kubeconfigs are not signed by another directory's CA.
  const credentials = (await credentialsOf(host, settings)).filter(({ kind, name }) =>
    installed || !isRoot ? kind === 'leaf' : name !== KUBELET_CLIENT,
  );
  const due = chooseDue(session, credentials, request);
  const renewals = renewalsOf(due, settings, request.cluster !== undefined);
  return { context: createFilesContext(session, { settings, renewals }), due };
}

/**
 * The validity period is a setting. The default is used only if the certificates themselves keep the API server down.
 */
function refuseUnknownLifetime({ report }: Session, node: OpenNode, isLockedOut: boolean): void {
  if (node.source !== 'files' || !isControlPlane(node.settings)) return;
  const cause = "The cluster's stored configuration cannot be read, so its certificateValidityPeriod is not known.";
  const remedies = [advice("Pass the cluster's configuration file with --config.")];
  if (!isLockedOut)
    throw refused('settings-unknown', cause, { remedies, evidence: node.unreadable?.findings[0]?.evidence ?? [] });
  report(warningFinding('settings-unknown', `${cause} The new certificates will be valid for one year.`, { remedies }));
}

/** The usual files, plus the certificates that kubeconfigs refer to by path and the kubelet's serving key pair. */
async function filesToKeep({ files }: Host, settings: NodeSettings, due: Credential[]): Promise<string[]> {
  const others = due.map(async ({ kind, path }) =>
    kind === 'kubeconfig'
      ? ((await inspectKubeconfig(files, path))?.certPath ?? [])
      : [path, path.replace(/\.crt$/, '.key')],
  );
  return [...new Set([...changeableFiles(settings), ...(await Promise.all(others)).flat()])];
}

/** Takes the lock, and changes nothing. Undefined if there is nothing to do. */
export async function prepareRenew(
  session: Session,
  request: RenewRequest,
): Promise<NodeContext<RenewInput> | undefined> {
  const { host } = session;
  const { kubeconfig, cluster, ignorePreflightErrors = [] } = request;
  const node = await openNode(session, { kubeconfig });
  const { journal } = node;
  const etcd = node.installed.manifests.etcd ? node.settings.cluster.etcd : { external: { endpoints: [] } };
  const settings = {
    ...node.settings,
    cluster: cluster ?? { ...node.settings.cluster, etcd },
    node: { ...node.settings.node, ignorePreflightErrors },
  };
  const kubeletCertPath = selfSignedPath(settings, node.installed.kubeletConfig);
  const all = await credentialsOf(host, settings, kubeletCertPath);
  const due = chooseDue(session, all, request);
  const replacedAuthorities = await findReplacedAuthorities(host, settings, all, due);
  const isLockedOut = hasExpired(host, due) || replacedAuthorities.length > 0;
  // No other change can finish with such certificates, so an unfinished one must not block the renewal.
  if (!isLockedOut) refuseUnfinishedChange(node, 'certs renew');
  const { change: earlier, loaded, kubeletRestartDue } = journal.data;
  if (due.length === 0 && !earlier && !loaded && !kubeletRestartDue) return undefined;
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
  return changeContext(session, journal, {
    settings: known,
    renewals: renewalsOf(due, known, cluster !== undefined || node.source !== 'files'),
    input: { change, kubeconfig, node, due, kubeletCertPath, replacedAuthorities },
  });
}
