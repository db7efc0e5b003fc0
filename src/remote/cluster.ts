// What the cluster itself says: its Nodes, its stored configuration and its etcd members.
import type { ConfigMap, Node } from 'kubernetes-types/core/v1';
import type { Contents } from '../config/schema/kinds.ts';
import { takeLease, type HeldLease } from '../kube/lease.ts';
import { NODES, systemRef } from '../kube/resources.ts';
import { splitHostPort } from '../model/addresses.ts';
import { Failure, refused } from '../model/failure.ts';
import { errorFinding, isError, type Finding } from '../model/finding.ts';
import { isObject } from '../model/json.ts';
import { advice } from '../model/remedy.ts';
import { tryFromYaml } from '../model/yaml.ts';
import type { ClusterContext } from './context.ts';
import { onHost, stopAt } from './findings.ts';
import { Kubectl } from './kubectl.ts';
import type { RemoteHost } from './remote-host.ts';

export interface Cluster {
  kubectl: Kubectl;
  nodes: Map<string, Node>;
  stored: Contents['ClusterConfiguration'];
}

export interface Member {
  name: string;
  id: string;
  state: string;
  peerUrls: string[];
}

const STORED_IN = {
  ClusterConfiguration: ['kubeadm-config', 'ClusterConfiguration'],
  KubeletConfiguration: ['kubelet-config', 'kubelet'],
  KubeProxyConfiguration: ['kube-proxy', 'config.conf'],
  NodebootConfiguration: ['nodeboot-config', 'NodebootConfiguration'],
} as const;
const FIRST_CALL_RETRY_MS = 5000;

export async function readStored<K extends keyof typeof STORED_IN>(
  kubectl: Kubectl,
  kind: K,
): Promise<Contents[K] | undefined> {
  const [name, key] = STORED_IN[kind];
  const document = tryFromYaml((await kubectl.get<ConfigMap>(systemRef('ConfigMap', name)))?.data?.[key]);
  if (!isObject(document)) return undefined;
  const { apiVersion: _version, kind: _kind, ...contents } = document;
  return contents as Contents[K];
}

/** The control plane to run administrators' commands on. Undefined if no host is one yet. */
export function chooseControlPlane(hosts: RemoteHost[]): RemoteHost | undefined {
  const candidates = hosts.filter((host) => host.isNode && host.status?.role === 'control-plane');
  return candidates.find(({ status }) => status?.healthy) ?? candidates[0];
}

export function checkKubectl({ name, facts }: RemoteHost): Finding[] {
  const cause = "kubectl is not on root's PATH, and `nodeboot cluster` runs it on control planes.";
  const remedies = [advice('Install kubectl there.')];
  return facts?.kubectl ? [] : [onHost(name, errorFinding('program-missing', cause, { remedies }))];
}

export async function readCluster(context: ClusterContext, host: RemoteHost): Promise<Cluster> {
  stopAt(checkKubectl(host));
  const first = new Kubectl(context, host, FIRST_CALL_RETRY_MS);
  const [nodes, stored] = await Promise.all([first.list<Node>(NODES), readStored(first, 'ClusterConfiguration')]).catch(
    (error: unknown) => {
      if (!(error instanceof Failure)) throw error;
      throw new Failure('refused', [...(host.status?.findings.filter(isError) ?? []), ...error.findings]);
    },
  );
  if (!stored) throw refused('cluster-config-missing', 'The cluster has no ConfigMap kube-system/kubeadm-config.');
  return {
    kubectl: new Kubectl(context, host),
    nodes: new Map(nodes.map((node) => [node.metadata?.name ?? '', node])),
    stored,
  };
}

/** None for an external etcd, whose members are no nodes. */
export async function readMembers({ kubectl, stored }: Cluster): Promise<Member[]> {
  if (stored.etcd?.external) return [];
  const { members, findings } = await kubectl.host.ask<{ members: Member[] }>(['etcd', 'members']);
  if (!members) throw new Failure('refused', findings.filter(isError));
  return members;
}

/** By its name, or else by its address. */
export function memberAt(members: Member[], name: string, addresses: string[]): Member | undefined {
  const isAt = (url: string): boolean => addresses.includes(splitHostPort(new URL(url).host).host);
  return members.find((member) => member.name === name) ?? members.find(({ peerUrls }) => peerUrls.some(isAt));
}

/** Keeps the commands on every control plane waiting, except those that this run starts. */
export async function holdLease(context: ClusterContext, { kubectl }: Cluster, command: string): Promise<HeldLease> {
  const quiet = { ...context, waiting() {} };
  const api = new Kubectl(quiet, kubectl.host, FIRST_CALL_RETRY_MS);
  const lease = await takeLease(quiet, api, { holder: context.holder, command, patienceMs: 0 });
  context.cleanUps.push(lease.release);
  return lease;
}
