import { expect } from 'vitest';
import { configPath, writeClusterConfig } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';

const FORWARDING = '/proc/sys/net/ipv4/ip_forward';
const DISABLE = { systemd: 'systemctl disable containerd', openrc: 'rc-update del containerd default' };

test.for(['systemd', 'openrc'] as const)('under %s, what was on for one boot comes back', async (init, { lab }) => {
  const host = await lab.host('cp', { init, images: false });
  await host.must(DISABLE[init]);
  await writeClusterConfig(host);
  for (const phase of ['certs ca', 'kubeconfig kubelet', 'kubelet-start']) {
    await host.must(`nodeboot init phase ${phase} --config ${configPath}`);
  }

  await host.powerCut();
  await eventually(() => host.must('ctr version && pgrep -x kubelet'));

  // The lab turns forwarding on at each boot, so it is lost by hand here. The private mount is the operator's.
  await host.must(`echo 0 >${FORWARDING}; mount -t tmpfs --make-private tmpfs /mnt; kill $(pgrep -x kubelet)`);
  await eventually(async () => expect(await host.must(`cat ${FORWARDING}`)).toBe('1'));
  expect(await host.must('findmnt -no PROPAGATION /mnt')).toBe('private');

  await host.must(DISABLE[init]);
  const { stdout } = await host.nodeboot('doctor', '--json');
  expect(JSON.parse(stdout).findings).toContainEqual(
    expect.objectContaining({ id: 'runtime-not-enabled', severity: 'error' }),
  );
});
