import type { Node } from 'kubernetes-types/core/v1';
import { ConnectionError } from '../../host/network.ts';
import { probeConnection } from '../../host/probe-connection.ts';
import { nodeRef } from '../../kube/resources.ts';
import { familyOf } from '../../model/addresses.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { explainClosedPort, explainNoCertificate, KUBELET_PORT } from '../cluster/kubelet-api.ts';
import { READ_KUBELET_LOG } from '../components/component-finding.ts';
import { explainKubeletExit, kubeletExits, kubeletStopped } from '../components/kubelet-log.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import { NEEDS_ADMIN, type DoctorContext } from './context.ts';

export async function examineKubelet(context: DoctorContext): Promise<Finding[]> {
  const { init, log } = context;
  const state = await init.state('kubelet');
  const last = kubeletExits(log, state.pid).at(-1);
  if (state.status === 'exiting' || (state.pid === undefined && last?.final)) {
    // One that has just been restarted by hand also counts as exiting, for a moment.
    if (last?.final || state.pid === undefined) return [await explainKubeletExit(context, log, last)];
  }
  if (state.pid === undefined && state.status !== 'running') return [kubeletStopped(state)];
  if (state.enabled) return [];
  return [
    warningFinding('service-not-at-boot', 'The kubelet is running, but does not start at boot.', {
      remedies: [{ kind: 'enable-service', service: 'kubelet' }],
    }),
  ];
}

/** `kubectl logs` and `exec`. Only an admin can ask through the API server; others try the kubelet's port from here. */
export async function examineKubeletApi(view: ClusterView, asked: Finding | undefined): Promise<Finding[] | string> {
  if (view.scope === 'cluster') return asked ? [asked] : [];
  const { host, api, nodeName } = view;
  const { addresses = [], daemonEndpoints } = (await api.get<Node>(nodeRef(nodeName)))?.status ?? {};
  const address = addresses.find(({ type }) => type === 'InternalIP')?.address;
  const port = daemonEndpoints?.kubeletEndpoint?.Port ?? KUBELET_PORT;
  const served = address && (await host.network.servedCertificate(address, port).catch(caught(ConnectionError)));
  if (!(served instanceof ConnectionError)) {
    const closed = address && familyOf(address) === 4 && (await explainClosedPort(host, port));
    return closed ? [closed] : NEEDS_ADMIN;
  }
  const pending = served.stage === 'tls' ? await explainNoCertificate(view, nodeName) : undefined;
  const { cause, evidence } = await probeConnection(host, served, 'the kubelet');
  const remedies = [
    advice("Check the kubelet's address and port settings, and this host's firewall."),
    READ_KUBELET_LOG,
  ];
  return [
    pending ?? errorFinding('kubelet-unreachable', `${cause} So kubectl logs and exec fail.`, { evidence, remedies }),
  ];
}
