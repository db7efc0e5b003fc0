import { expect } from 'vitest';
import { configPath, expectPodRuns, initCluster, joinArguments, writeClusterConfig } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import { succeeded } from '../lab/running.ts';
import {
  controlPlaneJoin,
  expectServes,
  freshControlPlaneJoin,
  initFirst,
  jsonOf,
  membersOf,
} from './support/control-planes.ts';

const ETCD_MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const ETCD_DATA = '/var/lib/etcd/member';

test('two joins at once both finish, and reset leaves etcd or keeps the data', async ({ lab }) => {
  const [cp1, cp2, cp3] = await Promise.all([lab.host('cp1'), lab.host('cp2', { init: 's6' }), lab.host('cp3')]);
  await initFirst(cp1, { endpoint: (await lab.loadBalancer([cp1, cp2, cp3])).endpoint });
  const join = await controlPlaneJoin(cp1);
  await Promise.all([cp2.must(join), cp3.must(join)]);
  expect(await membersOf(cp1)).toEqual(['cp1', 'cp2', 'cp3']);
  expect(await jsonOf(cp2.run([...join, '--json']))).toMatchObject({ changed: false });

  // The first node's manifest names no other member.
  await cp1.must(`rm /etc/kubernetes/manifests/kube-apiserver.yaml; kill -STOP $(pidof etcd)`);
  await cp1.must('nodeboot reset --force');
  expect(await membersOf(cp2)).toEqual(['cp2', 'cp3']);
  expect(await cp1.exists(ETCD_DATA)).toBe(false);

  await cp2.powerOff();
  const refusal = await cp3.nodeboot('reset', '--force');
  expect(refusal).toMatchObject({ status: 2, stderr: expect.stringContaining('--allow-quorum-loss') });
  expect(await cp3.exists(ETCD_DATA)).toBe(true);
  expect((await cp3.nodeboot('reset', '--force', '--allow-quorum-loss')).stderr).toContain('reset-etcd-kept');
  await cp3.must(`cd /var/lib/nodeboot/backups/etcd-member-*; test -s .${ETCD_DATA}/snap/db -a -s .${ETCD_MANIFEST}`);
  await initCluster(cp3);
});

test('a join resumes after a kill at each stage of its membership', async ({ lab }) => {
  const [cp1, cp2] = await Promise.all([lab.host('cp1'), lab.host('cp2', { init: 'openrc' })]);
  await initFirst(cp1);
  const join = await controlPlaneJoin(cp1);
  const stages = [
    'grep -qs etcdMember /var/lib/nodeboot/state.json',
    `test -e ${ETCD_MANIFEST}`,
    `test -e ${ETCD_DATA}/wal`,
    'test -e /etc/kubernetes/manifests/kube-apiserver.yaml',
  ];
  for (const stage of stages) {
    const script = `"$@" & until ${stage} || ! kill -0 $!; do sleep 0.01; done; kill -KILL $!; wait $!`;
    expect(await cp2.run(['sh', '-c', script, 'sh', ...join])).toMatchObject({ status: 137 });
    await expectServes(cp1);
  }
  await cp2.powerCut();
  await cp2.must(join);
  expect(await membersOf(cp2)).toEqual(['cp1', 'cp2']);
  await expectPodRuns(cp2);
});

test('a member that cannot start costs nothing, and a half-joined one can reset', async ({ lab }) => {
  const [cp1, cp2] = await Promise.all([lab.host('cp1'), lab.host('cp2')]);
  await initFirst(cp1);
  const join = await controlPlaneJoin(cp1);
  const patch = [{ op: 'add', path: '/spec/containers/0/command/-', value: '--no-such-flag=1' }];
  await cp2.write('/root/patches/etcd+json.json', JSON.stringify(patch));
  const broken = [...join, '--patches', '/root/patches'];

  const killed = cp2.start(broken);
  await eventually(() => cp2.exists(ETCD_MANIFEST), { intervalMs: 20 });
  await killed.signal('SIGKILL');
  await cp2.must('nodeboot reset --force');
  expect(await membersOf(cp1)).toEqual(['cp1']);

  expect(await cp2.run(broken)).toMatchObject({ status: 1, stderr: expect.stringContaining('no-such-flag') });
  expect(await membersOf(cp1)).toEqual(['cp1']);
  await cp2.must(join);
  expect(await membersOf(cp1)).toEqual(['cp1', 'cp2']);
});

test('a lost machine is replaced under its name and address, with certificates copied by hand', async ({ lab }) => {
  const [cp1, cp2, lost] = await Promise.all([lab.host('cp1'), lab.host('cp2'), lab.host('cp3', { number: 13 })]);
  await initFirst(cp1);
  for (const host of [cp2, lost]) await host.must(await controlPlaneJoin(cp1));
  await lost.powerOff();

  const heir = await lab.host('heir', { number: 13 });
  for (const name of [
    'ca.crt',
    'ca.key',
    'sa.key',
    'sa.pub',
    'front-proxy-ca.crt',
    'front-proxy-ca.key',
    'etcd/ca.crt',
    'etcd/ca.key',
  ]) {
    await heir.write(`/etc/kubernetes/pki/${name}`, await cp1.read(`/etc/kubernetes/pki/${name}`), 0o600);
  }
  const join = ['nodeboot', 'join', ...(await joinArguments(cp1)), '--control-plane', '--node-name', 'cp3'];
  expect(await heir.run(join)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('nodeboot etcd remove cp3'),
  });
  await cp1.must('nodeboot etcd remove cp3 --yes');
  await heir.must(join);
  expect(await membersOf(heir)).toEqual(['cp1', 'cp2', 'cp3']);
  await expectServes(heir);
});

test('a load balancer that comes late only delays the end', async ({ lab }) => {
  const cp1 = await lab.host('cp1');
  await writeClusterConfig(cp1, { cluster: { controlPlaneEndpoint: `${lab.gateway.address}:6443` } });
  const init = cp1.start(['nodeboot', 'init', '--config', configPath, '--upload-certs']);
  await init.waitForLine(/connection-refused/);
  const local = `--server=https://${cp1.address}:6443`;
  await eventually(() => cp1.kubectl(local, '-n', 'kube-system', 'get', 'secret/kubeadm-certs', 'deployment/coredns'));

  await lab.loadBalancer([cp1]);
  succeeded(await init.result);
  await expectPodRuns(cp1);
});

test('an upload that expired is named, a new key works, and a preview changes nothing', async ({ lab }) => {
  const [cp1, cp2] = await Promise.all([lab.host('cp1'), lab.host('cp2')]);
  await initFirst(cp1);
  const stale = await controlPlaneJoin(cp1);
  const secrets = (...args: string[]) => cp1.kubectl('-n', 'kube-system', ...args);
  const timer = await secrets('get', 'secret/kubeadm-certs', '-o=jsonpath={.metadata.ownerReferences[0].name}');
  await secrets('patch', 'secret', timer, '-p', '{"stringData":{"expiration":"2020-01-01T00:00:00Z"}}');
  await eventually(async () => !(await secrets('get', 'secrets')).includes('kubeadm-certs'));

  expect(await cp2.run(stale)).toMatchObject({ status: 2, stderr: expect.stringContaining('uploaded-certs-missing') });
  const fresh = await freshControlPlaneJoin(cp1);
  expect(await cp2.run(stale)).toMatchObject({ status: 2, stderr: expect.stringContaining('wrong-key') });
  expect(await cp2.must([...fresh, '--dry-run'])).toContain(`add https://${cp2.address}:2380 as a learner`);
  expect(await cp2.exists('/etc/kubernetes/pki')).toBe(false);
  expect(await membersOf(cp1)).toEqual(['cp1']);

  await cp2.must(fresh);
  expect(await membersOf(cp1)).toEqual(['cp1', 'cp2']);
});

test('two control planes on an external etcd run a pod', async ({ lab }) => {
  const [cp1, cp2, store] = await Promise.all([lab.host('cp1'), lab.host('cp2', { init: 'sysv' }), lab.host('store')]);
  const url = `https://${store.address}:2379`;
  await store.must(`
    for name in etcd-ca etcd-server apiserver-etcd-client; do kubeadm init phase certs $name --kubernetes-version v${store.kubernetes}; done
    cd /etc/kubernetes/pki/etcd
    systemd-run etcd --data-dir /var/lib/etcd --listen-client-urls ${url} --advertise-client-urls ${url} \
      --client-cert-auth --trusted-ca-file $PWD/ca.crt --cert-file $PWD/server.crt --key-file $PWD/server.key`);
  const files = { caFile: 'etcd/ca.crt', certFile: 'apiserver-etcd-client.crt', keyFile: 'apiserver-etcd-client.key' };
  const external = { endpoints: [url] };
  for (const [field, name] of Object.entries(files)) {
    external[field] = `/etc/store/${name}`;
    await cp1.write(external[field], await store.read(`/etc/kubernetes/pki/${name}`));
  }

  const init = { nodeRegistration: { ignorePreflightErrors: ['ExternalEtcdVersion'] } };
  await initFirst(cp1, { config: { cluster: { etcd: { local: undefined, external } }, init } });
  await cp2.must([...(await controlPlaneJoin(cp1)), '--ignore-preflight-errors=ExternalEtcdVersion']);
  await expectPodRuns(cp2);
  await expectServes(cp2);
  expect(await cp2.exists(ETCD_MANIFEST)).toBe(false);
  expect(await jsonOf(cp2.nodeboot('etcd', 'members', '--json'))).toMatchObject({ members: [{ clientUrls: [url] }] });
  await cp2.must('nodeboot reset --force');
  await expectServes(cp1);
});
