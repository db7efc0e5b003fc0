import type { Service } from 'kubernetes-types/core/v1';
import { awaitsCloudProvider } from '../../diagnosis/cluster/nodes.ts';
import { examineDns } from '../../diagnosis/workloads/dns.ts';
import { ConnectionError } from '../../host/network.ts';
import { SYSTEM_NAMESPACE, systemRef } from '../../kube/resources.ts';
import { caught } from '../../model/failure.ts';
import type { Finding } from '../../model/finding.ts';
import type { NodeContext } from '../context.ts';
import { livePods } from './status.ts';
import { isReady, viewOf, waitForPods } from './wait.ts';

const QUERY_TIMEOUT_MS = 300;

/** Until cluster DNS resolves a name at its Service address. Returns the reason if that cannot be seen yet. */
export async function waitForDns(context: NodeContext): Promise<string | undefined> {
  const view = await viewOf(context);
  const { host, api } = view;
  const { dnsDomain } = context.settings.cluster.networking;
  const address = (await api.get<Service>(systemRef('Service', 'kube-dns')))?.spec?.clusterIP;
  if (!address) return 'the cluster has no Service kube-dns';
  if (await awaitsCloudProvider(view)) return 'the cloud provider has not initialized the Node yet';
  const resolves = async (): Promise<boolean> =>
    !(
      (await host.network
        .resolveAt(address, `kubernetes.default.svc.${dnsDomain}`, QUERY_TIMEOUT_MS)
        .catch(caught(ConnectionError))) instanceof ConnectionError
    );
  await waitForPods(context, { ...view, dnsIsDown: true }, 'cluster DNS', async () => {
    const pods = await livePods(api, { labelSelector: 'k8s-app=kube-dns' }, SYSTEM_NAMESPACE);
    const isUp = pods.some(isReady);
    const progress = isUp ? 'it does not answer yet' : 'CoreDNS is starting';
    const otherwise = async (): Promise<Finding | undefined> => (await examineDns(view, dnsDomain)).finding;
    return { isDone: isUp && (await resolves()), progress, pods, essential: isUp ? [] : pods, otherwise };
  });
  return undefined;
}
