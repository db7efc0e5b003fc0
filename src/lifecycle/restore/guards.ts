import { surveyFromThisNode } from '../../etcd/access.ts';
import { isEtcdTrouble } from '../../etcd/client.ts';
import type { Workplace } from '../../host/wait.ts';
import { refused } from '../../model/failure.ts';
import { targetOf } from '../../model/proxy.ts';
import { advice, command } from '../../model/remedy.ts';
import { ifAnswered } from '../../node/current-settings.ts';
import type { InstalledNode } from '../../node/installed-node.ts';
import { caFingerprint, caOnDisk } from '../../node/set-up/stock.ts';
import { readCertificate, isIssuedBy } from '../../pki/certificate.ts';
import type { Backup } from '../backup/read.ts';
import { isOnHost } from '../moved.ts';

export function archivedPki({ index, files }: Backup, name: string): string | undefined {
  return files.get(`${index.settings.cluster.certificatesDir}/${name}`)?.toString();
}

export async function refuseOtherNode(
  { host }: Workplace,
  backup: Backup,
  node: InstalledNode | undefined,
): Promise<void> {
  if (!node) return;
  const remedies = [command('To restore here all the same, first:', 'nodeboot', 'reset')];
  const present = caFingerprint(await caOnDisk(host, node.certificatesDir));
  if (present !== undefined && present !== caFingerprint(archivedPki(backup, 'ca.crt'))) {
    throw refused('node-in-other-cluster', `This host is a node of another cluster than the one in ${backup.path}.`, {
      remedies,
    });
  }
  if (node.role === 'worker')
    throw refused('node-has-other-role', 'This host is a worker, and a restore makes a control plane.', { remedies });
}

/** By the certificate that it shows, which works without a quorum and when the backup's own have expired. */
async function isOldMember({ host }: Workplace, backup: Backup, url: string): Promise<boolean> {
  const [ca, cert, key] = ['ca.crt', 'healthcheck-client.crt', 'healthcheck-client.key'].map((name) =>
    archivedPki(backup, `etcd/${name}`),
  );
  const { host: address, port } = targetOf(new URL(url));
  if (isOnHost(host, address)) return false;
  try {
    const [served, authority] = [await host.network.servedCertificate(address, port, { cert, key }), ca].map(
      readCertificate,
    );
    return !!served && !!authority && isIssuedBy(served, authority);
  } catch (error) {
    if (isEtcdTrouble(error)) return false;
    throw error;
  }
}

/** The members of the backup's time, and those that this node's etcd has come to know since. */
export async function refuseLivingMembers(
  workplace: Workplace,
  backup: Backup,
  node: InstalledNode | undefined,
): Promise<void> {
  const present = node?.manifests.etcd && (await ifAnswered(() => surveyFromThisNode(workplace)))?.members;
  const urls = new Map(
    [...(backup.index.etcd?.members ?? []), ...(present ?? [])].flatMap(({ name, clientUrls }) =>
      clientUrls.map((url) => [url, name] as const),
    ),
  );
  const found = await Promise.all(
    [...urls].map(async ([url, name]) => ((await isOldMember(workplace, backup, url)) ? [`${name} (${url})`] : [])),
  );
  const living = found.flat();
  if (living.length === 0) return;
  throw refused(
    'restore-member-alive',
    `The etcd of ${living.join(' and ')} still answers, and a restore would split the cluster in two.`,
    {
      remedies: [
        advice('If it works, join this host to it instead. Otherwise run `nodeboot reset` there, or shut it down.'),
      ],
    },
  );
}
