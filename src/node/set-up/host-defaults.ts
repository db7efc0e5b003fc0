// Defaults that depend on the host. They go into the node's settings, so a node that was set up without one keeps its files.
import { kubeletsChoice, outwardAddresses } from '../../diagnosis/checks/addresses.ts';
import { kubeletArgument } from '../../diagnosis/checks/kubelet-settings.ts';
import { clusterTargets, withTargets } from '../../diagnosis/checks/no-proxy.ts';
import type { Host } from '../../host/host.ts';
import { upstreamResolvConf } from '../../host/resolv-conf.ts';
import { routeTowards } from '../../host/routes.ts';
import { familyOf } from '../../model/addresses.ts';
import type { NodeSettings } from '../../model/config.ts';
import { proxyVariable, targetOf } from '../../model/proxy.ts';
import type { NodeState } from '../../state/node-state.ts';
import type { Session } from '../../state/session.ts';

type HostAndInit = Pick<Session, 'host' | 'initSystem'>;

/** This host's address on the interface that leads to the server. */
async function addressTowards(host: Host, server: string): Promise<string | undefined> {
  const route = await routeTowards(host, targetOf(new URL(server)).host);
  return outwardAddresses(host).find((each) => each.interface === route?.interface && each.family === route.family)
    ?.address;
}

/** Undefined where the kubelet picks the right interface by itself, and so can follow a new address on it. */
async function nodeIpFor(
  session: HostAndInit,
  { journal }: NodeState,
  { node, localAPIEndpoint }: NodeSettings,
  server?: string,
): Promise<string | undefined> {
  const { host } = session;
  const outward = outwardAddresses(host);
  if (new Set(outward.map((each) => each.interface)).size < 2) return undefined;
  const init = await session.initSystem(journal.data.initSystem);
  for (const flag of ['node-ip', 'cloud-provider']) {
    if (await kubeletArgument({ host, init, node, origins: [] }, flag)) return undefined;
  }
  const wanted = localAPIEndpoint?.advertiseAddress ?? (server && (await addressTowards(host, server)));
  const { taken, isNamed } = await kubeletsChoice(host, node.name, familyOf(wanted ?? ''));
  // A worker's line in /etc/hosts is its operator's choice.
  if (isNamed && !localAPIEndpoint) return undefined;
  const [right, used] = [wanted, taken].map((one) => outward.find(({ address }) => address === one));
  return right?.interface === used?.interface ? undefined : right?.address;
}

/** With `keepsApiRoute`, the API's endpoint stays behind the proxy if it is: a join has just reached it that way. */
export async function withCompleteNoProxy<Settings extends NodeSettings>(
  host: Host,
  settings: Settings,
  { keepsApiRoute = false } = {},
): Promise<Settings> {
  const { proxyEnvironment = {}, node, localAPIEndpoint } = settings;
  if (!proxyVariable(proxyEnvironment, 'HTTPS')) return settings;
  const targets = await clusterTargets(host, { cluster: settings, node, localAPIEndpoint });
  const direct = targets.filter(({ kind }) => !keepsApiRoute || kind !== 'api');
  return { ...settings, proxyEnvironment: withTargets(proxyEnvironment, direct) };
}

/** `server` is the API's URL, for a join. */
export async function withHostDefaults<Settings extends NodeSettings>(
  session: HostAndInit,
  settings: Settings,
  state: NodeState,
  server?: string,
): Promise<Settings> {
  const { host } = session;
  const detect = async (): Promise<NodeSettings['detected']> => {
    const [nodeIp, resolvConf] = await Promise.all([
      nodeIpFor(session, state, settings, server),
      upstreamResolvConf(host.files),
    ]);
    return nodeIp || resolvConf ? { nodeIp, resolvConf } : undefined;
  };
  const detected = ['finished', 'foreign'].includes(state.status)
    ? state.journal.data.settings?.detected
    : await detect();
  return withCompleteNoProxy(host, { ...settings, ...(detected && { detected }) }, { keepsApiRoute: !!server });
}
