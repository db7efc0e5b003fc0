import { describe, expect, test } from 'vitest';
import { commandFailed, fakeNode, klog } from './support/fake-node.ts';

const API = 'kube-apiserver';
const MANAGER = 'kube-controller-manager';
const BAD_FLAG = 'Error: unknown flag: --insecure-port';
const ODD = commandFailed('the flux capacitor melted');

async function watched(components, origins = []) {
  const node = fakeNode();
  await node.allManifests();
  return Object.assign(node, { over: (await node.watch(origins)).over(components) });
}

describe('a static pod', () => {
  test("that exits once over a flag ends the wait, with its words and the user's line", async () => {
    const origin = {
      kind: 'ClusterConfiguration',
      field: 'apiServer.extraArgs.insecure-port',
      value: '0',
      where: 'a.yaml, line 9',
    };
    const node = await watched(
      [API],
      [{ ...origin, field: 'scheduler.extraArgs.insecure-port', where: 'line 3' }, origin],
    );
    const { findings, seconds } = await node.wait(node.over, () => node.run(API)(1, BAD_FLAG));
    expect(findings).toMatchObject([{ id: 'component-unknown-flag', evidence: [{ lines: [BAD_FLAG] }] }]);
    expect(findings[0].cause).toBe('The API server exits as it starts: unknown flag: --insecure-port.');
    expect(findings[0].remedies[0].text).toBe(
      'Correct or remove insecure-port in apiServer.extraArgs (a.yaml, line 9).',
    );
    expect(seconds).toBeLessThanOrEqual(1);
  });

  test.each([
    [1, []],
    [2, [{ id: 'component-exits', cause: 'The API server keeps exiting: the flux capacitor melted.' }]],
  ])('with %i exits that no rule knows', async (times, expected) => {
    const node = await watched([API]);
    node.healthy('etcd');
    const { findings } = await node.wait(node.over, async () => {
      for (let time = 0; time < times; time++)
        await node.sleep(2).then(() => node.run(API)(1, klog('I', 'Starting'), ODD));
    });
    expect(findings).toMatchObject(expected);
  });

  test('is excused while what it depends on is unwell, and that is blamed at the timeout', async () => {
    const node = await watched([API]);
    node.run('etcd');
    const story = async () => {
      for (let time = 0; time < 5; time++) await node.sleep(2).then(() => node.run(API)(1, ODD));
    };
    const { findings, seconds } = await node.wait(node.over, story, { timeoutMs: 20_000 });
    expect(seconds).toBeGreaterThanOrEqual(20);
    expect(findings).toMatchObject([{ id: 'component-unhealthy', cause: expect.stringMatching(/^etcd/) }]);
  });

  test.each([
    klog('E', '"leaderelection lost"'),
    commandFailed('error building controller context: timed out waiting for the condition'),
    commandFailed('Get "https://10.0.0.1:6443/api": dial tcp 10.0.0.1:6443: connect: connection refused'),
    klog('F', 'PostStartHook "start-service-ip-repair-controllers" failed: unable to perform initial check'),
  ])('is a reason to wait and never a failure after %s', async (line) => {
    const node = await watched([MANAGER]);
    node.healthy('etcd', API);
    const { findings, reasons } = await node.wait(node.over, async () => {
      for (let time = 0; time < 6; time++) await node.sleep(2).then(() => node.run(MANAGER)(1, line));
    });
    expect(findings).toEqual([]);
    expect(reasons.at(-1)).toMatchObject({ id: 'component-exits', severity: 'warning' });
  });

  test('that is first in the chain is the cause', async () => {
    const node = await watched([MANAGER]);
    const fatal = JSON.stringify({
      level: 'fatal',
      msg: 'discovery failed',
      error: 'listen tcp 10.0.0.9:2380: bind: cannot assign requested address',
    });
    const { findings } = await node.wait(node.over, () =>
      Promise.all([node.run(MANAGER)(1, BAD_FLAG), node.run('etcd')(1, fatal)]),
    );
    expect(findings).toMatchObject([{ id: 'component-address-missing' }]);
  });

  test('is not judged by an earlier run, nor by the manifest that was corrected', async () => {
    const node = fakeNode();
    await node.allManifests();
    await node.run('etcd')(2, 'flag provided but not defined: -before');
    await node.sleep(1);
    const watch = await node.watch();
    await node.run(API, 'old')(1, BAD_FLAG);
    await node.sleep(1);
    await node.writeManifest(API);
    const { findings } = await node.wait(watch.over([API]), () => node.run(API, 'old')(1, BAD_FLAG));
    expect(findings).toEqual([]);
    expect((await node.wait(watch.over([API]), () => node.run(API, 'new')(1, BAD_FLAG))).findings).toHaveLength(1);
  });

  test('may find its port taken while its predecessor ends', async () => {
    const node = await watched(['etcd']);
    node.run('etcd', 'old');
    await node.sleep(1);
    await node.writeManifest('etcd');
    const taken = commandFailed('listen tcp 0.0.0.0:2380: bind: address already in use');
    const twice = async () => {
      for (let time = 0; time < 2; time++)
        await node
          .run('etcd', 'new')(1, taken)
          .then(() => node.sleep(2));
    };
    expect((await node.wait(node.over, twice)).findings).toEqual([]);
  });

  test.each([
    [401, ['component-probe-refused']],
    [403, []],
    [500, []],
  ])('whose probe gets %i', async (status, ids) => {
    const node = await watched([API]);
    node.healthy('etcd', API);
    node.probes[API] = status;
    expect((await node.wait(node.over, () => node.sleep(60))).findings.map(({ id }) => id)).toEqual(ids);
  });

  const syncError = (error: string) =>
    `"Error syncing pod, skipping" err=${JSON.stringify(error)} pod="kube-system/etcd-node1" podUID="1"`;
  const sandbox = (error: string) =>
    syncError(`failed to "CreatePodSandbox" for "etcd" with CreatePodSandboxError: ${JSON.stringify(error)}`);
  test.each([
    [
      'pod-manifest-refused',
      1,
      String.raw`"Unable to process watch event" err="can't process config file \"/etc/kubernetes/manifests/etcd.yaml\": invalid pod"`,
    ],
    [
      'pod-volume-fails',
      3,
      'Operation failed. Error: MountVolume.SetUp failed for volume "v" (UniqueName: "x") pod "etcd-node1" (UID: "1") : hostPath type check failed: /nope is not a file',
    ],
    [
      'pod-image-unavailable',
      2,
      syncError('failed to "StartContainer" for "etcd" with ErrImagePull: "etcd:9: not found"'),
    ],
    ['pod-sandbox-fails', 2, sandbox('rpc error: code = Unknown desc = runc did not terminate')],
    [
      'pod-not-started',
      3,
      syncError('failed to ensure that the pod: 1 cgroups exist: mkdir /sys/fs/cgroup/x: no such file or directory'),
    ],
    [undefined, 9, sandbox('rpc error: code = DeadlineExceeded desc = context deadline exceeded')],
  ])('that the kubelet cannot start is %s after %i attempts', async (id, attempts, line) => {
    const node = await watched(['etcd']);
    const attempt = async () => node.kubeletLog.push(klog('E', line, { at: node.host.clock.now() }));
    for (let made = 1; made < attempts; made++) expect((await node.wait(node.over, attempt)).findings).toEqual([]);
    expect((await node.wait(node.over, attempt)).findings[0]?.id).toBe(id);
  });
});

describe('the kubelet', () => {
  const exit = async (node, line: (pid: number) => string) => {
    const { pid } = node.kubelet;
    node.kubeletLog.push(line(pid));
    node.kubelet = { status: 'exiting', pid: undefined };
    await node.sleep(1);
    node.kubelet.pid = pid + 1;
    await node.sleep(1);
  };

  test('that exits once over its configuration ends the wait', async () => {
    const node = await watched([]);
    const error = 'failed to parse kubelet flag: unknown flag: --network-plugin';
    const { findings } = await node.wait(node.over, () => exit(node, (pid) => commandFailed(error, { pid })));
    expect(findings).toMatchObject([
      { id: 'kubelet-unknown-flag', cause: `The kubelet exits as it starts: ${error}.` },
    ]);
  });

  test('that keeps exiting for a reason that no rule knows is quoted', async () => {
    const node = await watched([]);
    const { findings } = await node.wait(node.over, async () => {
      for (let time = 0; time < 4; time++) await exit(node, (pid) => commandFailed('gremlins', { pid }));
    });
    expect(findings).toMatchObject([{ id: 'kubelet-exits', cause: 'The kubelet keeps exiting: gremlins.' }]);
  });

  test('may be restarted, whatever noise it made last and whatever its predecessor said', async () => {
    const node = await watched([]);
    node.kubeletLog.push(commandFailed('unknown flag: --corrected-since', { pid: 99 }), klog('I', 'Started kubelet'));
    const noise = (pid) =>
      klog('E', '"Failed to ensure oom score" err="write /proc/1/oom_score_adj: permission denied"', { pid });
    const { findings } = await node.wait(node.over, async () => {
      for (let time = 0; time < 2; time++) await node.sleep(2).then(() => exit(node, noise));
    });
    expect(findings).toEqual([]);
  });

  test('is not blamed for a runtime that is gone', async () => {
    const node = await watched([]);
    node.runtimeIsUp = false;
    const { findings, reasons } = await node.wait(node.over, async () => {
      for (let time = 0; time < 10; time++) await exit(node, (pid) => commandFailed('no runtime', { pid }));
    });
    expect([reasons[0].id, ...findings.map(({ id }) => id)]).toEqual(['runtime-not-running', 'runtime-not-running']);
  });

  test('that nothing starts again ends the wait', async () => {
    const node = await watched([]);
    node.kubelet = { status: 'stopped', pid: undefined };
    expect((await node.wait(node.over, () => node.sleep(10))).findings).toMatchObject([{ id: 'kubelet-stopped' }]);
  });

  test('is up once one process has lasted', async () => {
    const node = fakeNode();
    const watch = await node.watch();
    expect(await watch.kubeletIsUp()).toBe(false);
    await node.sleep(1);
    expect(await watch.kubeletIsUp()).toBe(true);
  });

  test("that merely cannot reach the API leaves the word to the wait's own probe", async () => {
    const node = await watched([]);
    const story = async () => {
      for (let time = 0; time < 8; time++) {
        const line = '"Unable to register node with API server" err="dial tcp 10.0.0.1:6443: i/o timeout"';
        await node.sleep(2).then(() => node.kubeletLog.push(klog('E', line, { at: node.host.clock.now() })));
      }
    };
    expect((await node.wait(node.over, story, { timeoutMs: 15_000 })).findings).toMatchObject([{ id: 'wait-timeout' }]);
  });
});

test('a healthy start asks the init once, reads no log, and waits share their looks', async () => {
  const node = fakeNode();
  await node.allManifests();
  const watch = await node.watch();
  node.healthy('etcd', API);
  const [{ progress }] = await Promise.all([1, 2, 3].map(() => node.wait(watch.over([API]), () => node.sleep(5))));
  expect(progress.at(-1)).toBe('waiting for it: etcd is up, kube-apiserver is up');
  expect(node.calls).toMatchObject({ state: 1, readLog: 0 });
  expect(node.calls.list).toBeLessThanOrEqual(21);
});
