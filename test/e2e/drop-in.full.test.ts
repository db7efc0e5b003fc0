import { expect } from 'vitest';
import { configPath, expectPodRuns, initCluster, joinArguments, writeClusterConfig } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';
import { outcomeOf, reconfigure } from './support/lifecycle.ts';
import { linkAsKubeadm, OWN_ENV, OWN_UNIT, ownKubeletFiles } from './support/own-kubelet.ts';

const RUN = '/etc/sv/kubelet/run';
const INIT = ['init', '--config', configPath];

test("a drop-in and a run script of the operator's are kept, or refused with the reason", async ({ lab }) => {
  const dropIn = (flags: string) => `[Service]\nExecStart=\nExecStart=/usr/bin/kubelet ${flags}\n`;
  const script = `#!/bin/sh\n. ${OWN_ENV}\nexec /usr/bin/kubelet $KUBELET_ARGS >>/var/log/own-kubelet.log 2>&1\n`;
  const [cp, worker] = await Promise.all([
    lab.host('cp', { files: { [`${OWN_UNIT}.d/10-own.conf`]: dropIn('--max-pods=66') } }),
    lab.host('worker', { init: 'runit', files: { ...ownKubeletFiles('cgroupfs'), [RUN]: script } }),
  ]);
  await Promise.all([cp.packageKubelet(), writeClusterConfig(cp)]);
  expect((await outcomeOf(cp, INIT, 2)).stderr).toMatch(/10-own.conf does not pass --kubeconfig/);

  const flags = '--kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml --max-pods=66';
  await cp.write(`${OWN_UNIT}.d/10-own.conf`, dropIn(flags));
  expect((await outcomeOf(cp, [...INIT, '--node-name=other'], 2)).stderr).toMatch(
    /no effect: --hostname-override=other/,
  );
  expect((await outcomeOf(cp, INIT)).ids).toContain('service-kept');

  const join = ['join', ...(await joinArguments(cp)), '--node-labels=rack=7'];
  expect((await outcomeOf(worker, [...join, '--node-taints=a:NoSchedule'], 2)).ids).toContain('service-unusable');
  expect((await outcomeOf(worker, join)).ids).toContain('service-kept');
  await expectPodRuns(cp, 'worker');
  const nodes = 'jsonpath={.items[*].status.capacity.pods} {.items[*].metadata.labels.rack}';
  expect(await cp.kubectl('get', 'nodes', '-o', nodes)).toBe('66 77 7');
  for (const host of [cp, worker]) await outcomeOf(host, ['doctor']);

  const kubeletExtraArgs = [{ name: 'image-gc-high-threshold', value: '90' }];
  expect((await reconfigure(cp, { init: { nodeRegistration: { kubeletExtraArgs } } }, { status: 2 })).ids).toContain(
    'service-unusable',
  );

  await outcomeOf(worker, ['reset', '-f']);
  expect(await worker.read(RUN)).toBe(script);
  expect(await worker.exists('/etc/sv/kubelet/down')).toBe(true);
});

test("with a private registry, --fix points containerd 2 at that registry's sandbox image", async ({ lab }) => {
  const registry = await lab.registry();
  const host = await lab.host('cp', { containerd: 2, images: false, registry });
  await host.must(`sed -i 's,${registry.address}/pause,registry.k8s.io/pause,' /etc/containerd/config.toml
    systemctl restart containerd`);
  await writeClusterConfig(host, { cluster: { imageRepository: registry.address } });

  const { stderr } = await outcomeOf(host, INIT, 2);
  expect(stderr).toContain('/etc/containerd/config.toml');
  expect(stderr).toContain(`${registry.address}/pause:`);
  await outcomeOf(host, [...INIT, '--fix']);
  expect(await host.read('/etc/containerd/config.toml')).toContain(`${registry.address}/pause:`);
});

test('doctor finds nothing just after a renewal', async ({ lab }) => {
  const host = await lab.host('cp');
  await initCluster(host);
  await expectPodRuns(host);
  await outcomeOf(host, ['certs', 'renew', 'all']);
  const { findings } = await outcomeOf(host, ['doctor']);
  expect(findings.filter(({ severity }) => severity !== 'info')).toEqual([]);
});

test("kind's, Cluster API's and minikube's command lines run through the link", async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker')]);
  await Promise.all([cp, worker].map(async (host) => [await host.packageKubelet(), await linkAsKubeadm(host)]));
  await writeClusterConfig(cp);
  await cp.must(`kubeadm init --skip-phases=preflight --config=${configPath} --skip-token-print --v=6`);

  const { endpoint: apiServerEndpoint, token, caCertHashes } = await outcomeOf(cp, ['token', 'create']);
  const discovery = { bootstrapToken: { apiServerEndpoint, token, caCertHashes } };
  const join = { apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'JoinConfiguration', discovery };
  await worker.write('/run/kubeadm/kubeadm-join-config.yaml', JSON.stringify(join));
  await worker.must('kubeadm join --config /run/kubeadm/kubeadm-join-config.yaml --v 5');

  // As minikube starts a stopped cluster.
  for (const phase of ['certs all', 'kubeconfig all', 'kubelet-start', 'control-plane all', 'etcd local', 'addon all'])
    await cp.must(`kubeadm init phase ${phase} --config ${configPath}`);
  await expectPodRuns(cp, 'worker');
  await worker.must('kubeadm reset --cri-socket /run/containerd/containerd.sock --force');
  expect(await worker.must('systemctl is-enabled kubelet')).toBe('enabled');
});
