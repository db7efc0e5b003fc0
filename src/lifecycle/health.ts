import { askProbe, readPodManifest } from '../diagnosis/components/manifest.ts';
import { etcdOfThisNode, nodeEtcdClient, reachEtcd } from '../etcd/access.ts';
import { LIST_MEMBERS, rethrowExplained } from '../etcd/errors.ts';
import { isHealthy, memberHealth, type MemberHealth } from '../etcd/health.ts';
import { readLocalMember, storedPeerUrls, type LocalMember } from '../etcd/local.ts';
import { labelOf, memberAt, quorumOf, votersOf } from '../etcd/member.ts';
import type { Context } from '../host/context.ts';
import type { Pending } from '../host/wait.ts';
import { refused } from '../model/failure.ts';
import type { StaticPodName } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { advice, command } from '../model/remedy.ts';
import type { ControlPlaneContext } from '../node/context.ts';
import * as readiness from '../node/readiness.ts';
import { RETRY_MS } from '../state/current-settings.ts';

/** Checks once whether a component is functional, which is stricter than its liveness probe. */
export async function isWorking(context: ControlPlaneContext, name: StaticPodName): Promise<true | Pending> {
  const { host } = context;
  if (name === 'etcd') {
    const url = (await readPodManifest(host, name))?.probeUrl;
    if (url !== undefined) return (await askProbe(host, url)).ok || {};
    const etcd = await nodeEtcdClient(host);
    const own = etcd.at(...etcd.endpoints.slice(0, 1));
    return (await attemptRead(() => own.health().catch(rethrowExplained))).status !== 'unreadable' || {};
  }
  const api = await context.api({ as: 'admin' });
  if (name === 'kube-apiserver') return readiness.apiServerIsReady(api);
  return name === 'kube-scheduler'
    ? readiness.schedulerIsReady(host, api)
    : readiness.controllerManagerIsReady(host, api);
}

/** Restarting a member that is down or has no quorum cannot reduce the number of healthy members. */
async function isLocalEtcdDown({ host }: Context): Promise<boolean> {
  const url = (await readPodManifest(host, 'etcd'))?.probeUrl;
  return url !== undefined && !(await askProbe(host, url)).ok && !(await askProbe(host, url)).ok;
}

async function readVoters(context: Context, local: LocalMember): Promise<MemberHealth[]> {
  const { files } = context.host;
  const members = await attemptRead(async () => {
    const etcd = await reachEtcd(context, await etcdOfThisNode(files), { timeoutMs: RETRY_MS });
    return memberHealth(etcd).catch(rethrowExplained);
  });
  if (members.status !== 'unreadable') return votersOf(members.value ?? []);
  if ((await isLocalEtcdDown(context)) || (await storedPeerUrls(files, local.dataDir)).length === 1) return [];
  const cause = "Cannot list the etcd members, so restarting this node's etcd might lose quorum.";
  throw refused('etcd-quorum-guard', `${cause} ${members.failure.message}`, { remedies: [LIST_MEMBERS] });
}

/** A cluster of one or two members always pauses for a restart. This refuses only when another member is also down. */
export async function guardEtcdRestart(context: Context): Promise<void> {
  const local = await readLocalMember(context.host.files);
  if (!local) return;
  const voters = await readVoters(context, local);
  const own = memberAt(voters, local.peerUrl);
  const down = voters.filter((member) => !isHealthy(member));
  if (!own || down.includes(own) || down.length === 0) return;
  if (voters.length - down.length - 1 >= quorumOf(voters.length)) return;
  const names = down.map(labelOf);
  const cause = `Restarting this node's etcd would lose quorum while ${names.join(', ')} is down.`;
  throw refused('etcd-quorum-guard', cause, {
    remedies: [
      advice('Repair that member first.'),
      command('Or, if it is permanently lost, remove it:', 'nodeboot', 'etcd', 'remove', names[0] ?? ''),
    ],
  });
}
