import { expect } from 'vitest';
import { expectPodRuns, fetchAcrossNodes, initCluster, joinCluster, printedJoinArguments } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';
import { preflight } from './support/preflight.ts';

test('a dual-stack cluster gives a pod an address of each family', async ({ lab }) => {
  const [cp, worker] = await Promise.all([
    lab.host('cp', { family: 'dual' }),
    lab.host('worker', { family: 'dual', init: 'openrc' }),
  ]);
  const networking = { podSubnet: '10.244.0.0/16,fd44::/56', serviceSubnet: '10.96.0.0/12,fd96::/112' };
  const nodeIp = (host) => [`--node-ip=${host.address},${host.address6}`];
  await cp.must('sysctl -qw net.ipv6.conf.all.forwarding=0');
  expect((await preflight(cp, [], { cluster: { networking } })).problems).toEqual(['forwarding-off']);
  await initCluster(cp, { config: { cluster: { networking } }, args: [...nodeIp(cp), '--fix'] });
  await joinCluster(worker, cp, { args: nodeIp(worker) });
  const pod = await expectPodRuns(cp, worker.name);
  const addresses = await cp.kubectl(
    'get',
    'pod',
    pod,
    '-o',
    'jsonpath={.status.podIPs[*].ip} {.status.hostIPs[*].ip}',
  );
  expect(addresses).toMatch(new RegExp(`^10\\.244\\.\\S+ fd44:\\S+ ${worker.address} ${worker.address6}$`));
});

test('hosts that have only IPv6 make a cluster, and serve from a pod to a worker', async ({ lab }) => {
  const [cp, worker] = await Promise.all([
    lab.host('cp', { family: 'ipv6' }),
    lab.host('worker', { family: 'ipv6', init: 'openrc' }),
  ]);
  const networking = { podSubnet: 'fd44::/56', serviceSubnet: 'fd96::/112' };
  const join = printedJoinArguments((await initCluster(cp, { config: { cluster: { networking } } })).stdout);
  expect(join[0]).toBe(`[${cp.address}]:6443`);
  await worker.must(['nodeboot', 'join', ...join]);

  expect((await fetchAcrossNodes(cp, { from: 'worker', to: 'cp' })).page).toBe('Hello from cp');
  for (const host of [cp, worker]) await host.must('nodeboot doctor');
});
