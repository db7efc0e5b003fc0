// Real Ansible, over real SSH, runs the same playbooks against the link and against kubeadm.
import { join } from 'node:path';
import { expect } from 'vitest';
import { expectPodRuns } from '../lab/cluster.ts';
import { etcdTag, release } from '../lab/disks.ts';
import { test } from '../lab/fixture.ts';
import { ansibleLayer } from './support/ansible.ts';
import { linkAsKubeadm, OWN_CONFIG, OWN_ENV, OWN_UNIT } from './support/own-kubelet.ts';

const [OLD, NEW] = ['1.33.4', '1.34.3'];
const CERT_DIR = '/etc/kubernetes/ssl';

test.for(['nodeboot', 'kubeadm'])(
  '%s installs, renews, upgrades and resets a cluster',
  { timeout: 1_800_000 },
  async (tool, { lab }) => {
    const [ansible, next] = await Promise.all([ansibleLayer(), release(NEW)]);
    const binds = { '/opt/playbooks': join(import.meta.dirname, 'ansible') };
    const options = { kubernetes: OLD, moreImages: [next.images], layers: [ansible], binds };
    const hosts = await Promise.all(['cp1', 'cp2', 'worker'].map((name) => lab.host(name, options)));
    const [cp1, cp2] = hosts;
    const key = await cp1.must("ssh-keygen -qt ed25519 -N '' -f /root/.ssh/id_ed25519; cat /root/.ssh/id_ed25519.pub");
    for (const host of hosts) {
      await host.write('/root/.ssh/authorized_keys', key);
      await host.must(
        `mkdir -p ${CERT_DIR} /etc/kubernetes/manifests; ln -s ssl /etc/kubernetes/pki; systemctl start ssh`,
      );
      if (tool === 'nodeboot') await linkAsKubeadm(host);
    }

    const admin = '/etc/kubernetes/admin.conf';
    const vars = {
      admin,
      kubectl: `kubectl --kubeconfig ${admin}`,
      config: '/etc/kubernetes/kubeadm-config.yaml',
      cert_dir: CERT_DIR,
      etcd_tag: etcdTag,
      programs: next.programs,
      ignored: tool === 'kubeadm' ? 'SystemVerification,CreateJob,CoreDNSUnsupportedPlugins,CoreDNSMigration' : '',
      ansible_python_interpreter: '/usr/bin/python3',
      ansible_ssh_common_args: '-o StrictHostKeyChecking=accept-new',
    };
    const inventory = {
      all: { vars, hosts: Object.fromEntries(hosts.map(({ name, address }) => [name, { ansible_host: address }])) },
      control_plane: { hosts: { cp1: null, cp2: null } },
    };
    await cp1.write('/root/inventory.json', JSON.stringify(inventory));
    const env = {
      LC_ALL: 'C.UTF-8',
      ANSIBLE_PIPELINING: 'true',
      ANSIBLE_GATHERING: 'explicit',
      ANSIBLE_ANY_ERRORS_FATAL: 'true',
    };
    const play = (name: string, version: string) =>
      cp1.must(
        `ansible-playbook -i inventory.json -e version=${version} /opt/playbooks/${name}.yml </dev/null >play.log 2>&1 || { tail -n 40 play.log >&2; exit 1; }`,
        { env },
      );
    const ofNodes = (path: string) => cp1.kubectl('get', 'nodes', '-o', `jsonpath={.items[*]${path}}`);
    const onEach = (command: string) => Promise.all(hosts.map((host) => host.must(command)));
    const ownFiles = `sha256sum ${OWN_UNIT} ${OWN_ENV} ${OWN_CONFIG}; systemctl is-enabled kubelet`;

    await play('cluster', OLD);
    const supplied = await onEach(ownFiles);
    expect([await ofNodes('.status.capacity.pods'), await ofNodes('.metadata.labels.from')]).toEqual([
      '77 77 77',
      'unit unit unit',
    ]);

    const certificate = () => cp2.read(`${CERT_DIR}/front-proxy-client.crt`);
    const before = await certificate();
    await play('renew', OLD);
    expect(await certificate()).not.toBe(before);

    await play('upgrade', NEW);
    expect(await ofNodes('.status.nodeInfo.kubeletVersion')).toBe(`v${NEW} v${NEW} v${NEW}`);
    for (const { address } of [cp1, cp2]) {
      expect(await cp1.kubectl(`--server=https://${address}:6443`, 'get', '--raw', '/version')).toContain(`"v${NEW}"`);
    }
    await expectPodRuns(cp1, 'worker');

    await play('reset', NEW);
    expect(await onEach(ownFiles)).toEqual(supplied);
    expect(await onEach(`find /etc/kubernetes/manifests ${CERT_DIR}/ -type f`)).toEqual(['', '', '']);
  },
);
