// Whether the API and a Service keep answering while a cluster changes.
import { workloadImage } from './disks.ts';
import { eventually } from './eventually.ts';
import type { Host } from './host.ts';
import { virtualAddress } from './ssh.ts';

export const NODE_PORT = 30080;
/** Anyone may read it, and the API server reads it from etcd. */
export const API_URL = `https://${virtualAddress}:6443/api/v1/namespaces/kube-public/configmaps/cluster-info`;

export async function holdersAmong(hosts: Host[]): Promise<Host[]> {
  const addresses = await Promise.all(hosts.map((host) => host.must('ip -o address')));
  return hosts.filter((_host, index) => addresses[index]!.includes(`${virtualAddress}/32`));
}

/** A Service with a replica on each worker, of which one must stay. */
export async function deployWeb(cp: Host, replicas: number): Promise<void> {
  const labels = { app: 'web' };
  const container = {
    name: 'web',
    image: workloadImage,
    command: ['sh', '-c', 'echo ok >/tmp/index.html; exec httpd -f -p 8080 -h /tmp'],
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
  };
  const apart = [{ labelSelector: { matchLabels: labels }, topologyKey: 'kubernetes.io/hostname' }];
  // As PID 1, httpd ignores SIGTERM, and so serves until kube-proxy has dropped it.
  const spec = {
    terminationGracePeriodSeconds: 5,
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
    containers: [container],
  };
  const [metadata, selector] = [{ name: 'web' }, { matchLabels: labels }];
  const items = [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { replicas, selector, template: { metadata: { labels }, spec } },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { type: 'NodePort', selector: labels, ports: [{ port: 8080, nodePort: NODE_PORT }] },
    },
    { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { minAvailable: 1, selector } },
  ];
  await cp.write('/root/web.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await cp.kubectl('apply', '-f', '/root/web.json');
  await cp.kubectl('rollout', 'status', 'deployment/web', '--timeout=3m');
}

/** The function stops the client, and gives the longest time for which each URL did not answer. */
export async function startProbing(client: Host, urls: string[]): Promise<() => Promise<number[]>> {
  for (const url of urls) await eventually(() => client.must(['curl', '-fsk', '--max-time', '2', url]));
  const running = client.start(['node', await client.installScript('test/lab/guest/prober.ts'), ...urls]);
  await running.waitForLine(/probing/);
  return async () => {
    await running.signal('SIGTERM');
    const line = (await running.result).stdout.trim().split('\n').at(-1)!;
    console.error(line);
    return (JSON.parse(line) as { gapMs: number }[]).map(({ gapMs }) => gapMs);
  };
}
