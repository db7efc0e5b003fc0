// Runs on a control plane, and fills its cluster with Nodes and Pods that nothing runs.
import { createRealHost } from '../../src/host/real-host.ts';
import { readKubeconfig } from '../../src/kube/access.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { kubeconfigPath } from '../../src/model/paths.ts';

const [nodes = 0, pods = 0] = process.argv.slice(2).map(Number);
const WRITERS = 32;

const host = createRealHost();
const quiet = (): void => {};
const access = await readKubeconfig(host.files, kubeconfigPath('super-admin'));
const api = new KubeClient({ host, progress: quiet, report: quiet, waiting: quiet }, access);

async function createAll(count: number, objectAt: (index: number) => object): Promise<void> {
  let next = 0;
  const write = async (): Promise<void> => {
    while (next < count) await api.create(objectAt(next++));
  };
  await Promise.all(Array.from({ length: WRITERS }, write));
}

await createAll(nodes, (index) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name: `node-${index}` } }));
await createAll(pods, (index) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: `pod-${index}`, namespace: 'default' },
  spec: { nodeName: `node-${index % nodes}`, containers: [{ name: 'main', image: 'absent.invalid/app' }] },
}));
process.exit();
