import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import { hostResolvConf, RESOLV_CONF, resolvConfFault } from '../../host/resolv-conf.ts';
import { familyOf } from '../../model/addresses.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { ClusterCheckContext, CheckContext } from './context.ts';
import { kubeletSetting } from './kubelet-settings.ts';

/** A DNS server that takes longer leaves the answer unknown. */
const LOOKUP_TIMEOUT_MS = 150;

export async function addressesInHostsFile({ files }: Host, name: string): Promise<string[]> {
  const lines = (await files.read('/etc/hosts'))?.toLowerCase().replace(/#.*/g, '').split('\n') ?? [];
  return lines.flatMap((line) => {
    const [address = '', ...names] = line.trim().split(/\s+/);
    return names.includes(name) && familyOf(address) ? address : [];
  });
}

export async function checkHostname({ host, node }: CheckContext): Promise<Finding[]> {
  if ((await addressesInHostsFile(host, node.name)).length > 0) return [];
  const answer = await host.network.lookup(node.name, LOOKUP_TIMEOUT_MS).catch(caught(ConnectionError));
  if (!(answer instanceof ConnectionError) || answer.code !== 'ENOTFOUND') return [];
  const remedies = [advice(`Add ${node.name} to /etc/hosts or to DNS.`)];
  return [warningFinding('hostname-unresolved', `The node's name, ${node.name}, does not resolve.`, { remedies })];
}

export async function checkMachineId({ host }: CheckContext): Promise<Finding[]> {
  const ids = await Promise.all(['/etc/machine-id', '/var/lib/dbus/machine-id'].map((path) => host.files.read(path)));
  if (ids.some((id) => id?.trim())) return [];
  const cause = 'This host has no /etc/machine-id, so its Node will have no machine ID.';
  const remedies = [advice('Write 32 random hexadecimal digits to /etc/machine-id.')];
  return [warningFinding('machine-id-missing', cause, { remedies })];
}

/** The file whose servers pods inherit. */
export async function podResolvConf(context: ClusterCheckContext): Promise<{ path: string; chosenIn?: string }> {
  const { value, chosenIn } = await kubeletSetting(context, 'resolvConf', 'resolv-conf');
  // A node that is already set up has chosen, even if it chose the kubelet's default.
  const setting = { value: value ?? (context.finished ? RESOLV_CONF : undefined), isChosen: !!chosenIn };
  const path =
    (await hostResolvConf(context.host.files, { ...setting, detected: context.cluster.detected?.resolvConf })) ??
    RESOLV_CONF;
  return { path, chosenIn: path === value ? chosenIn : undefined };
}

export async function checkResolvConf(context: ClusterCheckContext): Promise<Finding[]> {
  const { path, chosenIn } = await podResolvConf(context);
  if (path === '') return [];
  const text = await context.host.files.read(path);
  if (text === undefined) {
    const cause = `${path} does not exist, and the kubelet reads it to start any pod.`;
    const remedies = [advice(chosenIn ? `Create it, or correct resolvConf (${chosenIn}).` : 'Create it.')];
    return [errorFinding('resolv-conf-missing', cause, { remedies })];
  }
  const fault = resolvConfFault(text);
  if (!fault || context.cluster.cluster.dns.disabled) return [];
  // In a running cluster, the Corefile may name servers of its own.
  const finding = context.command === 'init' && !context.finished ? errorFinding : warningFinding;
  const other = `in another file, and set the kubelet's resolvConf to it${chosenIn ? ` (${chosenIn})` : ''}`;
  if (fault === 'empty') {
    const remedies = [advice(`Add a nameserver line to it, or list a DNS server ${other}.`)];
    return [finding('resolv-conf-empty', `${path} names no DNS server, so CoreDNS will exit.`, { remedies })];
  }
  const cause = `${path} names a loopback DNS server. In a pod that is the pod itself, so CoreDNS will detect a loop and exit.`;
  return [
    finding('resolv-conf-loop', cause, {
      evidence: [{ source: path, lines: text.split('\n').filter((line) => resolvConfFault(line) === 'loop') }],
      remedies: [advice(`List the upstream DNS servers ${other}.`)],
    }),
  ];
}
