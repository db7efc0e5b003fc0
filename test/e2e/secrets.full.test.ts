import { expect, test } from 'vitest';
import { configPath, writeClusterConfig } from '../lab/cluster.ts';
import { layer } from '../lab/disks.ts';
import { sharedLab } from '../lab/fixture.ts';

const [FIRST, SECOND] = ['k3x9qa.7f2m0c4v8b1n6z5w', 'z3x9qa.1f2m0c4v8b1n6z5w'];
const KEY = 'c0de'.repeat(16);
const settings = (value: string) => ({
  cluster: {
    controlPlaneEndpoint: '10.77.0.11:6443',
    apiServer: { extraEnvs: ['AWS_SECRET_ACCESS_KEY', 'DB_DSN'].map((name) => ({ name, value })) },
  },
});

const shared = sharedLab(async (lab) => {
  const layers = [await layer('myhostname', 'libnss-myhostname')];
  const cp = await lab.host('cp', {
    layers,
    files: { '/root/first': FIRST, '/root/second': SECOND, '/root/key': KEY },
  });
  await writeClusterConfig(cp, settings('two PLANTED words'));
  const flags = '--token-file first --certificate-key-file key --upload-certs';
  return { cp, printed: await cp.must(`nodeboot init --config ${configPath} ${flags}`) };
});

test('every command that takes a token or a key takes it from a file', async () => {
  const { cp, printed } = shared();
  for (const secret of [FIRST, KEY]) expect(printed).toContain(secret);
  const join = await cp.must(
    'nodeboot token create --token-file second --print-join-command --certificate-key-file key',
  );
  for (const secret of [SECOND, KEY]) expect(join).toContain(secret);
  await cp.must('nodeboot kubeconfig user --client-name me --token-file - <second >me.conf');
  expect(await cp.must('kubectl --kubeconfig me.conf auth whoami')).toContain('system:bootstrap:z3x9qa');
  await cp.must('nodeboot token delete --token-file second');
  expect(await cp.must('nodeboot token list')).not.toContain(SECOND);
});

test.each([
  'init --token',
  'init phase bootstrap-token --token',
  'token create',
  'kubeconfig user --client-name me --token',
  'join 10.77.0.11:6443 --discovery-token-unsafe-skip-ca-verification --token',
])('%s refuses the example token', async (words) => {
  const { status, output } = await shared().cp.sh(`nodeboot ${words} abcdef.0123456789abcdef`);
  expect({ status, output }).toEqual({ status: 3, output: expect.stringContaining('[token-public]') });
  expect(output).not.toContain('0123456789abcdef');
});

test.each([
  `reconfigure --config ${configPath} --dry-run`,
  `reconfigure --config ${configPath} --dry-run --json`,
  `init --config ${configPath} --json || true`,
  'upgrade apply v1.34.3 --print-config --dry-run',
  'doctor --bundle report.tar.gz || true; tar -xzOf report.tar.gz',
])('%s names a variable, and never shows its value', async (words) => {
  const { cp } = shared();
  await writeClusterConfig(cp, settings('other PLANTED words'));
  const { output } = await cp.sh(`nodeboot ${words}`);
  expect(output).toContain('DB_DSN');
  expect(output.split('\n').filter((line) => line.includes('PLANTED'))).toEqual([]);
});

test('a name that only another source of nsswitch.conf knows is found', async () => {
  const { cp } = shared();
  await cp.must(
    `sed 's|server: .*|server: https://api.localhost:6443\\n    tls-server-name: kubernetes|' /etc/kubernetes/admin.conf >nss.conf`,
  );
  await cp.write('/etc/nsswitch.conf', 'hosts: files myhostname\n');
  expect(await cp.must('nodeboot token list --kubeconfig nss.conf')).toContain(FIRST);
});
