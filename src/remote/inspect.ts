// `cluster status`, `doctor` and `kubeconfig`. They take no lock, and go on past a host that cannot be reached.
import { readyCondition } from '../diagnosis/cluster/nodes.ts';
import { noHolder, twoHolders } from '../diagnosis/doctor/virtual-address.ts';
import { refused } from '../model/failure.ts';
import { errorFinding, isError, type Finding } from '../model/finding.ts';
import { attemptRead } from '../model/read.ts';
import { command } from '../model/remedy.ts';
import { chooseControlPlane, checkKubectl, readCluster, type Cluster } from './cluster.ts';
import type { ClusterContext } from './context.ts';
import { merged, onHost, stopAt, tryEach } from './findings.ts';
import { checkEntries, checkNames, checkOneCluster, checkUnlisted, nodeOf } from './guards.ts';
import { Kubectl } from './kubectl.ts';
import { programFailed, type RemoteHost } from './remote-host.ts';
import { reachHosts, readStatuses } from './survey.ts';

/** Also the fields of `cluster status --json`. */
export interface HostStatus {
  name: string;
  ssh: string;
  role: string;
  state: 'healthy' | 'unhealthy' | 'busy' | 'unfinished' | 'not-joined' | 'unreachable';
  /** As `kubectl get nodes` shows it. */
  node?: string;
  kubeletVersion?: string;
  controlPlaneVersion?: string;
  initSystem?: string;
  holdsVirtualAddress: boolean;
}

function stateOf({ status }: RemoteHost): HostStatus['state'] {
  if (!status) return 'unreachable';
  if (status.runningPid) return 'busy';
  if (status.state === 'clean') return 'not-joined';
  if (['unfinished', 'resetting'].includes(status.state) || status.unfinishedChange) return 'unfinished';
  return status.healthy ? 'healthy' : 'unhealthy';
}

function statusOf(host: RemoteHost, cluster: Cluster | undefined): HostStatus {
  const { entry, status } = host;
  const node = cluster && nodeOf(cluster, host);
  const readiness = readyCondition(node).status === 'True' ? 'Ready' : 'NotReady';
  return {
    name: node?.metadata?.name ?? host.name,
    ssh: entry.ssh,
    role: entry.role,
    state: stateOf(host),
    node: node && `${readiness}${node.spec?.unschedulable ? ',SchedulingDisabled' : ''}`,
    kubeletVersion: node?.status?.nodeInfo?.kubeletVersion,
    controlPlaneVersion: status?.kubernetesVersion,
    initSystem: status?.initSystem,
    holdsVirtualAddress: status?.virtualAddress?.isHeld === true,
  };
}

function checkHolders({ hosts }: ClusterContext): Finding[] {
  const address = hosts.find(({ status }) => status?.virtualAddress)?.status?.virtualAddress?.address;
  if (!address) return [];
  const holders = hosts.filter(({ status }) => status?.virtualAddress?.isHeld || status?.addresses.includes(address));
  return holders.length > 1
    ? [
        twoHolders(
          address,
          holders.map(({ name }) => name),
        ),
      ]
    : [];
}

/** A holder that the file omits, or that cannot be reached, still lets kubectl through. */
function checkUnheld({ hosts }: ClusterContext): Finding[] {
  const known = hosts.flatMap(({ status }) => status?.virtualAddress ?? []);
  return known[0] && !known.some(({ isHeld }) => isHeld) ? [noHolder(known[0].address)] : [];
}

/** The findings are those that no single host can make. */
async function survey(context: ClusterContext): Promise<{ cluster?: Cluster; findings: Finding[] }> {
  const { hosts } = context;
  const findings = [...(await reachHosts(context)), ...(await readStatuses(context))];
  const controlPlane = chooseControlPlane(hosts);
  const read = await attemptRead(async () => controlPlane && readCluster(context, controlPlane));
  const cluster = read.value;
  const notJoined = errorFinding('not-a-node', 'The host has not joined the cluster.', {
    remedies: [command('Run here:', 'nodeboot', 'cluster', 'apply', '--config', 'FILE')],
  });
  findings.push(
    ...hosts.flatMap((host) => (stateOf(host) === 'not-joined' ? onHost(host.name, notJoined) : [])),
    ...checkNames(hosts),
    ...checkOneCluster(hosts),
    ...checkEntries(hosts, cluster),
    ...checkHolders(context),
    ...(read.status === 'unreadable' ? [...checkUnheld(context), ...read.failure.findings] : []),
    ...(cluster ? checkUnlisted(hosts, cluster) : []),
  );
  return { cluster, findings };
}

export async function clusterStatus(context: ClusterContext): Promise<HostStatus[]> {
  const { cluster, findings } = await survey(context);
  const ofHosts = context.hosts.flatMap(({ status }) => status?.findings.filter(isError) ?? []);
  merged([...findings, ...ofHosts]).forEach(context.report);
  return context.hosts.map((host) => statusOf(host, cluster));
}

export interface HostExamination {
  name: string;
  status: 'ok' | 'warning' | 'error';
  /** The ids of its findings. */
  note?: string;
}

export async function clusterDoctor(context: ClusterContext): Promise<HostExamination[]> {
  const { findings } = await survey(context);
  const isSeen = new Set(findings.map(({ id }) => id).filter((id) => id.startsWith('virtual-address')));
  const examine = async (host: RemoteHost): Promise<void> => {
    const result = await host.ask(['doctor', ...host.initSystemFlag]);
    findings.push(...result.findings.filter(({ id }) => !isSeen.has(id)));
  };
  context.progress('examining the hosts');
  const nodes = context.hosts.filter(({ status }) => status && status.state !== 'clean');
  const all = merged([...(await tryEach(nodes, examine)), ...findings]);
  all.forEach(context.report);
  return context.hosts.map(({ name }) => {
    const own = all.filter(({ hosts, severity }) => hosts?.includes(name) && severity !== 'info');
    if (own.length === 0) return { name, status: 'ok' };
    return {
      name,
      status: own.some(isError) ? 'error' : 'warning',
      note: [...new Set(own.map(({ id }) => id))].join(', '),
    };
  });
}

export async function clusterKubeconfig(all: ClusterContext): Promise<string> {
  const context = { ...all, hosts: all.hosts.filter((host) => host.isControlPlane) };
  const problems = [...(await reachHosts(context)), ...(await readStatuses(context))];
  stopAt(checkOneCluster(context.hosts));
  const host = chooseControlPlane(context.hosts);
  if (!host) {
    stopAt(problems);
    throw refused('not-a-node', "None of the file's control planes has been set up.");
  }
  stopAt(checkKubectl(host));
  const result = await new Kubectl(context, host).run(['config', 'view', '--raw', '--flatten']);
  if (result.status !== 0) throw programFailed('kubectl config view', { ...result, stdout: '' });
  // A login script may print lines of its own.
  return result.stdout.slice(result.stdout.search(/^apiVersion:/m));
}
