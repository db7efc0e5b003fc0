import { expect } from 'vitest';
import { configPath, printedJoinArguments } from '../lab/cluster.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import { succeeded } from '../lab/running.ts';
import { diskState } from './support/disk.ts';
import { initSurvives, joinSurvives, moments } from './support/interruptions.ts';

const INIT = ['init', '--config', configPath];
const shared = sharedLab(async (lab) => ({ lab, cp: await initSurvives(lab, moments('init', 'a power cut')[6]!) }));

test('join survives kill -9 and a power cut, in a cluster whose init survived one', async () => {
  const { lab, cp } = shared();
  await Promise.all([
    joinSurvives(lab, cp, 'killed', moments('join', 'kill -9')[6]!),
    joinSurvives(lab, cp, 'cut', moments('join', 'a power cut')[5]!),
  ]);
  expect(await cp.kubectl('get', 'nodes', '-o', 'name')).toMatch(/cut\n.*killed/);
});

test('a preview touches nothing, and is empty once it has been applied', async () => {
  const { lab, cp } = shared();
  const worker = await lab.host('previewed');
  const join = ['join', ...printedJoinArguments(succeeded(await cp.nodeboot(...INIT)).stdout)];
  const before = await diskState(worker);
  expect(succeeded(await worker.nodeboot('init', '--dry-run')).stdout).toMatch(
    /Would create .*kube-apiserver.yaml[\s\S]*Would create DaemonSet/,
  );
  expect(succeeded(await worker.nodeboot(...join, '--dry-run')).stdout).toMatch(/Would run systemctl start kubelet/);
  expect(await diskState(worker)).toBe(before);
  succeeded(await worker.nodeboot(...join));
  for (const [host, argv] of [
    [worker, join],
    [cp, INIT],
  ] as const) {
    expect(JSON.parse((await host.nodeboot(...argv, '--dry-run', '--json')).stdout).preview).toEqual({
      files: [],
      actions: [],
      unknown: [],
    });
  }
  await worker.destroy();
});

test('Ctrl-C ends a run with how to resume it, and a second run meanwhile is refused with its pid', async () => {
  const host = await shared().lab.host('interrupted');
  const join = [
    'join',
    `${host.address}:6443`,
    '--token',
    'abcdef.0123456789abcdee',
    '--discovery-token-unsafe-skip-ca-verification',
  ];
  const first = host.start(['nodeboot', ...join]);
  await first.waitForLine(/waiting for/);
  const second = await host.nodeboot(...join);
  expect(second.status).toBe(2);
  expect(second.stderr).toContain(`as process ${await host.must('pgrep -f "nodeboot [j]oin"')}.`);
  await first.signal('SIGINT', { group: true });
  const { status, stderr } = await first.result;
  expect(status).toBe(130);
  expect(stderr).toMatch(/Resume +nodeboot join .* --token abcdef\.\*\*\* /);
  await host.destroy();
});

test('a rerun undoes nothing that the operator did', async () => {
  const { cp } = shared();
  const manifest = '/etc/kubernetes/manifests/kube-scheduler.yaml';
  await cp.write(manifest, (await cp.read(manifest)).replace('- --leader-elect=true', '$&\n    - --v=2'));
  await cp.kubectl('taint', 'node', 'cp', 'node-role.kubernetes.io/control-plane-');
  await cp.kubectl('-n', 'kube-system', 'delete', 'daemonset', 'kube-proxy');
  await cp.kubectl('-n', 'kube-system', 'delete', 'secret', '--field-selector=type=bootstrap.kubernetes.io/token');
  const observe = () =>
    Promise.all([
      diskState(cp),
      cp.must('pgrep -x kubelet'),
      cp.kubectl('get', 'secret,daemonset', '-A', '-o', 'name'),
      cp.kubectl('get', 'node', 'cp', '-o', 'jsonpath={.spec.taints}'),
    ]);
  const before = await observe();

  const again = JSON.parse(succeeded(await cp.nodeboot(...INIT, '--json')).stdout);
  expect(again).toMatchObject({
    changed: false,
    joinCommand: null,
    findings: [{ id: 'file-drift', cause: expect.stringContaining(manifest) }],
  });
  expect((await cp.nodeboot(...INIT)).stdout).toContain('nodeboot token create --print-join-command');
  expect(await observe()).toEqual(before);
  expect(before.slice(2)).toEqual(['', '']);
});
