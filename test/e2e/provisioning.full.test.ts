// The examples of docs/provisioning.md, run by real cloud-init and Ansible on bare hosts that download a release.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { expectPodRuns, initCluster, joinArguments } from '../lab/cluster.ts';
import { inits, layer } from '../lab/disks.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab } from '../lab/fixture.ts';
import { cniConfig } from '../lab/host-files.ts';
import { checkout } from '../lab/machine.ts';
import { ansibleLayer } from './support/ansible.ts';
import { packageRelease } from './support/release.ts';

const RELEASE = 'https://github.com/example/nodeboot/releases/download/v0';
const page = readFileSync(join(checkout, 'docs/provisioning.md'), 'utf8');

const shared = sharedLab(async (lab) => {
  const [cp, site, { folder }] = await Promise.all([
    ansibleLayer().then((ansible) => lab.host('cp', { layers: [ansible], number: 11 })),
    lab.site(),
    packageRelease(lab, RELEASE),
  ]);
  const published = RELEASE.replace('https:/', '/srv/site');
  await lab.gateway.must(['mkdir', '-p', published]);
  await execa`cp --recursive --no-target-directory ${folder} ${join(lab.gateway.rootfs, published)}`;
  await initCluster(cp);
  const [ENDPOINT, , TOKEN, , HASH] = await joinArguments(cp);
  const words = { RELEASE, ENDPOINT, TOKEN, HASH };
  const example = (title: string) =>
    new RegExp(`## ${title}\\n\\n\`\`\`yaml\\n([^\`]*)`)
      .exec(page)![1]
      .replace(/\b[A-Z]{4,}\b/g, (word) => words[word]);
  const bareHost = async (name: string, number: number, extra: string) => {
    const files = { '/etc/cni/net.d/10-lab.conflist': cniConfig({ number, family: 'ipv4', forwarding: false }) };
    const host = await lab.host(name, { bare: true, node: false, layers: [extra], number, files });
    await site.admit(host);
    return host;
  };
  return { lab, cp, site, example, bareHost, token: TOKEN };
});

test('cloud-init joins a host at its first boot', async () => {
  const { cp, example, bareHost, token } = shared();
  // Only the seed directory is read, so that nothing asks for a metadata service.
  const settings =
    'datasource_list: [NoCloud]\nnetwork: {config: disabled}\nresize_rootfs: false\ngrowpart: {mode: "off"}';
  const script = `echo '${settings}' >/etc/cloud/cloud.cfg.d/99-lab.cfg; touch /etc/cloud/cloud-init.disabled`;
  const host = await bareHost('cloud', 12, await layer('cloud-init', `cloud-init ${inits.systemd.packages}`, script));
  await host.write('/var/lib/cloud/seed/nocloud/user-data', example('cloud-init'));
  await host.write('/var/lib/cloud/seed/nocloud/meta-data', 'instance-id: one\n');
  await host.must('rm /etc/cloud/cloud-init.disabled');

  await host.powerOff();
  await host.powerOn({ waitForRuntime: false });
  await eventually(() => host.exists('/run/cloud-init/result.json'), { timeoutMs: 300_000 });

  const log = await host.read('/var/log/cloud-init-output.log');
  expect(JSON.parse(await host.read('/run/cloud-init/result.json')).v1.errors, log).toEqual([]);
  expect(log).not.toContain(token);
  expect(await host.exists('/root/join-token')).toBe(false);
  expect(await host.nodeboot('status')).toMatchObject({ status: 0 });
  await expectPodRuns(cp, host.name);
});

test('Ansible joins a host, and its second run reports no change', async () => {
  const { cp, example, bareHost } = shared();
  const host = await bareHost('worker', 13, await ansibleLayer());
  const key = await cp.must("ssh-keygen -qt ed25519 -N '' -f /root/.ssh/id_ed25519; cat /root/.ssh/id_ed25519.pub");
  await host.write('/root/.ssh/authorized_keys', key);
  await host.must('systemctl start ssh');
  await cp.write('/root/inventory', `[workers]\n${host.address}\n`);
  await cp.write('/root/play.yml', example('Ansible'));
  const env = { LC_ALL: 'C.UTF-8', ANSIBLE_HOST_KEY_CHECKING: 'false' };
  const play = async () =>
    (await cp.sh('ansible-playbook -i inventory play.yml </dev/null 2>&1 | cat', { env })).stdout;

  expect(await play()).toMatch(/changed=2 +unreachable=0 +failed=0/);
  await expectPodRuns(cp, host.name);
  expect(await play()).toMatch(/ok=3 +changed=0 +unreachable=0 +failed=0/);
});

test('install.sh needs no more than BusyBox', async () => {
  const { lab, site } = shared();
  const host = await lab.host('small', { init: 'none', bare: true, node: false, number: 14 });
  const url = RELEASE.replace('https:/', site.mirror);
  await host.must('mkdir /opt/small; busybox --install -s /opt/small; echo old >/usr/local/bin/nodeboot');

  await host.must(`export PATH=/opt/small NODEBOOT_URL=${url}; wget -qO- ${url}/install.sh | sh`);

  expect(await host.must('nodeboot version -o short; cat /usr/local/bin/nodeboot.previous')).toMatch(/^v\d.*\nold$/);
});
