import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { expectPodRuns, initCluster, joinCluster } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';
import { succeeded } from '../lab/running.ts';
import { freshControlPlaneJoin, initFirst } from './support/control-planes.ts';
import { commandLineOf, editByHand, EDITED_FILES, editYaml, expectEditsHold } from './support/hand-edits.ts';
import * as life from './support/lifecycle.ts';

const [OLD, NEW] = ['1.33.4', '1.34.3'];
const ARCHIVE = '/root/cluster.tar.gz';

test("kubeadm's edited cluster gets a SAN, is upgraded and renewed, and comes back on a fresh host", async ({
  lab,
}) => {
  const [cp, worker] = await Promise.all([
    lab.host('cp', { kubernetes: OLD, files: EDITED_FILES, number: 11 }),
    lab.host('worker', { kubernetes: OLD, number: 12 }),
  ]);
  await initCluster(cp, { tool: 'kubeadm' });
  await joinCluster(worker, cp, { tool: 'kubeadm' });
  const expectWitnesses = await life.plantWitnesses(cp, 'worker');
  await editByHand(cp);
  await editYaml(worker, '/var/lib/kubelet/config.yaml', (config) => (config.maxPods = 150));
  await cp.kubectl('-n', 'kube-system', 'scale', 'deployment/coredns', '--replicas=1');
  const corefile = () => cp.kubectl('-n', 'kube-system', 'get', 'cm', 'coredns', '-o', 'jsonpath={.data.Corefile}');
  const Corefile = (await corefile()).replace('errors', 'errors\n    log');
  await cp.kubectl('-n', 'kube-system', 'patch', 'cm', 'coredns', '-p', JSON.stringify({ data: { Corefile } }));

  const apiServer = await life.processOf(cp, 'kube-apiserver');
  const stored = parse(await life.storedConfiguration(cp));
  await cp.write('/root/san.yaml', stringify({ ...stored, apiServer: { certSANs: ['api.lab.invalid'] } }));
  const reconfigured = await life.outcomeOf(cp, ['reconfigure', '--config', '/root/san.yaml', '--yes']);
  expect(reconfigured).toMatchObject({ restarts: [], ids: [] });
  expect(await life.askAs(cp, 'api.lab.invalid')).toBe('ok');
  expect(await life.processOf(cp, 'kube-apiserver')).toBe(apiServer);
  await expectEditsHold(cp);

  await Promise.all([cp, worker].map((host) => host.installKubernetes(NEW, [])));
  await life.outcomeOf(cp, ['upgrade', 'apply', `v${NEW}`, '--yes']);
  await expectEditsHold(cp);
  for (const host of [cp, worker]) {
    await host.installKubernetes(NEW);
    await life.outcomeOf(host, ['upgrade', 'node', '--ignore-preflight-errors=NodeDrained']);
  }
  const ofNodes = (field) => cp.kubectl('get', 'nodes', '-o', `jsonpath={..${field}}`);
  expect(await ofNodes('kubeletVersion')).toBe(`v${NEW} v${NEW}`);
  await expect.poll(() => ofNodes('capacity.pods'), { timeout: 60_000 }).toBe('200 150');
  await expectEditsHold(cp);

  expect((await life.outcomeOf(cp, ['certs', 'renew', 'all'])).renewed.length).toBeGreaterThan(10);
  await expectEditsHold(cp);
  expect(await corefile()).toBe(Corefile);

  await life.outcomeOf(cp, ['backup', ARCHIVE]);
  const archive = await life.download(cp, ARCHIVE);
  await cp.destroy();
  const fresh = await lab.host('fresh', { init: 'openrc', number: 11 });
  await fresh.write(ARCHIVE, archive);
  await life.outcomeOf(fresh, ['restore', ARCHIVE, '--yes']);
  await expectEditsHold(fresh);
  expect(await life.askAs(fresh, 'api.lab.invalid')).toBe('ok');
  expect(JSON.parse(await fresh.kubectl('get', '--raw', '/version')).gitVersion).toBe(`v${NEW}`);
  expect(await fresh.kubectl('-n', 'kube-system', 'get', 'deploy', 'coredns', '-o', 'jsonpath={.spec.replicas}')).toBe(
    '1',
  );
  await expectWitnesses(fresh);
  await expectPodRuns(fresh, 'worker');
  expect(await life.outcomeOf(fresh, ['reconfigure'])).toMatchObject({ changed: false, restarts: [] });
});

test('exported edits become the settings, and a control plane that joins gets them', async ({ lab }) => {
  const [cp1, cp2] = await Promise.all([lab.host('cp1', { files: EDITED_FILES }), lab.host('cp2')]);
  await initFirst(cp1, { tool: 'kubeadm' });
  await editByHand(cp1);
  const apiServer = await life.processOf(cp1, 'kube-apiserver');

  const { config, hostPaths } = await life.outcomeOf(cp1, ['config', 'export', '/root/export']);
  expect(hostPaths).toContain('/srv/secret');
  expect(await life.outcomeOf(cp1, ['reconfigure', '--config', config, '--yes'])).toMatchObject({ keptEdits: {} });
  expect(await life.processOf(cp1, 'kube-apiserver')).toBe(apiServer);

  const join = await freshControlPlaneJoin(cp1);
  expect((await cp2.run(join)).status).toBe(2);
  await cp1.must('tar -czf /root/files.tgz /srv /var/log/audit /etc/ssl/certs/oidc.pem');
  await cp2.write('/root/files.tgz', await life.download(cp1, '/root/files.tgz'));
  await cp2.must('tar -xzf /root/files.tgz -C /');
  succeeded(await cp2.run(join));
  expect(await commandLineOf(cp2, 'kube-apiserver')).toContain('--encryption-provider-config');
  const ask = ['get', 'secret', 'sealed', '-o', 'jsonpath={.data.word}'];
  expect(await cp2.kubectl(`--server=https://${cp2.address}:6443`, ...ask)).toBe(btoa('open'));
});
