// What the hosts and the cluster must agree on with the file, before anything is changed.
import type { Node } from 'kubernetes-types/core/v1';
import { hostOfDestination } from '../config/checks/hosts.ts';
import { canonicalAddress, familyOf } from '../model/addresses.ts';
import { errorFinding, warningFinding, type Finding } from '../model/finding.ts';
import { listNames } from '../model/names.ts';
import { advice, command, type Remedy } from '../model/remedy.ts';
import { memberAt, type Cluster, type Member } from './cluster.ts';
import { onHost } from './findings.ts';
import type { RemoteHost } from './remote-host.ts';
import { sameBy } from './survey.ts';

export function namesOf(hosts: RemoteHost[]): string {
  return listNames(hosts.map(({ name }) => name));
}

export function removeCommand(text: string, name: string): Remedy {
  return command(text, 'nodeboot', 'cluster', 'remove', name, '--config', 'FILE');
}

export function addressesOf(node: Node | undefined): string[] {
  const addresses = node?.status?.addresses ?? [];
  return addresses.flatMap(({ address }) => (familyOf(address) ? canonicalAddress(address) : []));
}

/** A host that cannot be reached is known only by what the file says. */
export function nodeOf({ nodes }: Pick<Cluster, 'nodes'>, host: RemoteHost): Node | undefined {
  if (nodes.has(host.name) || host.status || host.entry.name) return nodes.get(host.name);
  const known = [host.entry.address, hostOfDestination(host.entry.ssh)];
  return [...nodes.values()].find((node) => addressesOf(node).some((address) => known.includes(address)));
}

export function checkNames(hosts: RemoteHost[]): Finding[] {
  return sameBy(hosts, ({ name, facts }) => facts && name).map((group) => {
    const cause = `${listNames(group.map(({ entry }) => entry.ssh))} would all be the Node ${group[0]?.name}.`;
    return errorFinding('host-duplicate', cause, { remedies: [advice('Give each a name of its own in the file.')] });
  });
}

export function checkOneCluster(hosts: RemoteHost[]): Finding[] {
  const clusters: { hashes: string[]; members: RemoteHost[] }[] = [];
  for (const host of hosts) {
    const hashes = host.status?.caCertHashes ?? [];
    // While a CA is being replaced, nodes trust two.
    const same = clusters.find((cluster) => cluster.hashes.some((hash) => hashes.includes(hash)));
    if (same) same.members.push(host);
    else if (hashes.length > 0) clusters.push({ hashes, members: [host] });
  }
  if (clusters.length < 2) return [];
  const lines = clusters.map(({ hashes, members }) => `${hashes[0]}: ${namesOf(members)}`);
  return [
    errorFinding('hosts-of-two-clusters', `The hosts belong to ${clusters.length} different clusters.`, {
      evidence: [{ source: 'their CAs', lines }],
      remedies: [
        advice('Correct the file. To take a host out of its cluster, and delete its data, run `nodeboot reset` on it.'),
      ],
    }),
  ];
}

function differenceOf(host: RemoteHost, cluster: Cluster | undefined): string | undefined {
  const { entry, status } = host;
  if (!status || host.isBlank) return undefined;
  if (status.role && status.role !== entry.role) return `It is a ${status.role} node, but the file says ${entry.role}.`;
  if (entry.name && status.nodeName && status.nodeName !== entry.name)
    return `${entry.ssh} is the Node ${status.nodeName}, but the file says ${entry.name}.`;
  if (!host.isNode || !cluster) return undefined;
  const node = cluster.nodes.get(host.name);
  if (!node) return 'It has the files of a node, but the cluster has no such Node.';
  const addresses = addressesOf(node);
  const isMoved = entry.address && addresses.length > 0 && !addresses.includes(canonicalAddress(entry.address));
  return isMoved
    ? `Its Node has the address ${addresses.join(' and ')}, but the file says ${entry.address}.`
    : undefined;
}

/** What `apply` can neither change nor finish. */
export function checkEntries(hosts: RemoteHost[], cluster: Cluster | undefined): Finding[] {
  return hosts.flatMap((host) => {
    const { state, unfinishedChange, findings = [] } = host.status ?? {};
    if (
      state === 'resetting' ||
      ['certs renew', 'secrets rotate-key', 'restore'].includes(unfinishedChange?.command ?? '')
    )
      return findings.filter(({ id }) => id.endsWith('-unfinished'));
    const cause = differenceOf(host, cluster);
    const remedies = [removeCommand('Correct the file. Or, to join the host anew, first run here:', host.entry.ssh)];
    return cause ? onHost(host.name, errorFinding('host-differs', cause, { remedies })) : [];
  });
}

/** Without a control plane that is set up, `apply` would create a second cluster beside theirs. */
export function checkNoNodesYet(hosts: RemoteHost[]): Finding[] {
  const nodes = hosts.filter(
    ({ status }) => status?.state !== 'clean' && !(status?.state === 'unfinished' && status.command === 'init'),
  );
  if (nodes.length === 0) return [];
  const cause = `${namesOf(nodes)} joined a cluster, but none of the file's control planes is a node of it.`;
  const remedies = [
    advice('List a control plane of that cluster, or restore one from a backup.'),
    command('Or, to start over, deleting all data:', 'nodeboot', 'cluster', 'reset', '--config', 'FILE'),
  ];
  return [errorFinding('hosts-of-two-clusters', cause, { remedies })];
}

export function checkBlankHosts(hosts: RemoteHost[], members: Member[]): Finding[] {
  return hosts.flatMap((host) => {
    const member = host.isBlank && memberAt(members, host.name, host.status?.addresses ?? []);
    if (!member) return [];
    const name = member.name || host.name;
    const cause = `This host is blank, but has the name or address of the etcd member ${name} (${member.peerUrls.join()}).`;
    const remedies = [removeCommand('If that node is gone for good, first run here:', name)];
    return onHost(host.name, errorFinding('host-replaced', cause, { remedies }));
  });
}

export function unlistedNodes(hosts: RemoteHost[], cluster: Cluster): string[] {
  const listed = new Set(hosts.map((host) => nodeOf(cluster, host)?.metadata?.name));
  return [...cluster.nodes.keys()].filter((name) => !listed.has(name));
}

export function checkUnlisted(hosts: RemoteHost[], cluster: Cluster): Finding[] {
  const names = unlistedNodes(hosts, cluster);
  if (names.length === 0) return [];
  const cause = `The cluster has nodes that the file does not list, and that are left as they are: ${listNames(names)}.`;
  return [
    warningFinding('node-not-listed', cause, {
      remedies: [removeCommand('Add them to the file. Or, to remove one:', names[0] ?? '')],
    }),
  ];
}
