// Decides how one node leaves the cluster. It changes nothing.
import type { Node } from 'kubernetes-types/core/v1';
import { hostOfDestination } from '../config/checks/hosts.ts';
import { readyCondition } from '../diagnosis/cluster/nodes.ts';
import { pollAtMost } from '../host/wait.ts';
import { nodeRef } from '../kube/resources.ts';
import { familyOf, splitHostPort } from '../model/addresses.ts';
import { Failure, invalid, refused } from '../model/failure.ts';
import { errorFinding, type Finding } from '../model/finding.ts';
import { listNames } from '../model/names.ts';
import { advice, command } from '../model/remedy.ts';
import { chooseControlPlane, memberAt, readCluster, readMembers, type Cluster, type Member } from './cluster.ts';
import type { ClusterContext } from './context.ts';
import { checkDrain } from './drain.ts';
import { stopAt, tryEach } from './findings.ts';
import { addressesOf, checkOneCluster, nodeOf, unlistedNodes } from './guards.ts';
import type { RemoteHost } from './remote-host.ts';
import { resetHost, type ResetOptions } from './reset.ts';
import { lockControlPlanes, reachHosts, readStatuses } from './survey.ts';

/** A Node stays Ready for 50 s after its kubelet has stopped. */
const NOTICE_MS = 70_000;

export interface Removal {
  name: string;
  cluster: Cluster;
  node?: Node;
  member?: Member;
  /** Absent if there is nothing to reset: the host is blank, lost or not in the file. */
  host?: RemoteHost;
  isListed: boolean;
  drains: boolean;
}

function isCalled(word: string, { name, entry }: RemoteHost): boolean {
  return [name, entry.ssh, hostOfDestination(entry.ssh), entry.address].includes(word);
}

/** `why` says what keeps this machine from the host, if the file lists it. */
function stillRunning(what: string, why: Finding[]): Failure {
  const cause = `${what} is running, on a host that nodeboot cannot reset: it is ${why.length > 0 ? 'unreachable' : 'not in the file'}.`;
  const remedies = [advice('List the host in the file and make it reachable, or switch it off.')];
  return new Failure('refused', [...why, errorFinding('host-still-running', cause, { remedies })]);
}

/** Only the cluster can tell a host that is dead from one that this machine cannot reach. */
async function requireStopped(
  context: ClusterContext,
  { kubectl }: Cluster,
  name: string,
  why: Finding[],
): Promise<void> {
  const leaseRef = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace: 'kube-node-lease', name };
  const heartbeat = async (): Promise<unknown> =>
    (await kubectl.get<{ spec?: { renewTime?: string } }>(leaseRef))?.spec?.renewTime;
  const first = await heartbeat();
  await pollAtMost(context, {
    what: `the cluster to notice that ${name} is gone`,
    timeoutMs: NOTICE_MS,
    intervalMs: 2000,
    async until() {
      if (readyCondition(await kubectl.get<Node>(nodeRef(name))).status === 'Unknown') return true;
      if ((await heartbeat()) === first) return false;
      throw stillRunning(`The kubelet of ${name}`, why);
    },
  });
}

/** A cluster's endpoint is often the address of its first control plane. */
async function requireOtherEndpoint(
  { hosts }: ClusterContext,
  { kubectl, stored }: Cluster,
  { name, addresses, host }: Pick<Removal, 'name' | 'host'> & { addresses: string[] },
): Promise<void> {
  const unsafe = (cause: string, fix: string): Failure => refused('change-unsafe', cause, { remedies: [advice(fix)] });
  if (host?.status?.virtualAddress && !hosts.some((other) => other !== host && other.status?.virtualAddress))
    throw unsafe(`No control plane but ${name} can hold the virtual address.`, 'Run `nodeboot cluster apply` first.');
  const { host: endpoint } = splitHostPort(stored.controlPlaneEndpoint ?? '');
  if (!endpoint) return;
  const lookUp = (): Promise<string> => kubectl.host.must(`Looking up ${endpoint}`, ['getent', 'ahosts', endpoint]);
  const found = (familyOf(endpoint) ? endpoint : await lookUp()).split(/\s+/).filter(familyOf);
  if (!found.every((address) => addresses.includes(address))) return;
  throw unsafe(
    `All nodes reach the API at ${endpoint}, which is ${name} itself.`,
    'First give the cluster a virtual address, or point that name at another control plane.',
  );
}

/** What the cluster has of a host of the file, or of a name or address that the file lacks. */
async function identify(
  { hosts }: ClusterContext,
  cluster: Cluster,
  word: string,
  called: RemoteHost | undefined,
): Promise<Pick<Removal, 'name' | 'node' | 'member'> & { listed?: RemoteHost; addresses: string[] }> {
  const listed = called ?? hosts.find((host) => nodeOf(cluster, host)?.metadata?.name === word);
  const named = listed ? nodeOf(cluster, listed) : cluster.nodes.get(word);
  const ofHost = listed?.status?.addresses ?? [listed ? hostOfDestination(listed.entry.ssh) : word];
  const addresses = [...addressesOf(named), ...ofHost];
  const name = named?.metadata?.name ?? listed?.name ?? word;
  const member = memberAt(await readMembers(cluster), name, addresses);
  // A host that is a node says its own name. For any other, the member's is that of the Node.
  const node = named ?? (listed?.isNode ? undefined : cluster.nodes.get(member?.name ?? ''));
  const candidates = listed ? unlistedNodes(hosts, cluster) : [...cluster.nodes.keys()];
  if (!node && !member && !listed?.status && candidates.length > 0) {
    const cause = listed
      ? `${word} cannot be reached, and no Node has its name or address.`
      : `There is no node ${word}.`;
    throw invalid('usage', `${cause} Give the name of its Node: ${listNames(candidates)}.`);
  }
  return { listed, node, member, name: node?.metadata?.name ?? name, addresses };
}

function checkRemoval(context: ClusterContext, { name, host, member, drains, cluster }: Removal): Promise<Finding[]> {
  return tryEach([{ name }], async () => {
    if (host) await resetHost(context, host, { dryRun: true });
    else if (member) await cluster.kubectl.host.nodeboot(['etcd', 'remove', member.id, '--dry-run']);
    if (drains) await checkDrain(context, cluster.kubectl, name);
  });
}

/** `word` is a Node's name, or a host's destination or address in the file. Other hosts may be unreachable. */
export async function prepareRemoval(
  context: ClusterContext,
  word: string,
  { dryRun }: ResetOptions,
): Promise<Removal> {
  const { hosts } = context;
  const unreachable = await reachHosts(context);
  if (!dryRun) await lockControlPlanes(context, 'cluster remove');
  const problems = [...unreachable, ...(await readStatuses(context, { whenIdle: true }))];
  stopAt([...checkOneCluster(hosts), ...problems.filter(({ id }) => id === 'already-running')]);

  const [called, ...more] = hosts.filter((host) => isCalled(word, host));
  if (more.length > 0)
    throw invalid('host-duplicate', `Several hosts of the file are called ${word}. Give the ssh destination.`);
  const controlPlane = chooseControlPlane(hosts.filter((host) => host !== called));
  if (!controlPlane) {
    stopAt(problems);
    throw refused('change-unsafe', `The file lists no working control plane that would be left without ${word}.`, {
      remedies: [command('To destroy the cluster:', 'nodeboot', 'cluster', 'reset', '--config', 'FILE')],
    });
  }
  const cluster = await readCluster(context, controlPlane);
  const { listed, node, member, name, addresses } = await identify(context, cluster, word, called);
  const host = listed?.status && listed.status.state !== 'clean' ? listed : undefined;
  const why = problems.filter((finding) => listed && finding.hosts?.includes(listed.name));
  if (node ?? member) await requireOtherEndpoint(context, cluster, { name, addresses, host });
  if (!host && member?.state === 'healthy') throw stillRunning(`The etcd member ${member.name}`, why);
  if (!host && node) await requireStopped(context, cluster, name, why);
  const drains = host !== undefined && readyCondition(node).status === 'True';
  const removal = { name, cluster, node, member, host, isListed: listed !== undefined, drains };
  stopAt(await checkRemoval(context, removal));
  return removal;
}

export function removalSteps({ drains, host, member, node }: Removal): string[] {
  return [
    ...(drains ? ['drain it'] : []),
    ...(member ? [`remove the etcd member ${member.name || member.id}`] : []),
    ...(host ? [`reset ${host.entry.ssh}, which deletes the node's data`] : []),
    ...(node ? ['delete its Node'] : []),
  ];
}
