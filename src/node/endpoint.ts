import { ConnectionError } from '../host/network.ts';
import { probeConnection } from '../host/probe-connection.ts';
import type { Pending } from '../host/wait.ts';
import { clusterApiUrl } from '../model/addresses.ts';
import { warningFinding } from '../model/finding.ts';
import { proxyFor, proxyVariable } from '../model/proxy.ts';
import type { ControlPlaneContext } from './context.ts';

/** Probes the API at the address that other nodes, kube-proxy and kubectl use. */
export async function endpointProbe(
  context: ControlPlaneContext,
  timeoutMs?: number,
): Promise<() => Promise<true | Pending>> {
  const server = clusterApiUrl(context.settings);
  // The node's NO_PROXY may be longer than this shell's.
  const { proxyEnvironment = {} } = context.settings;
  const direct = !!proxyVariable(proxyEnvironment, 'HTTPS') && !proxyFor(proxyEnvironment, server);
  const api = await context.api({ as: 'admin', server, direct });
  return async () => {
    try {
      const { status, body } = await api.raw('/readyz', { timeoutMs });
      if (status === 200) return true;
      const lines = body.split('\n').filter((line) => !line.startsWith('[+]'));
      const evidence = [{ source: `${server}/readyz`, lines: lines.slice(0, 5) }];
      return {
        reason: warningFinding('endpoint-wrong-answer', `${server} answers with status ${status}.`, { evidence }),
      };
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
      return { reason: await probeConnection(context.host, error, 'the control-plane endpoint') };
    }
  };
}
