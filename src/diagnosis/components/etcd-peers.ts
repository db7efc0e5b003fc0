import { peerAddress } from '../../etcd/member.ts';
import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import { blockingRules } from '../../host/packet-filter.ts';
import { probeConnection } from '../../host/probe-connection.ts';
import { routeTowards } from '../../host/routes.ts';
import { podArguments, readManifest } from '../../kube/manifest.ts';
import { argumentValue } from '../../model/arguments.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { outwardAddresses } from '../checks/addresses.ts';
import { ESTABLISHED, tcpSockets } from '../checks/sockets.ts';

const TIMEOUT_MS = 1500;

/**
 * Members connect to each other in both directions. One that only connects out works until it needs a snapshot, or a
 * peer has the same fault. `peerUrls` are the other members', by default those that this one first started with.
 */
export async function explainNoPeers(host: Host, peerUrls?: string[]): Promise<Finding | undefined> {
  const flags = podArguments(await readManifest(host.files, 'etcd'));
  const own = argumentValue(flags, 'initial-advertise-peer-urls') ?? '';
  const urls =
    peerUrls ??
    (argumentValue(flags, 'initial-cluster') ?? '')
      .split(',')
      .filter((member) => !member.startsWith(`${argumentValue(flags, 'name')}=`))
      .map((member) => member.replace(/^[^=]*=/, ''));
  const others = urls.filter((url) => url !== own && URL.canParse(url));
  if (others.length === 0 || !URL.canParse(own) || !(await host.files.exists('/proc/net/tcp'))) return undefined;
  const errors = await Promise.all(
    others.map((url) => host.network.connect(peerAddress(url), TIMEOUT_MS).catch(caught(ConnectionError))),
  );
  const [error] = errors;
  if (error && !errors.includes(undefined))
    return { ...(await probeConnection(host, error, "etcd's peer port")), severity: 'error' };

  const { port } = peerAddress(
    argumentValue(flags, 'listen-peer-urls')
      ?.split(',')
      .find((url) => URL.canParse(url)) ?? own,
  );
  if ((await tcpSockets(host.files, ESTABLISHED)).some((socket) => socket.port === port)) return undefined;
  const rules = await blockingRules(host, { port, hook: 'input' });
  const evidence = [{ source: '/proc/net/tcp', lines: [`no connection to port ${port}`] }, ...rules];
  const elsewhere = rules.length === 0 && (await otherNetwork(host, own, others));
  if (elsewhere) return errorFinding('etcd-peer-blocked', elsewhere.cause, { evidence, remedies: elsewhere.remedies });
  const why =
    rules.length > 0
      ? "This host's firewall has a rule that matches"
      : 'A firewall drops them, or they have no route to that address';
  const cause = `This node's etcd reaches the other members, but none of them has connected to it at ${own}. ${why}.`;
  return errorFinding('etcd-peer-blocked', cause, {
    evidence,
    remedies: [advice(`Allow incoming TCP port ${port} from the other control planes.`)],
  });
}

/** The default advertise address is that of the default route, which under Vagrant leads to a NAT. */
async function otherNetwork(
  host: Host,
  own: string,
  [peer = '']: string[],
): Promise<Pick<Finding, 'cause' | 'remedies'> | undefined> {
  const advertised = host.network.addresses().find(({ address }) => address === peerAddress(own).host);
  const device = (await routeTowards(host, peerAddress(peer).host))?.interface;
  const better = outwardAddresses(host).find((one) => one.interface === device && one.family === advertised?.family);
  if (!advertised || !better || advertised.interface === device) return undefined;
  return {
    cause: `No etcd member has connected to this node's. It advertises ${advertised.address}, on ${advertised.interface}, but reaches them from another network, as ${better.address} on ${device}.`,
    remedies: [advice(`Reset this node, and join it again with --node-ip ${better.address}.`)],
  };
}
