import type { Pod } from 'kubernetes-types/core/v1';
import { enforceChecks } from '../../diagnosis/preflight.ts';
import { clientUrlOfPeer, localMemberHealth } from '../../etcd/access.ts';
import { localMemberOf, storedPeerUrls } from '../../etcd/local.ts';
import type { Context } from '../../host/context.ts';
import type { Files } from '../../host/files.ts';
import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import { readKubeconfig } from '../../kube/access.ts';
import { podArguments, readManifest } from '../../kube/manifest.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { NodeSettings } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { errorFinding } from '../../model/finding.ts';
import * as paths from '../../model/paths.ts';
import { mountedPath } from '../../model/pod-mounts.ts';
import { targetOf } from '../../model/proxy.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { checksumOf } from '../../node/copies.ts';
import { isIssuedBy, publicKeyPin, readCertificate, readCertificates } from '../../pki/certificate.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { caOnDisk } from '../../state/node-state.ts';
import { parsePod } from '../backup/pod-files.ts';
import { archivedPki, type Backup } from '../backup/read.ts';
import { isOnHost } from '../moved.ts';
import { restoredChecksum } from './files.ts';
import type { FilesToRestore } from './input.ts';

/** Nothing listens there, or the host is down. After any other error, a member may still be running. */
const NOT_LISTENING = ['ECONNREFUSED', 'EHOSTUNREACH', 'ENETUNREACH', 'ETIMEDOUT'];

/** Decided by the first of these that exists: the node's CA, the CA in a kubeconfig, the kubelet's certificate. */
async function isInCluster(host: Host, backup: Backup, node: InstalledNode): Promise<boolean | undefined> {
  const archived = readCertificates(archivedPki(backup, 'ca.crt'));
  const bundles = [await caOnDisk(host, node.certificatesDir)];
  for (const name of paths.KUBECONFIG_NAMES) {
    bundles.push((await attemptRead(() => readKubeconfig(host.files, paths.kubeconfigPath(name)))).value?.ca);
  }
  const pins = bundles.map((pem) => readCertificates(pem).map(publicKeyPin)).find(({ length }) => length > 0);
  if (pins) return archived.some((authority) => pins.includes(publicKeyPin(authority)));
  const kubelet = readCertificate(await host.files.read(paths.KUBELET_CLIENT_PEM));
  return kubelet && archived.some((authority) => isIssuedBy(kubelet, authority));
}

/** An interrupted restore has already passed this check, and may have left only part of a node. */
export async function refuseOtherNode(
  host: Host,
  backup: Backup,
  node: InstalledNode | undefined,
  { isResumed }: { isResumed: boolean },
): Promise<void> {
  if (!node) return;
  const remedies = [command('To restore on this host anyway, first run:', 'nodeboot', 'reset')];
  const isOurs = await isInCluster(host, backup, node);
  if (isOurs === false) {
    const cause = `This host is a node of a different cluster from the one in ${backup.name}.`;
    throw refused('node-in-other-cluster', cause, { remedies });
  }
  if (isResumed) return;
  if (isOurs === undefined) {
    const cause = `This host is already a node, and has no certificate that shows whether it belongs to the cluster in ${backup.name}.`;
    throw refused('node-in-other-cluster', cause, { remedies });
  }
  // A control plane that has lost /etc/kubernetes looks like a worker, except for etcd's data.
  const dataDir = backup.index.settings.cluster.etcd.local?.dataDir;
  if (node.role === 'worker' && !(dataDir && (await host.files.exists(`${dataDir}/member`)))) {
    throw refused('node-has-other-role', 'This host is a worker, but restore sets up a control plane.', { remedies });
  }
}

/** An incomplete archive can be restored, unless a component would be missing or the cluster would be empty. */
export async function refuseUnusableBackup({ files }: Host, { name, index, texts }: Backup): Promise<void> {
  const lacking = (what: string, fix: string): Error =>
    refused('backup-incomplete', `${name} does not contain ${what}.`, { remedies: [advice(fix)] });
  if (index.etcd ? !texts.has(paths.manifestPath('etcd')) : index.settings.cluster.etcd.local) {
    throw lacking("etcd's snapshot or manifest, so the cluster would be empty", 'Use another backup.');
  }
  for (const path of paths.STATIC_PODS.filter((pod) => pod !== 'etcd').map(paths.manifestPath)) {
    if (!texts.has(path) && !(await files.exists(path)))
      throw lacking(path, 'Create that file on this host, or use another backup.');
  }
}

/** Member names by client URL: those in the backup, and those that this node has seen since. */
async function knownMembers(context: Context, backup: Backup, node?: InstalledNode): Promise<Map<string, string>> {
  const members = [...(backup.index.etcd?.members ?? [])];
  const local = node?.manifests.etcd && localMemberOf(node.manifests.etcd);
  const present = local && (await attemptRead(() => localMemberHealth(context))).value?.members;
  const dataDir = local?.dataDir ?? backup.index.settings.cluster.etcd.local?.dataDir;
  if (present) members.push(...present);
  else if (backup.index.etcd && dataDir) {
    // This node's etcd is down, as it often is before a restore, so read its database.
    const stored = await storedPeerUrls(context.host.files, dataDir);
    const peers = [...stored.map((peerUrl) => ({ name: 'another host', peerUrl })), ...(local?.initialCluster ?? [])];
    members.unshift(...peers.map(({ name, peerUrl }) => ({ name, clientUrls: clientUrlOfPeer(peerUrl) })));
  }
  return new Map(members.flatMap(({ name, clientUrls }) => clientUrls.map((url) => [url, name] as const)));
}

/** Checks the serving certificate, which works without a quorum and after the backup's certificates have expired. */
async function isOldMember(host: Host, backup: Backup, url: string): Promise<boolean | { unknown: string }> {
  const [ca, cert, key] = ['ca.crt', 'healthcheck-client.crt', 'healthcheck-client.key'].map((name) =>
    archivedPki(backup, `etcd/${name}`),
  );
  const { host: address, port } = targetOf(new URL(url));
  if (isOnHost(host, address)) return false;
  try {
    const served = readCertificate(await host.network.servedCertificate(address, port, { cert, key }));
    const authorities = readCertificates(ca);
    if (!served || authorities.length === 0) return { unknown: 'its certificate cannot be checked' };
    return authorities.some((authority) => isIssuedBy(served, authority));
  } catch (error) {
    if (!(error instanceof ConnectionError)) throw error;
    const isGone = error.stage === 'connect' ? NOT_LISTENING.includes(error.code) : error.code === 'ENOTFOUND';
    return isGone ? false : { unknown: error.message };
  }
}

export async function refuseRunningMembers(
  context: Context,
  backup: Backup,
  node: InstalledNode | undefined,
  settings: Pick<NodeSettings, 'node'>,
): Promise<void> {
  const answers = await Promise.all(
    [...(await knownMembers(context, backup, node))].map(async ([url, name]) => ({
      member: `${name} (${url})`,
      answer: await isOldMember(context.host, backup, url),
    })),
  );
  const running = answers.filter(({ answer }) => answer === true).map(({ member }) => member);
  if (running.length > 0) {
    const cause = `etcd is still running on ${running.join(' and ')}, so a restore would split the cluster in two.`;
    throw refused('restore-member-alive', cause, {
      remedies: [
        advice('If that cluster works, join this host to it. Otherwise run `nodeboot reset` there, or shut it down.'),
      ],
    });
  }
  const details = {
    check: 'EtcdMemberUnknown',
    remedies: [advice('Shut that host down, or make sure that etcd is not running on it.')],
  };
  const unknown = answers.flatMap(({ member, answer }) =>
    typeof answer === 'object'
      ? errorFinding('restore-member-unknown', `etcd may still be running on ${member}: ${answer.unknown}.`, details)
      : [],
  );
  enforceChecks(context, settings, unknown);
}

function encryptionFileOf(pod: Pod | undefined): string | undefined {
  const path = argumentValue(podArguments(pod), 'encryption-provider-config');
  return pod && path ? mountedPath(pod, path)?.hostPath : undefined;
}

/** An external etcd is not restored with the files, so it may contain objects that only the host's keys can decrypt. */
export async function refuseOlderKeys(files: Files, restoring: FilesToRestore): Promise<void> {
  if (restoring.backup.index.etcd) return;
  const present = await readManifest(files, 'kube-apiserver');
  const next = encryptionFileOf(parsePod(restoring.contents.get(paths.manifestPath('kube-apiserver'))) ?? present);
  const keys = next && (restoredChecksum(restoring, next) ?? (await checksumOf(files, next)));
  for (const path of [encryptionFileOf(present), next]) {
    if (!path || [undefined, keys].includes(await checksumOf(files, path))) continue;
    const cause = `${path} may contain encryption keys that are not in ${restoring.backup.name}, and the data in the external etcd may need them.`;
    throw refused('change-unsafe', cause, {
      remedies: [
        advice('Use a backup that was taken after that file last changed.'),
        advice(`Or, if you restored etcd to the time of this backup, move ${path} away and run the command again.`),
      ],
    });
  }
}
