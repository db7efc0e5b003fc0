import { describe, expect, test } from 'vitest';
import { nodeCgroupDriver } from '../../../../src/diagnosis/checks/cgroup-driver.ts';
import { passes, reports } from '../../support/check-table.ts';
import { processFiles, SANDBOX_IMAGE } from '../../support/fake-runtime.ts';
import {
  chosen,
  CONTAINER,
  kubeletArguments,
  preflightNode,
  ROOT_MOUNT,
  SYSTEMD,
  WORKER,
  type Difference,
} from '../../support/preflight-node.ts';

const CONFIG = '/etc/containerd/config.toml';
const stopped: Difference = { runtime: { state: 'down' }, files: { '/proc/50/stat': undefined } };
const service = (status: string, enabled = false) => ({ state: async () => ({ status, enabled }) });

describe('the runtime', () => {
  reports('stopped', stopped, 'error runtime-not-running CRI', 'enable-service');
  reports(
    'stopped, with no service',
    { ...stopped, init: service('absent') },
    'error runtime-not-running CRI',
    'OpenRC has no service',
  );
  reports(
    'not installed',
    { ...stopped, init: service('absent'), programs: { containerd: undefined } },
    'error runtime-missing CRI',
    '"nodeboot","install"',
  );
  reports('at another socket', { runtime: { state: 'down' } }, 'error runtime-not-running CRI', '--cri-socket');
  reports('not ready', { runtime: { state: 'not-ready' } }, 'error runtime-not-ready CRI', 'as it says');
  passes('run by something else', { init: service('absent') });
  reports(
    'CRI disabled',
    { runtime: { state: 'cri-off' }, files: { [CONFIG]: 'disabled_plugins = [\n"cri"]' } },
    'error cri-plugin-disabled CRI',
    'enable-cri-plugin',
  );
  reports(
    'CRI disabled in a file of its own',
    {
      runtime: { state: 'cri-off' },
      files: {
        '/opt/c.toml': 'disabled_plugins = ["cri"]',
        ...processFiles(50, 'containerd', { argv: ['containerd', '--config', '/opt/c.toml'] }),
      },
    },
    'error cri-plugin-disabled CRI',
    'disabled in /opt/c.toml',
  );
  reports(
    'CRI failed to load',
    {
      runtime: { state: 'cri-off' },
      files: { [CONFIG]: '#disabled_plugins = ["cri"]' },
      init: {
        readLog: async () => ({ source: 'log', lines: ['failed to load plugin io.containerd.grpc.v1.cri: bad key'] }),
      },
    },
    'error cri-plugin-disabled CRI',
    'bad key',
  );

  test('one that is still starting is waited for', async () => {
    const { host, runtime, run } = preflightNode({ runtime: { state: 'down' } });
    void host.clock.sleep(50).then(() => (runtime.state = 'up'));
    expect((await run()).findings).toEqual([]);
  });
});

describe('what the runtime needs', () => {
  const overlay = { '/proc/self/mountinfo': ROOT_MOUNT.replace('ext4', 'overlay') };
  const flannel = { '/etc/cni/net.d/10-a.conflist': '{"plugins":[{"type":"bridge","ipam":{"type":"host-local"}}]}' };
  reports('no runc', { files: { '/usr/bin/runc': undefined } }, 'error program-missing FileExisting-runc');
  passes('runc on its own PATH', {
    files: {
      '/usr/bin/runc': undefined,
      '/nix/bin/runc': '',
      ...processFiles(50, 'containerd', { environment: { PATH: '/nix/bin' } }),
    },
  });
  reports(
    'CNI plugins elsewhere',
    { files: { '/opt/cni/bin/loopback': undefined, '/usr/lib/cni/loopback': '' } },
    'warning cni-plugin-missing CNIPlugins',
    '/usr/lib/cni',
  );
  reports(
    'a configured plugin',
    { files: { ...flannel, '/opt/cni/bin/bridge': '' } },
    'warning cni-plugin-missing CNIPlugins',
    'lacks host-local.',
    '"nodeboot","install"',
  );
  reports('its root on overlayfs', { files: overlay }, 'error runtime-on-overlayfs RuntimeRoot');
  passes('a volume for its root', {
    files: {
      '/proc/self/mountinfo': `${overlay['/proc/self/mountinfo']}2 1 8:1 /v /var/lib/containerd rw - ext4 /dev/sda1 rw`,
    },
  });
  passes('the native snapshotter', { files: overlay, runtime: { config: { containerd: { snapshotter: 'native' } } } });
  passes('a runtime that tells nothing', {
    files: overlay,
    runtime: { config: { containerd: null, cni: null, sandboxImage: '' } },
  });
});

describe('a socket from outside', () => {
  const socket = '/run/containerd/containerd.sock';
  const mounted = (point: string) => ({
    [socket]: '',
    '/proc/self/mountinfo': `${ROOT_MOUNT}2 1 0:2 /x ${point} rw shared:2 - tmpfs tmpfs rw`,
  });
  const network = { connect: async () => {} };
  reports('the socket', { files: { ...CONTAINER, ...mounted(socket) } }, 'error runtime-outside-host OuterRuntime');
  reports(
    'all of /run',
    { files: { ...CONTAINER, ...mounted('/run') }, network },
    'error runtime-outside-host OuterRuntime',
  );
  passes('a volume for a runtime of its own', {
    files: { ...CONTAINER, ...mounted('/run/containerd'), '/proc/net/unix': `0: 2 0 10000 1 01 555 ${socket}\n` },
    links: { '/proc/50/fd/7': 'socket:[555]' },
    network,
  });
  passes('no container', { files: mounted(socket) });
});

describe('the cgroup driver', () => {
  const systemdRuntime = { systemdCgroup: true };
  passes('systemd throughout', { init: SYSTEMD, runtime: systemdRuntime, ...chosen('cgroupDriver', 'systemd') });
  passes("the cluster's, on another init", { kubelet: { cgroupDriver: 'systemd' }, subject: WORKER });
  passes('cgroupfs under systemd, by choice', { init: SYSTEMD, ...chosen('cgroupDriver', 'cgroupfs') });
  reports('cgroupfs under systemd', { init: SYSTEMD }, 'warning cgroup-driver-unsuited CgroupDriver');
  reports(
    "the runtime's needs systemd",
    { runtime: systemdRuntime },
    'error cgroup-driver-needs-systemd CgroupDriver',
    '"driver":"cgroupfs"',
  );
  reports(
    "the kubelet's needs systemd",
    chosen('cgroupDriver', 'systemd'),
    'error cgroup-driver-needs-systemd CgroupDriver',
    'line 9',
  );
  reports(
    'they disagree',
    { init: SYSTEMD, ...chosen('cgroupDriver', 'systemd') },
    'error cgroup-driver-mismatch CgroupDriver',
    '"driver":"systemd"',
  );
  reports(
    'the runtime overrules',
    { init: SYSTEMD, runtime: { ...systemdRuntime, announcesDriver: true }, ...chosen('cgroupDriver', 'cgroupfs') },
    'warning cgroup-driver-mismatch CgroupDriver',
  );

  const patch = {
    '/patches/kubeletconfiguration+json.json': '[{"op":"replace","path":"/cgroupDriver","value":"systemd"}]',
  };
  test.each<[string, Difference, string]>([
    [
      "the runtime's, over the cluster's and the init's",
      { init: SYSTEMD, kubelet: { cgroupDriver: 'systemd' } },
      'cgroupfs',
    ],
    ["the init's, where the runtime does not tell", { init: SYSTEMD, runtime: { state: 'down' } }, 'systemd'],
    ["the user's document", chosen('cgroupDriver', 'systemd'), 'systemd'],
    ['an argument', { node: kubeletArguments({ 'cgroup-driver': 'systemd' }) }, 'systemd'],
    [
      'a patch',
      { files: patch, kubelet: { cgroupDriver: 'systemd' }, subject: { patchesDirectory: '/patches' } },
      'systemd',
    ],
  ])('a node takes %s', async (_name, difference, driver) => {
    const { host, subject } = preflightNode(difference);
    const settings = { ...subject.cluster, node: subject.node, patchesDirectory: subject.patchesDirectory };
    expect(await nodeCgroupDriver({ ...subject, host, settings })).toBe(driver);
  });
});

describe('images and pods', () => {
  const offline = (lacks: (image: string) => boolean) => ({ lacks, pull: async () => 'connect: connection refused' });
  const noKubeProxy = offline((image) => image.includes('kube-proxy'));
  reports(
    'no sandbox image',
    { runtime: offline((image) => image === SANDBOX_IMAGE) },
    'error sandbox-image-unavailable SandboxImage',
    SANDBOX_IMAGE,
  );
  passes("only the runtime's pause image", { runtime: offline((image) => image.endsWith('pause:3.10.1')) });
  reports('no kube-proxy', { runtime: noKubeProxy }, 'error registry-unreachable ImagePull');
  reports(
    'no kube-proxy for a worker',
    { runtime: noKubeProxy, subject: WORKER },
    'error registry-unreachable ImagePull',
  );
  passes('the same in a cluster without it', {
    runtime: noKubeProxy,
    subject: WORKER,
    cluster: { proxy: { disabled: true } },
  });
  passes('no etcd for a worker', { runtime: offline((image) => image.includes('etcd')), subject: WORKER });
  reports(
    'no pulling allowed',
    { runtime: noKubeProxy, node: { imagePullPolicy: 'Never' } },
    'warning image-absent ImagePull',
  );
  reports(
    'no pod starts',
    { runtime: { sandboxError: 'runc: exit 1' }, subject: WORKER },
    'error sandbox-cannot-start Sandbox',
    'runc: exit 1',
  );

  reports(
    'a sandbox image that it does not name',
    { runtime: { config: { sandboxImage: '' }, sandboxError: 'failed to get sandbox image "x"' } },
    'error sandbox-image-unavailable SandboxImage',
  );

  test('a failed probe is reported once where the runtime does not name its sandbox image', async () => {
    const runtime = { config: { sandboxImage: '' }, sandboxError: 'failed to get sandbox image "x"' };
    const { run } = preflightNode({ subject: { ...WORKER, stage: 'host' }, runtime });
    expect((await run()).findings.map(({ id }) => id)).toEqual(['sandbox-image-unavailable']);
  });

  test("the probe is removed, and a killed run's too", async () => {
    const left = { id: 'old', state: 0, labels: { 'nodeboot.probe': 'true' }, metadata: {} };
    const { runtime, run } = preflightNode({ subject: WORKER, runtime: { sandboxes: [left] } });
    expect(await run()).toMatchObject({ status: 'unchanged', findings: [] });
    expect(runtime.effects).toContain('start the pod sandbox nodeboot-probe');
    expect(runtime.sandboxes).toEqual([]);
  });

  test('a runtime that runs a pod is not probed', async () => {
    const { runtime, run } = preflightNode({
      subject: WORKER,
      runtime: { sandboxes: [{ id: 'a', state: 0, labels: {}, metadata: {} }] },
    });
    await run();
    expect(runtime.effects).toEqual([]);
  });
});
