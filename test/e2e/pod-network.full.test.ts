import { expect } from 'vitest';
import { addOn, bareConfig, bareHost, createBundle } from '../lab/bundles.ts';
import { configPath, expectPodRuns, fetchAcrossNodes } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { expectReadyWithDns } from './support/bare-host.ts';
import { killAt, outcomeOf, plantWitnesses, processOf } from './support/lifecycle.ts';

const INIT = ['init', '--config', configPath];
const prepared = { cni: false, files: { [configPath]: bareConfig, '/root/add-on.yaml': addOn } };
const joinOf = ({ joinCommand }: { joinCommand: string }) => joinCommand.split(' ').slice(1);

async function expectPodsTalk(cp: Host, worker: Host): Promise<void> {
  expect((await fetchAcrossNodes(cp, { from: worker.name, to: cp.name })).page).toBe(`Hello from ${cp.name}`);
  const addresses = await cp.kubectl('get', 'pods', '-o', 'jsonpath={..status.podIP}');
  expect(addresses).toMatch(/^(10\.50\.\d+\.\d+ ?)+$/);
}

test('a bundle with an add-on gives two nodes whose pods talk, and a newer one upgrades both', async ({ lab }) => {
  const [from, to] = ['1.33.4', '1.34.3'];
  const [cp, worker] = await Promise.all([
    bareHost(lab, 'cp'),
    bareHost(lab, 'worker', { init: 'runit' }),
    lab.site({ versions: [from, to] }),
  ]);
  const older = ['--bundle', await createBundle(lab, 'older.tar', ['--pod-network=add-on.yaml'], from)];
  const newer = ['--bundle', await createBundle(lab, 'newer.tar', ['--pod-network=add-on.yaml'], to)];
  const join = joinOf(await outcomeOf(cp, [...INIT, ...older]));
  await expectReadyWithDns(cp);
  expect((await outcomeOf(worker, [...join, ...newer], 2)).ids).toEqual(['bundle-mismatch']);
  await outcomeOf(worker, [...join, ...older]);
  expect(await cp.kubectl('get', 'node', 'worker', '--no-headers')).toMatch(/ Ready .*v1.33.4/);
  await expectPodsTalk(cp, worker);
  const expectWitnesses = await plantWitnesses(cp, 'worker');

  const apply = ['upgrade', 'apply', '--yes', ...newer];
  expect((await outcomeOf(cp, apply, 2)).ids).toContain('node-not-drained');
  expect((await outcomeOf(worker, ['upgrade', 'node', ...newer], 2)).ids).toEqual(['bundle-mismatch']);
  const undrained = '--ignore-preflight-errors=NodeDrained';
  const { findings } = await outcomeOf(cp, [...apply, undrained], 1);
  expect(JSON.stringify(findings.find(({ id }) => id === 'addon-rollout-failed'))).toContain('install --bundle');
  expect((await outcomeOf(worker, ['install', ...newer])).programs.kubelet.version).toBe(`v${from}`);
  await outcomeOf(cp, [...apply, undrained]);
  // As if the older bundle had come from an older nodeboot, so that containerd moves too.
  await worker.must("sed -i 's/v2.3.4/v2.3.0/' /var/lib/nodeboot/state.json");
  const containerd = await processOf(worker, 'containerd');
  await killAt(worker, ['upgrade', 'node', ...newer, undrained], /move .*kubelet/);
  await outcomeOf(worker, ['upgrade', 'node', ...newer, undrained]);
  expect(await processOf(worker, 'containerd')).not.toBe(containerd);

  expect(await cp.kubectl('get', 'nodes', '-o', 'jsonpath={..kubeletVersion}')).toBe(`v${to} v${to}`);
  expect(await cp.kubectl('version')).toMatch(/Client Version: v1.34.3.*Server Version: v1.34.3/s);
  const pinned = await cp.must('ctr -n k8s.io images list | grep pinned=pinned | grep -o "kube-apiserver:[^ ]*"');
  expect(pinned).toBe(`kube-apiserver:v${to}`);
  await expectWitnesses();
  await expectPodsTalk(cp, worker);
  for (const [host, args] of [
    [cp, apply],
    [cp, [...INIT, ...older]],
    [worker, [...join, ...older]],
  ] as const) {
    expect(await outcomeOf(host, [...args]), args[0]).toMatchObject({ changed: false });
  }
});

test('an add-on that expects another range, cannot pull or crashes is explained, and init finishes once it is right', async ({
  lab,
}) => {
  const cp = await lab.host('cp', prepared);
  const init = [...INIT, '--pod-network', 'add-on.yaml'];
  const failureWith = async (manifest: string) => {
    await cp.write('/root/add-on.yaml', manifest);
    return (await outcomeOf(cp, init, 1)).findings.find(({ severity }) => severity === 'error');
  };
  expect((await outcomeOf(cp, [...init, '--pod-network-cidr=10.244.0.0/16'], 2)).ids).toContain('pod-network-range');

  expect((await failureWith(addOn.replaceAll('busybox:1', 'busybox:2'))).cause).toMatch(
    /lab-network\/routes.*install-cni cannot start.*busybox:2/,
  );
  const crash = await failureWith(
    addOn.replace('exec sleep 1000000', 'echo "fatal: my range is 10.60.0.0/16"; exit 1'),
  );
  expect(crash.cause).toMatch(/lab-network\/routes.*keeps exiting.*my range is 10.60/);
  expect(crash.remedies[0].text).toContain("The cluster's pod range is 10.50.0.0/16");
  expect((await failureWith(addOn.replace('hostNetwork', 'hostNet'))).cause).toMatch(
    /add-on.yaml, line \d+: .*hostNet/,
  );
  await cp.write('/root/add-on.yaml', addOn);
  await outcomeOf(cp, init);
  await expectReadyWithDns(cp);

  const again = ['reconfigure', '--yes', '--pod-network', 'add-on.yaml'];
  expect(await outcomeOf(cp, again)).toMatchObject({ changed: false });
  await cp.kubectl(
    '-n',
    'lab-network',
    'patch',
    'daemonset',
    'routes',
    '-p',
    '{"spec":{"template":{"spec":{"terminationGracePeriodSeconds":1}}}}',
  );
  expect(await outcomeOf(cp, init)).toMatchObject({ changed: false });
  expect((await outcomeOf(cp, again, 1)).findings.at(-1).cause).toContain('terminationGracePeriodSeconds');
  expect(await outcomeOf(cp, [...again, '--discard-edits'])).toMatchObject({ changed: true });
  await cp.write('/root/add-on.yaml', addOn.replaceAll('busybox:1', 'busybox:2'));
  expect((await outcomeOf(cp, again, 1)).ids).toContain('workload-stuck-in-init');
});

test.for(['reconfigure', 'kubectl'])(
  'the bridge refuses a second node until %s installs an add-on',
  async (tool, { lab }) => {
    const [cp, worker] = await Promise.all([lab.host('cp', prepared), lab.host('worker', { init: 's6', cni: false })]);
    const init = [...INIT, '--pod-network', 'bridge', '--pod-network-cidr=10.50.0.0/16'];
    const join = joinOf(await outcomeOf(cp, init));
    await cp.must('rm /etc/cni/net.d/*');
    expect(await outcomeOf(cp, init)).toMatchObject({ changed: true });
    const pod = await expectPodRuns(cp);
    expect((await outcomeOf(worker, join, 2)).ids).toContain('pod-network-one-node');

    if (tool === 'kubectl') {
      await eventually(() => cp.kubectl('apply', '-f', 'add-on.yaml'));
      await eventually(() => cp.exists('/etc/cni/net.d/10-lab.conflist'));
      await cp.kubectl('-n', 'kube-system', 'rollout', 'restart', 'deployment', 'coredns');
    } else {
      const { findings } = await outcomeOf(cp, ['reconfigure', '--yes', '--pod-network', 'add-on.yaml']);
      expect(findings).toMatchObject([{ id: 'pod-network-changed', evidence: [{ lines: [`default/${pod}`] }] }]);
    }
    await outcomeOf(worker, join);
    await expectPodsTalk(cp, worker);
    if (tool === 'kubectl') await outcomeOf(cp, ['reconfigure', '--yes', '--pod-network', 'none']);
    expect(await cp.must('ls /etc/cni/net.d')).toBe('10-lab.conflist');
    expect(await cp.kubectl('get', 'clusterrolebindings')).not.toContain('nodeboot:');
    expect((await outcomeOf(cp, ['reconfigure', '--yes', '--pod-network', 'bridge'], 2)).ids).toContain(
      'pod-network-one-node',
    );
  },
);
