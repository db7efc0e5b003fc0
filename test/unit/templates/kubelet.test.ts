import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { clusterKubeletConfig } from '../../../templates/kubelet-config.ts';
import { kubeletFlagsFile } from '../../../templates/kubelet-flags.ts';
import { failsWith, contextOn } from '../pki/support.ts';

async function flagsFile(node = {}, { worker = false, kubeletVersion = undefined as string | undefined } = {}) {
  const { settings } = await contextOn();
  const localAPIEndpoint = worker ? undefined : settings.localAPIEndpoint;
  const changed = { ...settings, localAPIEndpoint, node: { ...settings.node, ...node } };
  return kubeletFlagsFile(changed, { hostname: 'Node1', kubeletVersion });
}

test("a user's text stays text when a shell reads kubeadm-flags.env", async () => {
  const value = 'a="$HOME",b=`id`,c=$(id),d=\\n,e=<5%';
  const file = await flagsFile({ kubeletExtraArgs: [{ name: 'node-labels', value }] }, { kubeletVersion: 'v1.35.0' });
  const read = execFileSync('sh', ['-c', `${file}printf %s "$KUBELET_KUBEADM_ARGS"`], { encoding: 'utf8' });
  expect(read).toBe(`--node-labels=${value}`);
});

test('a value that would be split is refused', async () => {
  const kubeletExtraArgs = [{ name: 'v', value: '2\nOTHER=1' }];
  await expect(flagsFile({ kubeletExtraArgs })).rejects.toSatisfy(failsWith('kubelet-argument-splits'));
});

test('only a worker registers with its taints', async () => {
  const taints = [
    { key: 'a', value: 'b', effect: 'NoSchedule' },
    { key: 'c', effect: 'NoExecute' },
  ];
  expect(await flagsFile({ taints }, { worker: true })).toContain(
    ' --register-with-taints=a=b:NoSchedule,c:NoExecute"',
  );
  expect(await flagsFile({ taints })).not.toContain('taints');
});

test("defaults fill what is absent or empty, and never the user's false or zero", async () => {
  const { cluster } = (await contextOn()).settings;
  const kubelet = { staticPodPath: '', clusterDNS: null, rotateCertificates: false, healthzPort: 0, future: { a: 1 } };
  expect(clusterKubeletConfig({ cluster, kubelet })).toMatchObject({
    ...kubelet,
    staticPodPath: '/etc/kubernetes/manifests',
    clusterDNS: ['10.96.0.10'],
  });
});
