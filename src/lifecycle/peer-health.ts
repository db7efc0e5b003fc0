// A restart that nobody watches must not take the last working control plane down.
import type { Pod } from 'kubernetes-types/core/v1';
import { readyCondition } from '../diagnosis/cluster/nodes.ts';
import { localMemberHealth } from '../etcd/access.ts';
import { isHealthy } from '../etcd/health.ts';
import { labelOf } from '../etcd/member.ts';
import type { Context } from '../host/context.ts';
import { ConnectionError } from '../host/network.ts';
import { pollAtMost } from '../host/wait.ts';
import { KubeClient } from '../kube/client.ts';
import { controlPlaneNodes, endpointOf } from '../kube/control-planes.ts';
import { SYSTEM_PODS } from '../kube/resources.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { caught, refused } from '../model/failure.ts';
import type { StaticPodName } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { advice } from '../model/remedy.ts';

/** The control plane whose turn came before may still be starting its controllers. */
const SETTLE_MS = 45_000;

/** A mirror pod stays Ready long after its host is lost, so an API server is asked. */
async function isReady(context: Context, { access }: KubeClient, pod: Pod): Promise<boolean> {
  const endpoint = endpointOf(pod);
  if (!endpoint) return pod.status?.conditions?.find(({ type }) => type === 'Ready')?.status === 'True';
  const server = new KubeClient(context, { ...access, server: `https://${endpoint}` }, { direct: true });
  const answer = await server.raw('/readyz', { timeoutMs: 3000 }).catch(caught(ConnectionError));
  return !(answer instanceof ConnectionError) && answer.status === 200;
}

async function findProblems(
  context: Context,
  api: KubeClient,
  { node, cluster }: ControlPlaneSettings,
  components: StaticPodName[],
): Promise<string[]> {
  const [nodes, pods, etcd] = await Promise.all([
    controlPlaneNodes(api),
    api.list<Pod>(SYSTEM_PODS, { labelSelector: 'tier=control-plane' }),
    cluster.etcd.local && localMemberHealth(context),
  ]);
  const problems: string[] = [];
  for (const member of etcd?.members.filter(({ name }) => name !== node.name) ?? [])
    if (!isHealthy(member) || member.learner) problems.push(`the etcd member ${labelOf(member)} is ${member.state}`);
  for (const other of nodes.filter(({ metadata }) => metadata?.name !== node.name)) {
    const name = other.metadata?.name;
    if (readyCondition(other).status === 'Unknown') problems.push(`the kubelet on ${name} does not report`);
    for (const component of components) {
      const pod = pods.find(
        ({ spec, metadata }) => spec?.nodeName === name && metadata?.labels?.['component'] === component,
      );
      // A cluster may run without a controller, but a control plane never without its API server.
      const works = pod ? await isReady(context, api, pod) : component !== 'kube-apiserver';
      if (!works) problems.push(`${component} on ${name} is not ready`);
    }
  }
  return problems;
}

/** Refuses unless the other control planes' etcd members, kubelets and `components` work, or do so shortly. */
export async function requireHealthyPeers(
  context: Context,
  api: KubeClient,
  settings: ControlPlaneSettings,
  components: StaticPodName[],
): Promise<void> {
  let problems: string[] = [];
  await pollAtMost(context, {
    what: 'the other control planes to be healthy',
    timeoutMs: SETTLE_MS,
    intervalMs: 1000,
    async until() {
      const read = await attemptRead(() => findProblems(context, api, settings, components));
      problems = read.status === 'unreadable' ? [read.failure.message.replace(/\.$/, '')] : (read.value ?? []);
      return problems.length === 0 || { progress: problems[0] };
    },
  });
  if (problems.length === 0) return;
  throw refused(
    'control-plane-unhealthy',
    `Nothing is restarted unless the other control planes are healthy: ${problems.join('; ')}.`,
    {
      remedies: [
        advice(
          'Run `nodeboot doctor` there. If it is lost for good, run `nodeboot etcd remove NAME --delete-node` here.',
        ),
      ],
    },
  );
}
