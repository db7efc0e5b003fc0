import type { Workplace } from '../host/wait.ts';
import { Failure } from '../model/failure.ts';
import { warningFinding } from '../model/finding.ts';
import { clientUrlOfPeer, reachEtcd, stackedEtcd } from './access.ts';
import { readLocalMember, storedPeerUrls } from './local.ts';
import { memberAt, votersOf } from './member.ts';
import { removeMember } from './membership.ts';
import { LIST_MEMBERS, rethrowExplained } from './obstacles.ts';

export interface Leaving {
  certificatesDir: string;
  /** The journal's note of a join that has not finished. */
  joining?: { peerUrl: string };
  timeoutMs: number;
}

export type Departure = 'left' | 'last-member' | 'not-a-member';

/** Long enough for an election and etcd's five seconds of settling. A quorum that is away for longer is lost. */
const PATIENCE_MS = 15_000;

/** Takes this node's member out of etcd. If it throws, the member may still count, and its data has to be kept. */
export async function leaveEtcd(workplace: Workplace, leaving: Leaving): Promise<Departure> {
  const local = await readLocalMember(workplace.host.files);
  const peerUrl = leaving.joining?.peerUrl ?? local?.peerUrl;
  if (!peerUrl) return 'not-a-member';
  try {
    return await leaveThrough(workplace, leaving, peerUrl, []);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (!local) {
      // Without a manifest it never ran, so it has no vote and no data.
      const cause = `etcd may still list this node as a learner at ${peerUrl}. ${error.message}`;
      workplace.report(warningFinding('etcd-learner-pending', cause, { remedies: [LIST_MEMBERS] }));
      return 'not-a-member';
    }
    // Nothing that is running could tell, so the data on this disk has to.
    const stored = await storedPeerUrls(workplace.host.files, local.dataDir);
    const isFounder = !leaving.joining && local.initialCluster.length === 1;
    if (isFounder && stored.length <= 1) return 'last-member';
    const known = local.initialCluster.map((member) => member.peerUrl);
    const later = stored.filter((url) => !known.includes(url)).flatMap(clientUrlOfPeer);
    if (later.length === 0) throw error;
    return leaveThrough(workplace, leaving, peerUrl, later);
  }
}

async function leaveThrough(
  workplace: Workplace,
  { certificatesDir, timeoutMs }: Leaving,
  peerUrl: string,
  moreEndpoints: string[],
): Promise<Departure> {
  const { endpoints, tls } = await stackedEtcd(workplace.host.files, certificatesDir);
  const etcd = await reachEtcd(workplace, { endpoints: [...endpoints, ...moreEndpoints], tls });
  const members = await etcd.members({ stale: true }).catch(rethrowExplained);
  // After a change of address, a member announces its new client URL and keeps its old peer URL.
  const announced = members.find(({ clientUrls }) => clientUrlOfPeer(peerUrl).some((url) => clientUrls.includes(url)));
  const own = memberAt(members, peerUrl) ?? announced;
  if (!own) return 'not-a-member';
  if (votersOf(members).every((member) => member === own)) return 'last-member';
  await removeMember(workplace, etcd, own, Math.min(timeoutMs, PATIENCE_MS));
  return 'left';
}
