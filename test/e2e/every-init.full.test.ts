import { expect } from 'vitest';
import { configPath, expectPodRuns, initCluster, writeClusterConfig } from '../lab/cluster.ts';
import { initNames, type Init } from '../lab/disks.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { expectNoSystemdWords, reboot } from './support/any-init.ts';
import { alpineLike, BUSYBOX_WITH_SHIM, gentooLike, upstreamLike, voidLike } from './support/distribution-services.ts';

const KUBELET = '/usr/bin/kubelet';

async function expectNoKubelet(host: Host) {
  expect((await host.run(['pgrep', '-x', 'kubelet'])).status).toBe(1);
}

test.for(initNames)('init, a power cut and reset under %s', async (init, { lab }) => {
  const host = await lab.host('cp', { init });
  const made = await initCluster(host);
  await expectPodRuns(host);
  await reboot(host, made);
  await expectPodRuns(host);

  const again = await host.nodeboot('init', '--config', configPath, '--json');
  expect(JSON.parse(again.stdout)).toMatchObject({ ok: true, changed: false });
  const reset = await host.nodeboot('reset', '--force');
  expect(reset.status).toBe(0);
  await expectNoKubelet(host);
  await reboot(host, made);
  await expectNoKubelet(host);
  expect(await host.exists('/etc/nodeboot')).toBe(false);
  if (init !== 'systemd') [made, again, reset].forEach(expectNoSystemdWords);
});

test.for(initNames.filter((init) => init !== 'systemd'))(
  'a kubelet that cannot start is explained in the words of %s, with BusyBox and a stray systemctl',
  async (init, { lab }) => {
    const host = await lab.host('cp', {
      init,
      files: { '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--no-such-flag\n' },
    });
    await host.must(BUSYBOX_WITH_SHIM);
    await writeClusterConfig(host);
    const failed = await host.nodeboot('init', '--config', configPath);
    expect(failed.status).toBe(1);
    expect(failed.stderr).toContain('unknown flag: --no-such-flag');
    expect(failed.stderr).toContain('/var/log/kubelet/kubelet.log');
    const others = [await host.nodeboot('doctor'), await host.nodeboot('status')];
    expect(others.map(({ status }) => status)).toEqual([1, 1]);

    await host.must('rm /etc/default/kubelet');
    [failed, ...others, await initCluster(host)].forEach(expectNoSystemdWords);
    await expectPodRuns(host);
  },
);

test.for<[string, Init, Record<string, string>, boolean]>([
  ['the upstream unit', 'systemd', upstreamLike(KUBELET), false],
  ["Alpine's script", 'openrc', alpineLike(KUBELET), false],
  ["Gentoo's script", 'openrc', gentooLike(KUBELET), true],
  ["Void's directory", 'runit', voidLike(KUBELET), true],
])("init works with %s and keeps the user's flags", async ([, init, files, replaced], { lab }) => {
  const host = await lab.host('cp', { init, files });
  const { stderr } = await initCluster(host);
  expect(stderr.includes('service-replaced')).toBe(replaced);
  await expectPodRuns(host);
  expect(await host.kubectl('get', 'node', 'cp', '-o', 'jsonpath={.status.capacity.pods}')).toBe('77');

  expect((await host.nodeboot('reset', '--force')).status).toBe(0);
  for (const [path, content] of Object.entries(files)) expect(await host.read(path)).toBe(content);
});

test.for(['systemd', 'openrc'] as const)("kubeadm can manage nodeboot's service under %s", async (init, { lab }) => {
  const host = await lab.host('cp', { init });
  await initCluster(host);
  const before = await host.must('pgrep -x kubelet');
  await host.must(['kubeadm', 'init', 'phase', 'kubelet-start', '--config', configPath]);
  await eventually(async () => expect(await host.must('pgrep -x kubelet')).not.toBe(before));

  await host.must('kubeadm reset --force');
  await expectNoKubelet(host);
  await initCluster(host);
  await expectPodRuns(host);
});
