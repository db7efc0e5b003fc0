import { runtimeName } from '../../cri/process.ts';
import { parseCidr, splitSubnets } from '../../model/addresses.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { proxyVariable, proxyVariables, publicProxyVariables, type Environment } from '../../model/proxy.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import type { ClusterCheckContext } from './context.ts';
import { clusterTargets, isProxied, withTargets, type Target } from './no-proxy.ts';

function completeNoProxy(environment: Environment, targets: Target[]): string {
  return proxyVariable(withTargets(proxyVariables(environment), targets), 'NO') ?? '';
}

function entriesOf(targets: Target[]): string {
  return [...new Set(targets.map(({ entry }) => entry))].join(', ');
}

/** A password may not be printed, so a proxy that has one comes from the shell. */
function updateProxy(variables: Record<string, string>): Remedy {
  const printable = Object.entries(publicProxyVariables(variables)).map((pair) => pair.join('='));
  const where = printable.length < Object.keys(variables).length ? ", in a shell that has the node's proxy" : '';
  return command(
    `Complete the node's NO_PROXY${where}:`,
    'env',
    ...printable,
    'nodeboot',
    'reconfigure',
    '--update-proxy',
  );
}

/** Judges the variables that the kubelet and the control plane get, or on a node that is set up, have. */
export async function checkProxy(context: ClusterCheckContext): Promise<Finding[]> {
  const variables = context.cluster.proxyEnvironment ?? {};
  if (!proxyVariable(variables, 'HTTPS')) return [];
  const targets = await clusterTargets(context.host, context);
  const affected = targets.filter((target) => target.kind !== 'optional' && isProxied(variables, target));
  const noProxy = `NO_PROXY=${completeNoProxy(variables, targets)}`;
  const remedy = context.finished
    ? updateProxy(withTargets(variables, targets))
    : command('To connect directly, set this before the node is set up.', 'export', noProxy);
  return ['HTTPProxy', 'HTTPProxyCIDR'].flatMap((check) => {
    const some = affected.filter(({ entry }) => (parseCidr(entry) !== undefined) === (check === 'HTTPProxyCIDR'));
    const cause = `This node sends its traffic to ${entriesOf(some)} through the proxy in HTTPS_PROXY.`;
    return some.length === 0 ? [] : warningFinding('proxy-captures-cluster', cause, { remedies: [remedy], check });
  });
}

export async function checkRuntimeProxy(context: ClusterCheckContext): Promise<Finding[]> {
  const ofRuntime = (await context.runtime()).process?.environment;
  if (!ofRuntime) return [];
  const ofShell = context.host.machine.environment;
  const service = runtimeName(context.cri.socket);
  const finding = (cause: string, variables: Record<string, string>, ...more: Remedy[]): Finding[] => {
    const remedies: Remedy[] = [{ kind: 'set-service-environment', service, variables }, ...more];
    return [warningFinding('runtime-proxy', cause, { remedies })];
  };

  const proxy = proxyVariable(ofShell, 'HTTPS');
  if (proxyVariable(ofRuntime, 'HTTPS')) {
    const targets = await clusterTargets(context.host, context);
    const services = splitSubnets(context.cluster.cluster.networking.serviceSubnet);
    const affected = targets.filter((target) => services.includes(target.entry) && isProxied(ofRuntime, target));
    if (affected.length === 0) return [];
    const cause = `${service} has a proxy whose NO_PROXY lacks ${entriesOf(affected)}. CNI plugins inherit it, and may be unable to reach the API server.`;
    return finding(cause, { NO_PROXY: completeNoProxy(ofRuntime, targets) });
  }
  if (!proxy) return [];
  const variables = {
    HTTPS_PROXY: proxy,
    NO_PROXY: completeNoProxy(ofShell, await clusterTargets(context.host, context)),
  };
  const cause = `This shell has a proxy and ${service} has none, so it pulls images directly.`;
  const ignore = advice('No action is needed if the images are present or their registry is reachable.');
  return finding(cause, variables, ignore);
}
