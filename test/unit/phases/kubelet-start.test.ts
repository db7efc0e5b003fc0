import { expect, test } from 'vitest';
import { SIGNATURE } from '../../../templates/services/paths.ts';
import { cleanHost, CONFIG, World } from '../support/simulation/world.ts';

const PREPARE = '/etc/nodeboot/kubelet-prepare.sh';
const SWAP_SCRIPT = '/etc/nodeboot/host.d/40-swap.sh';
const ADMINS = ['/etc/kubernetes/admin.conf', '/etc/kubernetes/super-admin.conf'];
const swap = { '/etc/fstab': 'UUID=1 none swap sw 0 0\n', [SWAP_SCRIPT]: `${SIGNATURE}\nswapoff -a\n` };

async function afterInit(files: Record<string, string>) {
  const world = new World(cleanHost(files));
  expect((await world.run('init')).failure).toBeUndefined();
  return world;
}

test("the service restores the settings that were found, and an earlier release's swap script gets its conditions", async () => {
  const world = await afterInit(swap);
  expect(world.read(PREPARE)).toMatch(
    /modprobe br_netfilter\n.*bridge-nf-call-iptables=1\n.*ip_forward=1\n.*swapoff -a/,
  );
  expect(world.read(SWAP_SCRIPT)).toContain('MemAvailable');

  await world.run('reset');
  const kubelet = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nfailSwapOn: false\n';
  await world.files.write('/root/cluster.yaml', `${CONFIG}---\n${kubelet}`, 0o600);
  const again = new World({ ...world.state(), objects: new Map() });
  expect((await again.run('init')).failure).toBeUndefined();
  expect(again.read(PREPARE)).not.toContain('swapoff');
  expect(again.read(SWAP_SCRIPT)).toBeUndefined();
});

test("in a container, the service leaves the outer host's modules and swap alone", async () => {
  const script = (await afterInit({ ...swap, '/.dockerenv': '' })).read(PREPARE);
  expect(script).toContain('ip_forward=1');
  expect(script).not.toMatch(/modprobe|swapoff/);
});

test("beside another static pod, the admins' kubeconfigs come before the kubelet, in place of empty directories", async () => {
  const directories = Object.fromEntries(ADMINS.map((path) => [`${path}/`, '']));
  const world = new World(cleanHost({ '/etc/kubernetes/manifests/kube-vip.yaml': 'kind: Pod', ...directories }));
  const atStart: (string | undefined)[] = [];
  world.beforeEffect = (what) =>
    what.includes('kubeadm-flags.env') && atStart.push(...ADMINS.map((path) => world.read(path)));
  expect((await world.run('init')).failure).toBeUndefined();
  expect(atStart.slice(0, 2)).toEqual(ADMINS.map(() => expect.stringContaining('client-key-data')));
});
