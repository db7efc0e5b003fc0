import { expect } from 'vitest';
import { joinCluster } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import { asControlPlane, initFirst } from './support/control-planes.ts';

test("a control plane that joins kubeadm's cluster reaches its kubelet without the administrators' group", async ({
  lab,
}) => {
  const files = { '/root/patches/kubeletconfiguration.yaml': 'maxpods: 200\n' };
  const [cp1, cp2] = await Promise.all([lab.host('cp1'), lab.host('cp2', { files })]);
  await initFirst(cp1, { tool: 'kubeadm' });

  const { stderr } = await joinCluster(cp2, cp1, { args: [...asControlPlane, '--patches', '/root/patches'] });

  expect(stderr).toContain('kubeletconfiguration.yaml, line 1: maxpods');
  const subject = await cp2.must('openssl x509 -noout -subject -in /etc/kubernetes/pki/apiserver-kubelet-client.crt');
  expect(subject).toMatch(/^subject=CN ?= ?kube-apiserver-kubelet-client$/);
  const kubectl = (...words: string[]) =>
    eventually(() => cp2.kubectl(`--server=https://${cp2.address}:6443`, ...words));
  expect(await kubectl('logs', '-n', 'kube-system', 'etcd-cp2', '--tail=1')).not.toBe('');
  const running = JSON.parse(await kubectl('get', '--raw', '/api/v1/nodes/cp2/proxy/configz'));
  expect(running.kubeletconfig.maxPods).toBe(200);
});
