// How upgrade, reconfigure and renew treat a node that was edited by hand.
import { beforeAll, describe, expect, test } from 'vitest';
import { JOURNAL_FILE, KUBELET_CONFIG, KUBELET_FLAGS_ENV, manifestPath } from '../../../src/model/paths.ts';
import { fromYaml, toYaml } from '../../../src/model/yaml.ts';
import * as edits from '../support/simulation/edits.ts';
import {
  BAD_FLAG,
  CONFIG_FILE,
  configOf,
  madeNode,
  NEW,
  OLD,
  RunningNode,
} from '../support/simulation/running-node.ts';

const { API_SERVER, SCHEDULER, COREDNS, KUBE_PROXY, addFlag, flagsOf, nodeFiles, reconfigure } = edits;
const APPLY = `upgrade apply ${NEW}`;
const SAN = 'apiServer: {certSANs: [api.example]}';
const schedulerArgs = (name: string, value: string) => `scheduler: {extraArgs: [{name: ${name}, value: "${value}"}]}`;
const kubelet = (body: string) => `apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n${body}\n`;
const proxy = (body: string) => `apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n${body}\n`;
const own = (kind: string, body: string) => `apiVersion: kubeadm.k8s.io/v1beta4\nkind: ${kind}Configuration\n${body}\n`;

let made;
beforeAll(async () => void (made = await madeNode()));

describe.each(['nodeboot', '0.1.0', 'kubeadm'] as const)('a node that %s made', (maker) => {
  async function editedNode() {
    const node = await edits.asMadeBy(maker, new RunningNode(made));
    await edits.addEncryption(node);
    await addFlag(node, SCHEDULER, '--profiling=false # too costly');
    await node.edit(KUBELET_CONFIG, (text) => `${text}maxPods: 200\n`);
    await node.edit(KUBELET_FLAGS_ENV, (text) => `# mine\n${text.replace(/"\n/, ' --v=3"\n')}OTHER=1\n`);
    return node;
  }
  const expectEdits = (node: RunningNode) => {
    expect(flagsOf(node, API_SERVER)).toContain(edits.ENCRYPTION_FLAG);
    expect(node.read(API_SERVER)).toContain('mountPath: /etc/kubernetes/enc');
    expect(node.read(SCHEDULER)).toContain('--profiling=false # too costly');
    expect(node.document(KUBELET_CONFIG).maxPods).toBe(200);
    expect(node.read(KUBELET_FLAGS_ENV)).toMatch(/^# mine\n.*--v=3.*\nOTHER=1\n$/);
  };

  test('takes a new SAN, for which no other file changes and nothing restarts', async () => {
    const node = await editedNode();
    const before = nodeFiles(node);
    const { failure, result, ids } = await reconfigure(node, configOf(SAN));
    expect([failure, ids]).toEqual([undefined, []]);
    expect(edits.changedPaths(before, nodeFiles(node))).toEqual(['/etc/kubernetes/pki/apiserver.crt']);
    expect(node.started).toEqual([]);
    expect(result).toMatchObject({ changes: {}, restarts: [] });
    expect(result.keptEdits).toEqual({
      [API_SERVER]: [
        expect.stringMatching(/^--encryption/),
        expect.stringMatching(/^volumeMounts/),
        expect.stringMatching(/^spec.volumes\[enc/),
      ],
      [SCHEDULER]: ['--profiling: unset → "false"'],
      [KUBELET_CONFIG]: ['maxPods: unset → 200'],
      [KUBELET_FLAGS_ENV]: ['--v: unset → "3"'],
    });
  });

  test('keeps its edits through an upgrade, a renewal and new settings, with a copy of each old file', async () => {
    const node = await editedNode();
    await node.files.ensure(SCHEDULER, node.read(SCHEDULER)!, 0o640, { uid: 0, gid: 7 });
    const before = node.read(SCHEDULER);
    expect((await node.run(APPLY)).ids).toEqual([]);
    expect(node.document(SCHEDULER).spec.containers[0].image).toContain(NEW);
    const [folder] = (await node.files.list('/var/lib/nodeboot/backups')).filter((name) =>
      name.startsWith('before-upgrade'),
    );
    const copy = `/var/lib/nodeboot/backups/${folder}${SCHEDULER}`;
    expect(node.read(copy)).toBe(before);
    for (const path of [copy, SCHEDULER])
      expect(await node.files.stat(path)).toMatchObject({ mode: 0o640, owner: { gid: 7 } });

    node.installedKubelet = NEW;
    expect((await node.run('upgrade node')).ids).toEqual([]);
    expect(await node.run('upgrade node')).toMatchObject({ changed: [], ids: [] });
    expect((await node.run('renew')).failure).toBeUndefined();
    const more = `${kubelet('podPidsLimit: 99')}---\n${own('Init', 'nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: a=b}]}')}`;
    expect((await reconfigure(node, configOf(schedulerArgs('v', '2'), more, NEW))).ids).toEqual([]);
    expect(flagsOf(node, SCHEDULER)).toContain('--v=2');
    expect(node.document(KUBELET_CONFIG)).toMatchObject({
      podPidsLimit: 99,
      containerRuntimeEndpoint: expect.any(String),
    });
    expect(node.read(KUBELET_FLAGS_ENV)).toMatch(/^(?![^]*--container-runtime)[^]*--node-labels=a=b/);
    expectEdits(node);
    expect(node.stale()).toEqual([]);

    // A value that came from the settings is removed when the settings drop it.
    await reconfigure(node, configOf('', `${kubelet('')}---\n${own('Init', '')}`, NEW));
    expect(flagsOf(node, SCHEDULER)).not.toContain('--v=2');
    expect(node.read(KUBELET_CONFIG)! + node.read(KUBELET_FLAGS_ENV)!).not.toMatch(/podPidsLimit|node-labels/);
    expectEdits(node);
  });

  test('stops at a conflict with both values, and only --discard-edits overwrites', async () => {
    const node = await edits.asMadeBy(maker, new RunningNode(made));
    await addFlag(node, SCHEDULER, '--v=5');
    await node.edit(KUBELET_CONFIG, (text) => `${text}maxPods: 200\n`);
    const before = nodeFiles(node);
    const config = configOf(schedulerArgs('v', '2'), kubelet('maxPods: 50'));
    const { failure } = await reconfigure(node, config);
    expect(failure!.kind).toBe('refused');
    expect(failure!.findings.map(({ id, evidence }) => [id, ...evidence[0]!.lines])).toEqual([
      ['edit-conflict', '--v: manually edited to "5", but the new settings set it to "2"'],
      ['edit-conflict', 'maxPods: manually edited to 200, but the new settings set it to 50'],
    ]);
    expect(nodeFiles(node)).toEqual(before);

    expect((await reconfigure(node, config, { 'discard-edits': true })).ids).toEqual([
      'hand-edit-lost',
      'hand-edit-lost',
    ]);
    expect([flagsOf(node, SCHEDULER).includes('--v=2'), node.document(KUBELET_CONFIG).maxPods]).toEqual([true, 50]);
    expect(node.stale()).toEqual([]);
  });

  test('exports its edits as settings, with which a node that has none comes out the same', async () => {
    const node = await editedNode();
    await edits.editPod(node, API_SERVER, (container) => {
      container.env = [{ name: 'VAULT_TOKEN', value: 'hunter2hunter2' }];
      container.resources.limits = { memory: '4Gi' };
      container.command = container.command.filter((word) => !word.startsWith('--allow-privileged'));
    });
    await addFlag(node, SCHEDULER, '--master=https://192.0.2.10:6443');
    const { result } = await node.run('export /root/out');
    expect(result).toMatchObject({
      hostPaths: ['/etc/kubernetes/enc'],
      keptEdits: { [SCHEDULER]: [expect.stringContaining('--master')] },
    });
    expect(JSON.stringify(result) + node.read('/root/out/config.yaml')).not.toContain('hunter2');

    const other = new RunningNode(made);
    for (const [path, entry] of node.disk.entries)
      if (/^\/root\/out|\/enc/.test(path)) other.disk.entries.set(path, entry);
    for (const one of [node, other])
      expect((await one.run('reconfigure', { config: '/root/out/config.yaml' })).failure).toBeUndefined();
    expect(node.started).toEqual([]);
    expect(edits.differences(node, other, [API_SERVER, SCHEDULER, KUBELET_CONFIG])).toEqual([
      `spec.containers[kube-scheduler].command[--master]`,
    ]);
    expect(other.read(KUBELET_FLAGS_ENV)).toContain('--v=3');
    expect((await node.run('export /root/out')).failure?.kind).toBe('invalid');
  });

  test('follows what another control plane stored, and keeps its own edits', async () => {
    const [first, node] = [new RunningNode(made), await editedNode()];
    await reconfigure(first, configOf(schedulerArgs('v', '2'), kubelet('podPidsLimit: 99')));
    for (const [path, object] of first.api.objects) node.api.objects.set(path, object);
    expect((await node.run('reconfigure')).result.restarts).toEqual(['kubelet', 'kube-scheduler']);
    expect([flagsOf(node, SCHEDULER).includes('--v=2'), node.document(KUBELET_CONFIG).podPidsLimit]).toEqual([
      true,
      99,
    ]);
    expectEdits(node);
  });

  test('gives its addons new images, and keeps their mirror, replicas and Corefile', async () => {
    const node = await edits.asMadeBy(maker, new RunningNode(made));
    edits.editObject(node, COREDNS, ({ spec }) => {
      spec.replicas = 7;
      spec.template.spec.containers[0].image = 'mirror.example/dns:v1.12.0';
    });
    edits.editObject(
      node,
      '/api/v1/namespaces/kube-system/configmaps/coredns',
      ({ data }) => (data.Corefile += '# mine\n'),
    );
    expect((await node.run(APPLY)).result.restarts.slice(-2)).toEqual(['kube-proxy', 'coredns']);
    expect(node.object(COREDNS).spec).toMatchObject({
      replicas: 7,
      template: { spec: { containers: [{ image: 'mirror.example/dns:v1.12.1' }] } },
    });
    expect(node.object(KUBE_PROXY).spec.template.spec.containers[0].image).toContain(NEW);
    expect(node.object('/api/v1/namespaces/kube-system/configmaps/coredns').data.Corefile).toContain('# mine');
  });
});

test('a preview lists every change and every restart, and makes none', async () => {
  const node = new RunningNode(made);
  const before = nodeFiles(node);
  const flags = Array.from({ length: 30 }, (_, index) => `{name: f${index}, value: x}`);
  const config = configOf(`etcd: {local: {extraArgs: [${flags.join()}]}}`, kubelet('maxPods: 50'));
  const { result, preview } = await reconfigure(node, config, { dryRun: true });
  expect(result.changes[manifestPath('etcd')]).toHaveLength(30);
  expect(result.restarts).toEqual(['kubelet', 'etcd', 'kube-apiserver']);
  expect(preview!.actions.map(({ summary }) => summary)).toContainEqual(expect.stringMatching(/restart.* kubelet/));
  expect([nodeFiles(node), node.started]).toEqual([before, []]);
});

test('a flag in `args` that would overrule a new setting is a conflict', async () => {
  const node = new RunningNode(made);
  await edits.editPod(node, SCHEDULER, (container) => (container.args = ['--v=5']));
  expect((await reconfigure(node, configOf(schedulerArgs('v', '2')))).ids).toEqual(['edit-conflict']);
});

test('an image with a tag of its own is a conflict for an upgrade, and a patch release is not', async () => {
  const node = new RunningNode(made);
  await node.edit(SCHEDULER, (text) => text.replace(`:${OLD}`, ':v1.33.5'));
  await node.edit(API_SERVER, (text) => text.replace(`:${OLD}`, `:${OLD}-mine`));
  expect(await reconfigure(node, configOf(SAN))).toMatchObject({ ids: [], result: { restarts: [] } });
  expect((await node.run(APPLY)).failure!.findings).toMatchObject([
    { id: 'edit-conflict', evidence: [{ source: API_SERVER }] },
  ]);
});

test('a pinned CoreDNS stops an upgrade before any change, unless its phase is skipped', async () => {
  const node = new RunningNode(made);
  edits.editObject(node, COREDNS, ({ spec }) => (spec.template.spec.containers[0].image += '5'));
  expect([(await node.run(APPLY)).ids, node.started]).toEqual([['edit-conflict'], []]);
  expect((await node.run(APPLY, { 'skip-phases': ['addon/coredns'] })).ids).toEqual([]);
  expect(node.object(COREDNS).spec.template.spec.containers[0].image).toMatch(/v1.12.05$/);
});

test('an addon whose new pod does not work is rolled back, and the upgrade fails until it does', async () => {
  const node = new RunningNode(made);
  const { template } = node.object(COREDNS).spec;
  node.isBroken = (image) => image.endsWith('v1.12.1');
  expect(await node.run(APPLY)).toMatchObject({
    failure: { kind: 'failed' },
    ids: ['addon-rollout-failed', 'rolled-back'],
  });
  expect(node.object(COREDNS).spec.template).toEqual(template);
  node.isBroken = () => false;
  expect((await node.run(APPLY)).failure).toBeUndefined();
  expect(node.object(COREDNS).spec.template.spec.containers[0].image).toMatch(/v1.12.1$/);
});

test("an edit of kube-proxy's ConfigMap survives the file that made the cluster", async () => {
  const path = '/api/v1/namespaces/kube-system/configmaps/kube-proxy';
  const node = new RunningNode(await madeNode(configOf('', proxy('mode: iptables'))));
  edits.editObject(node, path, ({ data }) => {
    data['config.conf'] = toYaml({
      ...(fromYaml(data['config.conf']) as object),
      mode: 'ipvs',
      ipvs: { strictARP: true },
    });
  });
  expect((await reconfigure(node, configOf('', proxy('mode: iptables')))).changed).toEqual([]);
  expect((await reconfigure(node, configOf('', proxy('mode: iptables\noomScoreAdj: 1')))).result.restarts).toEqual([
    'kube-proxy',
  ]);
  expect(fromYaml(node.object(path).data['config.conf'])).toMatchObject({
    mode: 'ipvs',
    ipvs: { strictARP: true },
    oomScoreAdj: 1,
  });
  expect((await reconfigure(node, configOf('', proxy('mode: nftables')))).ids).toEqual(['edit-conflict']);
});

test('a changed patch is applied, and the fields that it no longer sets are removed', async () => {
  const path = '/root/patches/kube-scheduler.yaml';
  const patch = (name: string) => `metadata: {labels: {${name}: "1"}}\n`;
  const node = new RunningNode(
    await madeNode(configOf(), { files: { [path]: patch('one') }, flags: { patches: '/root/patches' } }),
  );
  await node.edit(path, () => patch('two'));
  await node.run('reconfigure');
  expect(Object.keys(node.document(SCHEDULER).metadata.labels)).toEqual(['component', 'tier', 'two']);
});

test('a value from a flag is kept until the file sets its field', async () => {
  const files = { '/root/patches/kube-scheduler.yaml': 'metadata: {labels: {mine: "1"}}\n' };
  const flags = { patches: '/root/patches', 'node-ip': '192.0.2.10', 'apiserver-cert-extra-sans': ['flag.example'] };
  const node = new RunningNode(await madeNode(configOf('', own('Init', '')), { files, flags }));
  expect(await node.run('reconfigure', { config: CONFIG_FILE })).toMatchObject({ changed: [], ids: ['setting-kept'] });

  const emptied = configOf(
    'apiServer: {certSANs: []}',
    own('Init', 'patches: {}\nnodeRegistration: {kubeletExtraArgs: []}'),
  );
  const { result } = await reconfigure(node, emptied);
  expect(result.differences.map(({ field }) => field).toSorted()).toEqual([
    'apiServer.certSANs',
    'nodeRegistration.kubeletExtraArgs',
    'patches.directory',
  ]);
});

test('a JoinConfiguration gives the node its own settings', async () => {
  const node = new RunningNode(made);
  const join = own(
    'Join',
    'discovery: {file: {kubeConfigPath: /gone}}\nnodeRegistration: {kubeletExtraArgs: [{name: v, value: "4"}]}',
  );
  expect((await reconfigure(node, join)).result.restarts).toEqual(['kubelet']);
  expect(node.read(KUBELET_FLAGS_ENV)).toContain('--v=4');
});

describe('the proxy', () => {
  const environment = {
    HTTPS_PROXY: 'http://proxy.example:3128',
    NO_PROXY: '192.0.2.0/24,10.0.0.0/8,.svc',
    ftp_proxy: 'x',
  };
  const variablesOf = (node: RunningNode) => node.document(API_SERVER).spec.containers[0].env?.map(({ name }) => name);

  test.each(['nodeboot', '0.1.0', 'kubeadm'] as const)(
    "of a node that %s made is not the calling shell's",
    async (maker) => {
      const node = await edits.asMadeBy(maker, new RunningNode(await madeNode(configOf(), { environment })));
      node.environment = { no_proxy: 'other', http_proxy: 'http://packages.example' };
      expect(await node.run('reconfigure')).toMatchObject({ changed: [], result: { keptEdits: {} } });
      await node.run(APPLY);
      expect(variablesOf(node)).toEqual(['HTTPS_PROXY', 'NO_PROXY']);
    },
  );

  test('gets a complete NO_PROXY at init and on request', async () => {
    const node = new RunningNode(await madeNode(configOf(), { environment: { HTTPS_PROXY: environment.HTTPS_PROXY } }));
    const holders = () => [
      node.read(API_SERVER),
      JSON.stringify(node.object(KUBE_PROXY)),
      node.read('/etc/nodeboot/kubelet.env'),
    ];
    for (const text of holders()) expect(text).toContain('192.0.2.0/24,10.96.0.0/12,');
    node.environment = { HTTPS_PROXY: environment.HTTPS_PROXY, NO_PROXY: '.corp' };
    expect((await node.run('reconfigure', { 'update-proxy': true })).failure).toBeUndefined();
    for (const text of holders()) expect(text).toContain('.corp,192.0.2.0/24,10.96.0.0/12,');
  });

  test('changes on request, everywhere', async () => {
    const node = new RunningNode(await madeNode(configOf(), { environment }));
    node.environment = { NO_PROXY: '*' };
    expect((await node.run('reconfigure', { 'update-proxy': true })).failure).toBeUndefined();
    expect(variablesOf(node)).toEqual(['NO_PROXY']);
    expect(JSON.stringify(node.object(KUBE_PROXY)) + node.read('/etc/nodeboot/kubelet.env')).not.toContain(
      'proxy.example',
    );
    expect(node.stale()).toEqual([]);
  });

  test('password that 0.1.0 put in pods is removed on request', async () => {
    const node = await edits.asMadeBy('0.1.0', new RunningNode(made));
    const variable = { name: 'HTTPS_PROXY', value: 'http://me:hunter2@p.example' };
    for (const path of [API_SERVER, SCHEDULER])
      await edits.editPod(node, path, (container) => (container.env = [variable]));
    edits.editObject(node, KUBE_PROXY, ({ spec }) => spec.template.spec.containers[0].env.push(variable));
    expect((await node.run('reconfigure', { 'update-proxy': true })).failure).toBeUndefined();
    expect(JSON.stringify([nodeFiles(node), node.object(KUBE_PROXY)])).not.toContain('hunter2');
  });

  test('reaches the kubelet alone if it has a password', async () => {
    const node = new RunningNode(
      await madeNode(configOf(), { environment: { ...environment, HTTPS_PROXY: 'http://me:hunter2@p.example' } }),
    );
    const holders = Object.entries(nodeFiles(node)).filter(([, text]) => text.includes('hunter2'));
    expect(holders.map(([path]) => path)).toEqual(['/etc/nodeboot/kubelet.env']);
    expect(JSON.stringify([...node.api.objects])).not.toContain('hunter2');
  });
});

test('an empty field that disables a default is written out', async () => {
  const node = new RunningNode(made);
  await reconfigure(node, configOf('', kubelet('evictionHard: {}\nenforceNodeAllocatable: []')));
  expect(node.document(KUBELET_CONFIG)).toMatchObject({ evictionHard: {}, enforceNodeAllocatable: [] });
  await reconfigure(node, configOf('', kubelet('')));
  expect(node.read(KUBELET_CONFIG)).not.toMatch(/evictionHard|enforceNode/);
});

test('a file that cannot be parsed is replaced only with --discard-edits', async () => {
  const node = new RunningNode(made);
  await node.edit(KUBELET_CONFIG, (text) => `${text}\tmaxPods: [200\n`);
  expect((await node.run(APPLY)).ids).toEqual(['file-unparsable']);
  expect((await node.run('reconfigure', { 'discard-edits': true })).failure).toBeUndefined();
  expect(node.document(KUBELET_CONFIG).kind).toBe('KubeletConfiguration');
});

test('a rollback restores the edited files, and leaves the record as it was', async () => {
  const node = new RunningNode(made);
  await edits.addEncryption(node);
  const [before, journal] = [nodeFiles(node), node.read(JOURNAL_FILE)];
  const config = configOf(
    `apiServer: {extraArgs: [{name: v, value: "2"}]}\n${schedulerArgs(BAD_FLAG.slice(2), 'x')}`,
    kubelet('maxPods: 9'),
  );
  expect((await reconfigure(node, config)).ids).toEqual(['component-unknown-flag', 'rolled-back']);
  expect([nodeFiles(node), node.read(JOURNAL_FILE), node.stale()]).toEqual([before, journal, []]);
});

test('only the newest automatic backups and copies are kept', async () => {
  const node = new RunningNode(made);
  const directory = '/var/lib/nodeboot/backups';
  for (const name of [
    'mine.tar.gz',
    ...[1, 2, 3, 4].map((day) => `before-v1.33.${day}-2029010${day}T000000Z.tar.gz`),
  ]) {
    await node.files.write(`${directory}/${name}`, '', 0o600);
  }
  for (let round = 0; round < 6; round++) await reconfigure(node, configOf(schedulerArgs('v', `${round}`)));
  await node.run(APPLY);
  expect((await node.files.list(directory)).map((name) => name.replace(/-\d{8}T.*/, ''))).toEqual([
    ...Array<string>(4).fill('before-reconfigure'),
    'before-upgrade',
    'before-v1.33.3',
    'before-v1.33.4',
    `before-${NEW}`,
    'mine.tar.gz',
  ]);
});

test('a resolver file that init found is no manual edit, and one that appears later changes nothing', async () => {
  const upstreams = '/run/dnsmasq/resolv.conf';
  const files = { '/etc/resolv.conf': 'nameserver 127.0.0.1\n', [upstreams]: 'nameserver 192.0.2.1\n' };
  const [found, later] = [new RunningNode(await madeNode(configOf(), { files })), new RunningNode(made)];
  for (const [path, text] of Object.entries(files)) await later.files.write(path, text, 0o644);
  for (const node of [found, later])
    expect(await node.run('reconfigure')).toMatchObject({ changed: [], result: { keptEdits: {} } });
  expect([found, later].map((node) => node.document(KUBELET_CONFIG).resolvConf)).toEqual([upstreams, undefined]);
});

test('a new setting that a patch overrides is named, and one that it does not is not', async () => {
  const files = { '/root/patches/kubeletconfiguration.yaml': 'maxPods: 77\n' };
  const node = new RunningNode(await madeNode(configOf(), { files, flags: { patches: '/root/patches' } }));
  expect((await reconfigure(node, kubelet('podPidsLimit: 99'))).ids).toEqual([]);
  expect((await reconfigure(node, kubelet('maxPods: 90'))).ids).toEqual(['setting-overridden']);
  expect(node.document(KUBELET_CONFIG).maxPods).toBe(77);
});
