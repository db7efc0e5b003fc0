import { expect, test } from 'vitest';
import { sharedLab } from '../lab/fixture.ts';

const SECRET = '7f2m0c4v8b1n6z5w';
const header = (kind: string) => `apiVersion: kubeadm.k8s.io/v1beta4\nkind: ${kind}Configuration\n`;

const files = {
  '/root/init.yaml': `${header('Cluster')}podSubnet: 10.244.0.0/16\nnetworking:\n  serviceSubnet: 10.96.0.0\n`,
  '/root/join.yaml': `${header('Join')}discovery:\n  bootstrapToken:\n    token: TOOLONG.${SECRET}\n`,
  '/root/reset.yaml': `${header('Reset')}force: true\ncertificateDir: /etc/kubernetes/pki\n`,
  '/root/phases.yaml': `${header('Init')}skipPhases:\n- addon/kubeproxy\n`,
  '/etc/kubernetes/pki/ca.crt': 'what a reset would remove',
};
const shared = sharedLab(async (lab) => ({ host: await lab.host('node', { init: 'openrc', images: false, files }) }));

const LISTING =
  'find /etc /root /var/lib /run/nodeboot* -xdev -path /var/lib/containerd -prune -o -printf "%p %s %T@\\n" | sort';

test.each([
  ['init --config init.yaml', ['init.yaml, line 3: podSubnet', 'init.yaml, line 5: networking.serviceSubnet']],
  ['init phase certs all --config - <init.yaml', ['standard input, line 3: podSubnet']],
  ['init --config phases.yaml', ['addon/kube-proxy']],
  ['init --config absent.yaml', ['absent.yaml: there is no such file']],
  ['init --pod-network-cidr=10.244.0.0 --token-ttl 1d', ['--pod-network-cidr: networking.podSubnet', '--token-ttl:']],
  ['init --pod-cidr 10.244.0.0/16', ['--pod-cidr']],
  ['join --config join.yaml', ['join.yaml, line 5: discovery.bootstrapToken.token']],
  [`join 10.77.0.1:6443 --token abc123.${SECRET}`, ['--discovery-token-ca-cert-hash']],
  ['reset --config reset.yaml', ['reset.yaml, line 4: certificateDir', 'certificatesDir']],
])('nodeboot %s: status 3, the place, and nothing written', async (words, expected) => {
  const { host } = shared();
  const before = await host.sh(LISTING);

  const { status, stdout, stderr } = await host.sh(`cd /root && nodeboot ${words}`);

  expect({ status, stdout }).toEqual({ status: 3, stdout: '' });
  for (const text of expected) expect(stderr).toContain(text);
  expect(stderr).not.toContain(SECRET);
  expect(before.stdout).toContain('/etc/kubernetes/pki/ca.crt');
  expect((await host.sh(LISTING)).stdout).toBe(before.stdout);
});

test('with --json the same problems are findings', async () => {
  const { status, stdout } = await shared().host.nodeboot('init', '--config', '/root/init.yaml', '--json');
  expect(status).toBe(3);
  expect(JSON.parse(stdout)).toMatchObject({
    ok: false,
    changed: false,
    findings: [{ id: 'config-unknown-field' }, { id: 'config-invalid-value' }],
  });
});
