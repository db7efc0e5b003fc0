import { join } from 'node:path';
import { enforceChecks } from '../../diagnosis/preflight.ts';
import { clientUrlOfPeer, localMemberHealth } from '../../etcd/access.ts';
import { localMemberOf, storedPeerUrls } from '../../etcd/local.ts';
import type { Context } from '../../host/context.ts';
import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import { readKubeconfig } from '../../kube/access.ts';
import type { NodeSettings } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { errorFinding } from '../../model/finding.ts';
import * as paths from '../../model/paths.ts';
import { targetOf } from '../../model/proxy.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { isIssuedBy, publicKeyPin, readCertificate, readCertificates } from '../../pki/certificate.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { caOnDisk } from '../../state/node-state.ts';
import type { Backup } from '../backup/read.ts';
import { isOnHost } from '../moved.ts';

/** Nothing listens there, or the host is gone. Any other error leaves open whether a member runs. */
const NOBODY_THERE = ['ECONNREFUSED', 'EHOSTUNREACH', 'ENETUNREACH', 'ETIMEDOUT'];

export function archivedPki({ index, texts }: Backup, name: string): string | undefined {
  return texts.get(join(index.settings.cluster.certificatesDir, name));
}

/** By the first that is left of its CA, the CA in a kubeconfig, and its kubelet's certificate. */
async function isOfCluster(host: Host, backup: Backup, node: InstalledNode): Promise<boolean | undefined> {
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

/** An attempt that was killed may have left any part of a node, and had passed this guard. */
export async function refuseOtherNode(
  host: Host,
  backup: Backup,
  node: InstalledNode | undefined,
  { isResumed }: { isResumed: boolean },
): Promise<void> {
  if (!node) return;
  const remedies = [command('To restore here all the same, first:', 'nodeboot', 'reset')];
  const isOurs = await isOfCluster(host, backup, node);
  if (isOurs === false) {
    const cause = `This host is a node of another cluster than the one in ${backup.name}.`;
    throw refused('node-in-other-cluster', cause, { remedies });
  }
  if (isResumed) return;
  if (isOurs === undefined) {
    const cause = `This host is a node, and no certificate on it tells whether of the cluster in ${backup.name}.`;
    throw refused('node-in-other-cluster', cause, { remedies });
  }
  // A control plane that has lost /etc/kubernetes looks like a worker, but for etcd's data.
  const dataDir = backup.index.settings.cluster.etcd.local?.dataDir;
  if (node.role === 'worker' && !(dataDir && (await host.files.exists(`${dataDir}/member`)))) {
    throw refused('node-has-other-role', 'This host is a worker, and a restore makes a control plane.', { remedies });
  }
}

/** An archive with gaps can be restored, but for one that would leave a component out or serve an empty cluster. */
export async function refuseUnusableBackup({ files }: Host, { name, index, texts }: Backup): Promise<void> {
  const lacking = (what: string, fix: string): Error =>
    refused('backup-incomplete', `${name} lacks ${what}.`, { remedies: [advice(fix)] });
  if (index.etcd ? !texts.has(paths.manifestPath('etcd')) : index.settings.cluster.etcd.local) {
    throw lacking("etcd's snapshot or manifest, so the cluster would be empty", 'Use another backup.');
  }
  for (const path of paths.STATIC_PODS.filter((pod) => pod !== 'etcd').map(paths.manifestPath)) {
    if (!texts.has(path) && !(await files.exists(path)))
      throw lacking(path, 'Put that file there, or use another backup.');
  }
}

/** The name of the member at each client URL: those of the backup's time, and those that this node has known since. */
async function knownMembers(context: Context, backup: Backup, node?: InstalledNode): Promise<Map<string, string>> {
  const members = [...(backup.index.etcd?.members ?? [])];
  const local = node?.manifests.etcd && localMemberOf(node.manifests.etcd);
  const present = local && (await attemptRead(() => localMemberHealth(context))).value?.members;
  const dataDir = local?.dataDir ?? backup.index.settings.cluster.etcd.local?.dataDir;
  if (present) members.push(...present);
  else if (backup.index.etcd && dataDir) {
    // This node's etcd is down, as it often is before a restore, so its files are asked.
    const stored = await storedPeerUrls(context.host.files, dataDir);
    const peers = [...stored.map((peerUrl) => ({ name: 'a member', peerUrl })), ...(local?.initialCluster ?? [])];
    members.unshift(...peers.map(({ name, peerUrl }) => ({ name, clientUrls: clientUrlOfPeer(peerUrl) })));
  }
  return new Map(members.flatMap(({ name, clientUrls }) => clientUrls.map((url) => [url, name] as const)));
}

/** By the certificate that it shows, which works without a quorum and when the backup's own have expired. */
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
    const isGone = error.stage === 'connect' ? NOBODY_THERE.includes(error.code) : error.code === 'ENOTFOUND';
    return isGone ? false : { unknown: error.message };
  }
}

export async function refuseLivingMembers(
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
  const living = answers.filter(({ answer }) => answer === true).map(({ member }) => member);
  if (living.length > 0) {
    const cause = `The etcd of ${living.join(' and ')} still answers, and a restore would split the cluster in two.`;
    throw refused('restore-member-alive', cause, {
      remedies: [
        advice('If it works, join this host to it instead. Otherwise run `nodeboot reset` there, or shut it down.'),
      ],
    });
  }
  const details = {
    check: 'EtcdMemberUnknown',
    remedies: [advice('Shut that host down, or see that it runs no etcd.')],
  };
  const doubts = answers.flatMap(({ member, answer }) =>
    typeof answer === 'object'
      ? errorFinding('restore-member-unknown', `The etcd of ${member} may still run: ${answer.unknown}.`, details)
      : [],
  );
  enforceChecks(context, settings, doubts);
}
