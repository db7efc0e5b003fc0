import { askProbe, readManifest } from '../diagnosis/components/manifest.ts';
import { etcdOfThisNode, reachEtcd } from '../etcd/access.ts';
import { EtcdClient } from '../etcd/client.ts';
import { isHealthy, survey, type MemberHealth } from '../etcd/health.ts';
import { readLocalMember, storedPeerUrls, type LocalMember } from '../etcd/local.ts';
import { labelOf, memberAt, quorumOf, votersOf } from '../etcd/member.ts';
import { LIST_MEMBERS, rethrowExplained } from '../etcd/obstacles.ts';
import type { Pending, Workplace } from '../host/wait.ts';
import { KubeClient } from '../kube/client.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { refused } from '../model/failure.ts';
import type { StaticPodName } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { advice, command } from '../model/remedy.ts';
import { localAccess } from '../node/admin-api.ts';
import type { NodeWork } from '../node/context.ts';
import { RETRY_MS } from '../node/current-settings.ts';
import * as readiness from '../node/readiness.ts';

/** One look at whether a component does its job, which is more than its liveness probe asks. */
export async function isWorking(work: NodeWork<ControlPlaneSettings>, name: StaticPodName): Promise<true | Pending> {
  const { host, settings } = work;
  if (name === 'etcd') {
    const url = (await readManifest(host, name))?.probeUrl;
    if (url !== undefined) return (await askProbe(host, url)).ok || {};
    const { tls, endpoints } = await etcdOfThisNode(host.files);
    const own = new EtcdClient(host, { tls, endpoints: endpoints.slice(0, 1) });
    return (await attemptRead(() => own.health().catch(rethrowExplained))).status !== 'unreadable' || {};
  }
  const api = new KubeClient(work, await localAccess(work, settings), { direct: true });
  if (name === 'kube-apiserver') return readiness.apiServerIsReady(api);
  return name === 'kube-scheduler' ? readiness.schedulerIsAtWork(host, api) : readiness.controllersAreAtWork(host, api);
}

/** Restarting a member that is down or has no quorum cannot cost a vote. */
async function isLocalEtcdDown({ host }: Workplace): Promise<boolean> {
  const url = (await readManifest(host, 'etcd'))?.probeUrl;
  return url !== undefined && !(await askProbe(host, url)).ok && !(await askProbe(host, url)).ok;
}

async function readVoters(workplace: Workplace, local: LocalMember): Promise<MemberHealth[]> {
  const { files } = workplace.host;
  const members = await attemptRead(async () => {
    const etcd = await reachEtcd(workplace, await etcdOfThisNode(files), { timeoutMs: RETRY_MS });
    return survey(etcd).catch(rethrowExplained);
  });
  if (members.status !== 'unreadable') return votersOf(members.value ?? []);
  if ((await isLocalEtcdDown(workplace)) || (await storedPeerUrls(files, local.dataDir)).length === 1) return [];
  const cause = "etcd's members cannot be listed, so restarting this one might cost the quorum.";
  throw refused('etcd-quorum-guard', `${cause} ${members.failure.message}`, { remedies: [LIST_MEMBERS] });
}

/** One or two members cannot restart without a pause. With another member down, a restart is more than that. */
export async function guardEtcdRestart(workplace: Workplace): Promise<void> {
  const local = await readLocalMember(workplace.host.files);
  if (!local) return;
  const voters = await readVoters(workplace, local);
  const own = memberAt(voters, local.peerUrl);
  const down = voters.filter((member) => !isHealthy(member));
  if (!own || down.includes(own) || down.length === 0) return;
  if (voters.length - down.length - 1 >= quorumOf(voters.length)) return;
  const names = down.map(labelOf);
  throw refused(
    'etcd-quorum-guard',
    `Restarting this node's etcd would cost the quorum while ${names.join(', ')} is down.`,
    {
      remedies: [
        advice('Bring that member back first.'),
        command('Or, if it is gone for good:', 'nodeboot', 'etcd', 'remove', names[0] ?? ''),
      ],
    },
  );
}
