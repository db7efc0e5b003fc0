import { expect } from 'vitest';
import { initNames } from '../lab/disks.ts';
import { test } from '../lab/fixture.ts';
import { CONTAINERD_CONFIG, preflight } from './support/preflight.ts';

test.for(initNames)('a healthy %s host gets no warning', async (init, { lab }) => {
  const host = await lab.host('node', { init });
  expect(await preflight(host)).toMatchObject({ status: 0, changed: false, findings: [] });
});

test('several faults are refused together, each by its cause', async ({ lab }) => {
  const host = await lab.host('node', { init: 'runit' });
  await host.must(`
    rm /dev/kmsg /usr/sbin/runc /usr/bin/runc -f
    busybox httpd -p 6443 -h /tmp </dev/null >/dev/null 2>&1
    printf 'Filename Type Size Used Priority\\n/swapfile file 2097148 0 -2\\n' >/run/swaps
    mount --bind /run/swaps /proc/swaps`);
  const { status, problems, text } = await preflight(host, [], {
    init: { localAPIEndpoint: { advertiseAddress: '10.77.0.99' } },
  });
  expect(problems).toEqual(['address-not-local', 'kmsg-unavailable', 'port-in-use', 'program-missing', 'swap-enabled']);
  expect(status).toBe(2);
  expect(text).toMatch(/6443 is in use by busybox \(process \d+\)/);
  expect(text).toMatch(/Install runc from its release.*nodeboot install/s);
  expect(await host.exists('/etc/kubernetes')).toBe(false);
});

test('--fix is previewed, mends the host, and then has nothing to do', async ({ lab }) => {
  const host = await lab.host('node', { init: 'openrc', forwarding: false, files: { '/etc/lab-private-mounts': '' } });
  await host.must(`
    rc-service containerd stop && rc-update del containerd default
    sed -i -e 's/SystemdCgroup = false/SystemdCgroup = true # by hand/' -e '1a disabled_plugins = ["io.containerd.grpc.v1.cri"]' ${CONTAINERD_CONFIG}`);
  const broken = await host.read(CONTAINERD_CONFIG);
  const faults = { status: 2, problems: ['forwarding-off', 'mounts-not-shared', 'runtime-not-running'] };
  expect(await preflight(host)).toMatchObject(faults);

  expect(await preflight(host, ['--dry-run'])).toMatchObject({ ...faults, ok: false, preview: { files: [] } });
  const preview = await preflight(host, ['--fix', '--dry-run']);
  expect(preview).toMatchObject({ status: 0, problems: [], text: expect.stringContaining('net.ipv4.ip_forward') });
  expect(await preflight(host)).toMatchObject(faults);

  const fixed = await preflight(host, ['--fix']);
  expect(fixed).toMatchObject({ status: 0, changed: true, problems: [] });
  expect(await host.read(/keeping a copy in (\S+?)\."/.exec(fixed.text)![1])).toBe(broken);
  expect(await host.read(CONTAINERD_CONFIG)).toBe(
    broken.replace('true # by', 'false # by').replace('["io.containerd.grpc.v1.cri"]', '[]'),
  );
  expect(await preflight(host, ['--fix'])).toMatchObject({ status: 0, changed: false, findings: [] });
});
