// Runs on a test host: makes each call of the CRI client against its containerd, and prints what came back.
import { CriClient, runtimeCgroupDriver } from '../../../src/cri/client.ts';
import { createRealHost } from '../../../src/host/real-host.ts';

const cri = new CriClient(createRealHost(), 'unix:///run/containerd/containerd.sock');
const labels = { 'io.kubernetes.pod.namespace': 'tour' };
const status = await cri.status();
const [running] = await cri.listContainers({ labels: { 'io.kubernetes.container.name': 'stays' } });
const [exited] = await cri.listContainers({ labels: { 'io.kubernetes.container.name': 'fails' } });
const [sandbox] = await cri.listSandboxes({ labels });
const seen = {
  version: await cri.version(),
  status,
  driver: await runtimeCgroupDriver(cri),
  image: await cri.imageStatus(status.settings.sandboxImage!),
  absentImage: (await cri.imageStatus('lab.invalid/absent:1')) ?? null,
  sandbox,
  otherSandboxes: await cri.listSandboxes({ labels: { no: 'such' } }),
  running,
  exited: await cri.containerStatus(exited.id),
};

await cri.stopContainer(running.id, 1);
const stopped = (await cri.containerStatus(running.id))?.state;
for (let twice = 0; twice < 2; twice++) {
  await cri.stopSandbox(sandbox.id);
  await cri.removeSandbox(sandbox.id);
}
const left = [...(await cri.listSandboxes()), ...(await cri.listContainers())];
console.log(JSON.stringify({ ...seen, stopped, left, removed: (await cri.containerStatus(running.id)) ?? null }));
