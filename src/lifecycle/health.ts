import { askProbe, readManifest } from '../diagnosis/components/manifest.ts';
import { surveyFromThisNode } from '../etcd/access.ts';
import { isHealthy } from '../etcd/health.ts';
import { readLocalMember } from '../etcd/local.ts';
import { labelOf, memberAt, quorumOf, votersOf } from '../etcd/member.ts';
import type { Pending, Workplace } from '../host/wait.ts';
import { KubeClient } from '../kube/client.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { refused } from '../model/failure.ts';
import type { StaticPodName } from '../model/paths.ts';
import { advice, command } from '../model/remedy.ts';
import { localAccess } from '../node/admin-api.ts';
import type { NodeWork } from '../node/context.ts';
import { ifAnswered } from '../node/current-settings.ts';
import * as readiness from '../node/readiness.ts';

/** One look at whether a component does its job, which is more than its liveness probe asks. */
export async function isWorking(work: NodeWork<ControlPlaneSettings>, name: StaticPodName): Promise<true | Pending> {
  const { host, settings } = work;
  if (name === 'etcd') {
    const url = (await readManifest(host, name))?.probeUrl;
    return url === undefined || (await askProbe(host, url)).ok || {};
  }
  const api = new KubeClient(work, await localAccess(work, settings), { direct: true });
  if (name === 'kube-apiserver') return readiness.apiServerIsReady(api);
  return name === 'kube-scheduler' ? readiness.schedulerIsAtWork(host, api) : readiness.controllersAreAtWork(host, api);
}

/** One or two members cannot restart without a pause. With another member down, a restart is more than that. */
export async function guardEtcdRestart(workplace: Workplace): Promise<void> {
  const local = await readLocalMember(workplace.host.files);
  const voters = votersOf((await ifAnswered(() => surveyFromThisNode(workplace)))?.members ?? []);
  const own = local && memberAt(voters, local.peerUrl);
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
