import { expect, test } from 'vitest';
import { withRootCause } from '../../../src/diagnosis/system/root-cause.ts';
import { errorFinding } from '../../../src/model/finding.ts';
import { advice } from '../../../src/model/remedy.ts';
import { fakeHost } from '../support/fake-host.ts';

const SERVICE = '/sys/fs/cgroup/system.slice/containerd.service';
const mounts = (...lines: string[]) =>
  [
    '1 0 8:1 / / rw - ext4 /dev/sda1 rw',
    '2 1 0:2 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw',
    ...lines.map((line, index) => `${index + 3} 1 8:2 / ${line} - ext4 /dev/sda2 rw`),
  ].join('\n');
const HEALTHY = {
  '/proc/self/mountinfo': mounts(),
  '/proc/7/stat': `7 (containerd) S 1 ${'0 '.repeat(20)}`,
  '/proc/7/cgroup': '0::/system.slice/containerd.service\n',
  '/proc/7/limits': 'Max open files            1048576              1048576              files\n',
  [`${SERVICE}/pids.current`]: '40\n',
  [`${SERVICE}/pids.max`]: 'max\n',
  [`${SERVICE}/memory.current`]: '60000000\n',
  '/var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots/1/': '',
  '/var/lib/cni/networks/net/10.244.0.2': 'aaaa\r\neth0',
  '/var/lib/cni/results/net-aaaa-eth0': '{}',
};

async function explain(error: string, files = {}) {
  const finding = errorFinding('sandbox-cannot-start', `${error}.`, { remedies: [advice('A guess.')] });
  return withRootCause(fakeHost({ files: { ...HEALTHY, ...files } }), finding);
}

test.each<[string, object, string]>([
  [
    'fork: resource temporarily unavailable',
    { [`${SERVICE}/pids.max`]: '50' },
    'containerd has a limit of 50 processes',
  ],
  [
    'pthread_create failed',
    { '/var/lib/kubelet/config.yaml': 'podPidsLimit: 8' },
    'podPidsLimit allows each pod only 8',
  ],
  ['accept: too many open files', { '/proc/7/limits': 'Max open files  64  64  files' }, 'a limit of 64 open files'],
  [
    'inotify_init: too many open files',
    { '/proc/sys/fs/inotify/max_user_instances': '128' },
    'fs.inotify.max_user_instances, which is 128',
  ],
  [
    'runc: signal: killed',
    { [`${SERVICE}/memory.max`]: String(64 << 20), [`${SERVICE}/memory.events`]: 'oom 2\noom_kill 2' },
    'a limit of 64 MiB of memory',
  ],
  [
    'mkdir /var/lib/containerd/x: read-only file system',
    { '/proc/self/mountinfo': mounts('/var/lib ro') },
    '/var/lib is mounted read-only',
  ],
  ['exec /pause: permission denied', { '/proc/self/mountinfo': mounts('/var rw,noexec') }, '/var is mounted noexec'],
  [
    'no IP addresses available in range set',
    { '/var/lib/cni/networks/net/10.244.0.3': 'bbbb\r\neth0' },
    '1 of the 2 addresses in /var/lib/cni/networks/net',
  ],
])('"%s" is traced only on a host that shows the cause', async (error, files, cause) => {
  const found = await explain(error, files);
  expect(found.cause).toContain(cause);
  expect(found.remedies).not.toContainEqual(advice('A guess.'));
  expect((await explain(error)).cause).toBe(`${error}.`);
});

const LIMITS_HIT = {
  [`${SERVICE}/pids.max`]: '90',
  [`${SERVICE}/pids.events`]: 'max 3',
  [`${SERVICE}/memory.max`]: String(64 << 20),
  [`${SERVICE}/memory.events`]: 'oom_kill 1',
};

test.each([
  'runc did not terminate successfully: exit status 134',
  'failed to create shim task: ttrpc: closed',
  'failed to start shim: start failed: : exit status 2',
])('"%s" gets each limit that was ever hit, and keeps its own fix', async (error) => {
  const found = await explain(error, LIMITS_HIT);
  expect(found.cause).toMatch(/containerd has a limit of 90 processes.*a limit of 64 MiB of memory/);
  expect(found.remedies.at(-1)).toEqual(advice('A guess.'));
  expect((await explain(error)).cause).toBe(`${error}.`);
});

test('a shim that is missing is not blamed on a limit', async () => {
  const error = 'failed to start shim: runtime "io.containerd.runc.v2" binary not installed';
  expect((await explain(error, LIMITS_HIT)).cause).toBe(`${error}.`);
});

test('a snapshot is called lost only if its directory is gone', async () => {
  const error = (id: number) =>
    `open /var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots/${id}: no such file or directory`;
  expect((await explain(error(2))).cause).toContain('files are missing from /var/lib/containerd');
  expect((await explain(error(1))).cause).toBe(`${error(1)}.`);
});

test.each([
  'load config: blob not found',
  'open /usr/share/nginx/html/env.js: read-only file system',
  'exec: "/tmp/run.sh": permission denied',
  'cloudwatch-agent: write /data/log: no space left on device',
])('the host is not blamed for a workload\'s "%s"', async (error) => {
  const files = {
    ...HEALTHY,
    '/usr/': '',
    '/tmp/': '',
    '/proc/self/mountinfo': mounts('/usr ro', '/tmp rw,noexec'),
    '/proc/sys/fs/inotify/max_user_watches': '8192',
  };
  const finding = errorFinding('workload-crash-loop', error);
  expect(await withRootCause(fakeHost({ files }), finding, { isWorkload: true })).toBe(finding);
});
