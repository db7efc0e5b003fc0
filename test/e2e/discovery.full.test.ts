import { expect, test } from 'vitest';
import { expectNodeReady, initCluster } from '../lab/cluster.ts';
import { sharedLab } from '../lab/fixture.ts';

const shared = sharedLab(async (lab) => {
  const cp = await lab.host('cp');
  await initCluster(cp);
  const bare = await cp.kubectl('-n', 'kube-public', 'get', 'cm', 'cluster-info', '-o=jsonpath={.data.kubeconfig}');
  return { lab, cp, bare };
});

test('a file without credentials joins with a TLS bootstrap token', async () => {
  const { lab, cp, bare } = shared();
  const worker = await lab.host('by-file', { files: { '/root/cluster.conf': bare } });
  const join = ['nodeboot', 'join', '--discovery-file', '/root/cluster.conf'];
  expect(await worker.run(join)).toMatchObject({ status: 3, stderr: expect.stringContaining('--tls-bootstrap-token') });
  await worker.must([...join, '--tls-bootstrap-token', await cp.must('nodeboot token create')]);
  await expectNodeReady(cp, worker.name);
});

test('a file that is served over HTTPS joins with the client certificate in it', async () => {
  const { lab, cp } = shared();
  const identity = '--client-name joiner --org system:bootstrappers:kubeadm:default-node-token';
  await cp.must(`kubeadm kubeconfig user ${identity} >/root/joiner.conf`);
  await cp.write(
    '/root/serve.cjs',
    `const read = (path) => require('fs').readFileSync(path);
     const tls = { cert: read('/etc/kubernetes/pki/apiserver.crt'), key: read('/etc/kubernetes/pki/apiserver.key') };
     require('https').createServer(tls, (_, response) => response.end(read('/root/joiner.conf'))).listen(8443);`,
  );
  await cp.must('systemd-run $(command -v node) /root/serve.cjs');

  const worker = await lab.host('by-url', { files: { '/root/ca.crt': await cp.read('/etc/kubernetes/pki/ca.crt') } });
  await worker.must(`NODE_EXTRA_CA_CERTS=/root/ca.crt nodeboot join --discovery-file https://${cp.address}:8443/c`);
  await expectNodeReady(cp, worker.name);
});
