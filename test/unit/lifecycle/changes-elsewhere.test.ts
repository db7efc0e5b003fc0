// Changes that users and other nodes make before, during and between the runs of a command.
import { beforeAll, describe, expect, test } from 'vitest';
import { closingText } from '../../../commands/support/upgrade-run.ts';
import { planText } from '../../../src/lifecycle/upgrade/plan.ts';
import { JOURNAL_FILE, KUBELET_CONFIG, KUBELET_FLAGS_ENV } from '../../../src/model/paths.ts';
import * as edits from '../support/simulation/edits.ts';
import { BAD_FLAG, configOf, madeNode, NEW, OLD, RunningNode } from '../support/simulation/running-node.ts';

const { API_SERVER, SCHEDULER, COREDNS, KUBE_PROXY, addFlag, flagsOf, killedAt, reconfigure } = edits;
const APPLY = `upgrade apply ${NEW}`;
const schedulerArgs = (name: string, value: string) =>
  configOf(`scheduler: {extraArgs: [{name: ${name}, value: "${value}"}]}`);
const imageOf = (node: RunningNode, path: string) => node.object(path).spec.template.spec.containers[0].image;
const byKubeadm = (state = made) => edits.asMadeBy('kubeadm', new RunningNode(state));

let made;
beforeAll(async () => void (made = await madeNode()));

test('addons that another control plane upgraded keep their version', async () => {
  const [node, last] = [new RunningNode(made), new RunningNode(made)];
  await node.run(APPLY, { 'skip-phases': ['addon'] });
  await last.run(APPLY);
  for (const path of [COREDNS, KUBE_PROXY]) node.api.objects.set(path, last.object(path));
  const { result } = await reconfigure(node, configOf('apiServer: {certSANs: [a.example]}', '', NEW));
  expect(result.restarts).toEqual([]);
  for (const path of [COREDNS, KUBE_PROXY]) expect(imageOf(node, path)).toBe(imageOf(last, path));
});

test('a reconfigure leaves the pause image that an upgrade by kubeadm left', async () => {
  const node = new RunningNode(made);
  await node.run(APPLY, { 'skip-phases': ['kubelet-config'] });
  await node.run('reconfigure');
  expect(node.read(KUBELET_FLAGS_ENV)).toMatch(/pause:3\.10[ "]/);
});

test('a CoreDNS newer than the release default is not downgraded', async () => {
  const node = await byKubeadm();
  const image = 'registry.k8s.io/coredns/coredns:v1.13.1';
  edits.editObject(node, COREDNS, ({ spec }) => (spec.template.spec.containers[0].image = image));
  expect((await node.run(APPLY)).ids).toEqual(['edit-conflict']);
});

describe('on a node that kubeadm made', () => {
  test.each(['reconfigure', 'upgrade node', APPLY])(
    '%s applies what was edited into the ConfigMaps',
    async (command) => {
      const node = await byKubeadm();
      await addFlag(node, API_SERVER, '--v=3');
      edits.editStored(node, edits.KUBELET_CONFIG_MAP, (config) => (config.podPidsLimit = 99));
      edits.editStored(node, edits.KUBEADM_CONFIG, (config) => {
        config.apiServer = { extraArgs: [{ name: 'profiling', value: 'false' }] };
      });
      expect((await node.run(command)).failure).toBeUndefined();
      expect(node.document(KUBELET_CONFIG).podPidsLimit).toBe(99);
      expect(flagsOf(node, API_SERVER)).toEqual(expect.arrayContaining(['--profiling=false', '--v=3']));
    },
  );

  test('a value that differs from the stored one is an edit, unless the ConfigMap may be the newer', async () => {
    const node = await byKubeadm(await madeNode(schedulerArgs('v', '2')));
    await node.edit(SCHEDULER, (text) => text.replace('--v=2', '--v=5'));
    const edited = new RunningNode(node.state());
    expect((await node.run(APPLY)).failure).toBeUndefined();
    expect(flagsOf(node, SCHEDULER)).toContain('--v=5');
    edits.editStored(edited, edits.KUBEADM_CONFIG, ({ scheduler }) => (scheduler.extraArgs[0].value = '3'));
    expect((await edited.run(APPLY)).ids).toEqual(['edit-conflict']);
  });

  test('the pause image from its first release is not a manual edit', async () => {
    const node = await byKubeadm();
    await node.edit(KUBELET_FLAGS_ENV, (text) => text.replace('pause:3.10', 'pause:3.6'));
    expect((await node.run('reconfigure')).result.restarts).toEqual([]);
    expect((await node.run(APPLY)).failure).toBeUndefined();
    expect(node.read(KUBELET_FLAGS_ENV)).toContain('pause:3.10.1');
  });

  test('a setting that a partial run skipped is applied by the next run', async () => {
    const [first, node] = [new RunningNode(made), await byKubeadm()];
    await reconfigure(first, schedulerArgs('v', '2'));
    for (const [path, object] of first.api.objects) node.api.objects.set(path, object);
    expect((await node.run('upgrade node', { 'skip-phases': ['control-plane'] })).failure).toBeUndefined();
    await node.run('reconfigure');
    expect(flagsOf(node, SCHEDULER)).toContain('--v=2');
  });

  test('an export omits node-specific values and secrets', async () => {
    const node = await byKubeadm();
    await node.edit(KUBELET_CONFIG, (text) => `${text}providerID: aws:///i-1\nmaxPods: 9\n`);
    await addFlag(node, API_SERVER, '--etcd-servers-overrides=/events#https://u:hunter2@e.example:2379');
    const { result } = await node.run('export /root/out');
    expect(node.document(`${result.patches}/kubeletconfiguration_edits+strategic.yaml`)).toEqual({ maxPods: 9 });
    expect(node.read(result.config)).not.toContain('hunter2');
    expect(Object.keys(result.keptEdits)).toEqual([API_SERVER, KUBELET_CONFIG]);
  });
});

test.each(['nodeboot', '0.1.0', 'kubeadm'] as const)(
  "a resumed upgrade keeps the kubelet's edited flags on a node that %s made",
  async (maker) => {
    const first = await edits.asMadeBy(maker, new RunningNode(made));
    await first.edit(KUBELET_FLAGS_ENV, (text) => text.replace('ARGS="', '$&--node-labels=rack=b '));
    const node = await killedAt(first, /update .*kubeadm-config/, () => first.run(APPLY));
    expect((await node.run(APPLY)).failure).toBeUndefined();
    expect(node.read(KUBELET_FLAGS_ENV)).toContain('--node-labels=rack=b');
  },
);

test('a repair from the journal says that the stored settings were not read', async () => {
  const node = new RunningNode(made);
  await addFlag(node, API_SERVER, BAD_FLAG);
  const { ids } = await node.run('reconfigure', { 'discard-edits': true });
  expect(ids).toEqual(['settings-unknown', 'hand-edit-lost']);
});

test('an export restarts nothing when it is applied, and keeps the order of a repeated flag', async () => {
  const node = await byKubeadm();
  await node.edit(SCHEDULER, (text) => text.replace('--bind-address=127.0.0.1', '--bind-address=0.0.0.0'));
  for (const value of ['apps', 'batch']) await addFlag(node, API_SERVER, `--runtime-config=${value}/v1=true`);
  const { config } = (await node.run('export /root/out')).result;
  expect(node.read(config)).toContain('0.0.0.0');
  expect((await node.run('reconfigure', { config })).result).toMatchObject({ changes: {}, restarts: [] });
});

test('edits between two attempts survive the rollback', async () => {
  const first = new RunningNode(made);
  await first.edit(KUBELET_CONFIG, (text) => `${text}maxPods: 200\n`);
  const bad = schedulerArgs(BAD_FLAG.slice(2), 'x');
  const node = await killedAt(first, /^create \/etc.*kube-scheduler.yaml.nodeboot/, () => reconfigure(first, bad));
  await addFlag(node, API_SERVER, '--oidc-client-id=precious');
  await addFlag(node, SCHEDULER, '--v=7');
  await node.edit(KUBELET_CONFIG, (text) => text.replace('maxPods: 200', 'maxPods: 217'));
  expect((await node.run('reconfigure')).ids).toEqual(['component-unknown-flag', 'rolled-back']);
  expect(flagsOf(node, API_SERVER)).toContain('--oidc-client-id=precious');
  expect(flagsOf(node, SCHEDULER).filter((word) => /--v=|no-such/.test(word))).toEqual(['--v=7']);
  expect(node.document(KUBELET_CONFIG).maxPods).toBe(217);
});

test.each([KUBELET_CONFIG, SCHEDULER])('an edit of %s during an upgrade stops it, and stays', async (path) => {
  const node = new RunningNode(made);
  const edited = `${node.read(path)}note: edited\n`;
  node.beforeEffect = (what) => {
    if (!/^create \/etc.*etcd.yaml.nodeboot/.test(what)) return;
    node.disk.entries.set(path, { ...node.disk.entries.get(path), content: Buffer.from(edited) } as never);
    node.beforeEffect = () => {};
  };
  expect((await node.run(APPLY)).ids).toContain('edit-conflict');
  expect((await node.run(APPLY)).failure).toBeUndefined();
  expect(node.document(path).note).toBe('edited');
});

test('upgrade node does not undo an unfinished upgrade apply, and asks before it undoes a finished one', async () => {
  const first = new RunningNode(made);
  const node = await killedAt(first, /update .*kubeadm-config/, () => first.run(APPLY));
  expect((await node.run('upgrade node')).failure?.message).toContain(`to ${NEW} has not finished`);
  await node.run(APPLY, { 'skip-phases': ['upload-config', 'addon'] });
  expect((await node.run('upgrade node')).asked).toEqual([`Downgrade this node from ${NEW} to ${OLD}?`]);
});

test('the addons are not upgraded ahead of the API server of this node', async () => {
  const node = new RunningNode(made);
  const before = imageOf(node, KUBE_PROXY);
  expect((await node.run(APPLY, { 'skip-phases': ['control-plane'] })).failure).toBeUndefined();
  await node.run('upgrade node', { phase: 'addon' });
  expect(imageOf(node, KUBE_PROXY)).toBe(before);
  await node.run('upgrade node');
  expect(imageOf(node, KUBE_PROXY)).toContain(NEW);
});

test('an upgrade that skips a phase does not say that the node has reached the version', async () => {
  const { result } = await new RunningNode(made).run(APPLY);
  expect(closingText(result, 'apply', [], {})).toContain(`static pods are at ${NEW}`);
  const text = closingText(result, 'apply', ['control-plane'], {});
  expect(text).toContain(`upgrade plan ${NEW}`);
  expect(text).not.toContain(` at ${NEW}`);
  const drained = { ...result, kubeletVersion: NEW };
  expect(closingText(drained, 'node', ['preflight'], {})).toContain('kubectl uncordon');
  expect(closingText(drained, 'node', ['kubelet-restart'], {})).not.toContain('kubectl uncordon');
});

test.each([
  ['control-plane', true],
  ['control-plane/apiserver', true],
  ['upload-config', true],
  ['upload-config/kubeadm', true],
  ['upload-config/kubelet', false],
  ['control-plane/scheduler', false],
])('after an upgrade without %s, other nodes and kubelets have to wait: %s', async (phase, waits) => {
  const { result } = await new RunningNode(made).run(APPLY, { 'skip-phases': [phase] });
  const text = closingText(result, 'apply', [phase], {});
  expect(text.includes('run the same command here again')).toBe(waits);
  expect(text.includes('upgrade node')).toBe(!waits);
});

test('after a downgrade that skips the API server, other nodes have to wait', async () => {
  const { result } = await new RunningNode(made).run('upgrade apply v1.33.1', { 'skip-phases': ['control-plane'] });
  expect(closingText(result, 'apply', ['control-plane'], {})).toContain('run the same command here again');
});

test.each([{ 'skip-phases': ['control-plane'] }, { phase: 'kubelet-restart' }])(
  'upgrade node with %j does not start a kubelet ahead of the API server of this node',
  async (flags) => {
    const node = new RunningNode(made);
    await node.run(APPLY, { 'skip-phases': ['control-plane'] });
    node.installedKubelet = NEW;
    const { failure, ids } = await node.run('upgrade node', flags);
    expect(ids).toEqual(['upgrade-skew']);
    expect(failure?.message).toContain(`leaves at ${OLD}`);
    const later = await node.run('upgrade node', { 'skip-phases': ['control-plane', 'install', 'kubelet-restart'] });
    expect(later.failure).toBeUndefined();
    expect(node.object('/api/v1/nodes/node1').status.nodeInfo.kubeletVersion).toBe(OLD);
  },
);

test('a phase of upgrade apply with no version does not start a kubelet ahead of the API server', async () => {
  const node = new RunningNode(made);
  node.installedKubelet = NEW;
  expect((await node.run('upgrade apply', { phase: 'kubelet-restart' })).ids).toEqual(['upgrade-skew']);
});

describe.each([':custom', `@sha256:${'0'.repeat(64)}`])('with the API server image kube-apiserver%s', (suffix) => {
  async function restartKubelet(version: string, isVersionReadable = true) {
    const node = new RunningNode(made);
    await node.edit(API_SERVER, (text) => text.replace(`kube-apiserver:${OLD}`, `kube-apiserver${suffix}`));
    node.installedKubelet = version;
    node.failsRead = (what) => !isVersionReadable && what.endsWith(':6443/version');
    const { failure, ids } = await node.run('upgrade apply', { phase: 'kubelet-restart' });
    return { failure, ids, running: node.object('/api/v1/nodes/node1').status.nodeInfo.kubeletVersion };
  }

  test('a kubelet ahead of the version that it reports is not started', async () => {
    expect(await restartKubelet(NEW)).toMatchObject({ ids: ['upgrade-skew'], running: OLD });
  });

  test('no kubelet is started while it reports no version', async () => {
    expect(await restartKubelet(NEW, false)).toMatchObject({ failure: { kind: 'refused' }, running: OLD });
  });

  test('a kubelet of the same minor version is started', async () => {
    expect(await restartKubelet('v1.33.5')).toMatchObject({ failure: undefined, running: 'v1.33.5' });
  });
});

test('an upgrade says that a node which is down blocks the kube-proxy rollout', async () => {
  const node = new RunningNode(made);
  const status = { conditions: [{ type: 'Ready', status: 'Unknown' }] };
  node.api.objects.set('/api/v1/nodes/w1', { apiVersion: 'v1', kind: 'Node', metadata: { name: 'w1' }, status });
  const metadata = { name: 'kube-proxy-w1', labels: { 'k8s-app': 'kube-proxy', 'controller-revision-hash': 'old' } };
  node.otherPods = [{ metadata, spec: { nodeName: 'w1' } }];
  const { failure, findings } = await node.run(APPLY);
  expect(failure).toBeUndefined();
  expect(findings).toMatchObject([{ id: 'addon-rollout-stalled', evidence: [{ lines: ['kube-proxy-w1 on w1'] }] }]);
});

describe('a control plane without mirror pods', () => {
  function withPeer(serving: string[]) {
    const node = new RunningNode(made);
    const metadata = { name: 'cp2', labels: { 'node-role.kubernetes.io/control-plane': '' } };
    const status = {
      addresses: [{ address: '192.0.2.11' }],
      conditions: [{ type: 'Ready', status: 'True' }],
      nodeInfo: { kubeletVersion: OLD },
    };
    node.api.objects.set('/api/v1/nodes/cp2', { apiVersion: 'v1', kind: 'Node', metadata, status });
    node.api.objects.set('/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes', {
      endpoints: [{ addresses: serving }],
    });
    return node;
  }

  test.each([
    ["its Node's address", '192.0.2.11'],
    ['an address that its Node does not list', '198.51.100.11'],
  ])('holds the addons back, and says so, while its API server serves at %s', async (_where, address) => {
    const node = withPeer([address]);
    const { result, findings } = await node.run(APPLY);
    expect(result.controlPlanesLeft).toEqual(['cp2']);
    expect(findings.map(({ id }) => id)).toContain('addon-not-upgraded');
    expect(Object.keys(result.changes).join()).not.toContain('kube-proxy');
    expect(result.restarts).not.toContain('kube-proxy');
    expect(imageOf(node, KUBE_PROXY)).toContain(OLD);
  });

  test('does not if its mirror pod soon shows the new version', async () => {
    const node = withPeer(['192.0.2.11']);
    let reads = 0;
    node.failsRead = (what) => {
      if (what.includes('endpointslices') && ++reads === 10) {
        node.otherPods.push({
          metadata: { name: 'kube-apiserver-cp2', labels: { component: 'kube-apiserver', tier: 'control-plane' } },
          spec: { nodeName: 'cp2', containers: [{ name: 'kube-apiserver', image: `kube-apiserver:${NEW}` }] },
        });
      }
      return false;
    };
    const { result } = await node.run(APPLY);
    expect(result.controlPlanesLeft).toEqual([]);
    expect(result.restarts).toContain('kube-proxy');
    expect(imageOf(node, KUBE_PROXY)).toContain(NEW);
  });

  test('causes no wait and no warning once the addons are upgraded', async () => {
    const node = withPeer([]);
    await node.run(APPLY);
    node.api.objects.set('/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes', {
      endpoints: [{ addresses: ['192.0.2.11'] }],
    });
    const before = node.now;
    expect((await node.run(APPLY)).findings.map(({ id }) => id)).not.toContain('addon-not-upgraded');
    expect(node.now - before).toBeLessThan(100_000);
  });

  test('does not if it runs no API server', async () => {
    const node = withPeer([]);
    expect((await node.run(APPLY)).result.controlPlanesLeft).toEqual([]);
    expect(imageOf(node, KUBE_PROXY)).toContain(NEW);
  });

  test('is waited for once, not for each addon', async () => {
    const [alone, waiting] = [withPeer([]), withPeer(['192.0.2.11'])];
    for (const node of [alone, waiting]) await node.run(APPLY);
    expect(Math.round((waiting.now - alone.now) / 100_000)).toBe(1);
  });

  test('is in the plan, with unknown versions', async () => {
    const { result } = await withPeer(['192.0.2.11']).run(`plan ${NEW}`);
    const rows = result.components.filter(({ name }) => name === 'kube-apiserver');
    expect(rows.map(({ nodeName, currentVersion }) => `${nodeName} ${currentVersion}`).toSorted()).toEqual([
      'cp2 unknown',
      `node1 ${OLD}`,
    ]);
    expect(planText(result, 'nodeboot')).toContain('A version is unknown while');
  });
});

test.each([
  ['addon', 'addon', false],
  ['addon/kube-proxy', 'addon', false],
  ['addon', 'addon/kube-proxy', true],
  ['addon', 'kubelet-config', true],
  [undefined, 'addon', true],
])('an upgrade killed in phase %s, and then phase %s: unfinished is %s', async (killed, phase, isUnfinished) => {
  const first = new RunningNode(made);
  await first.run(APPLY, { 'skip-phases': ['addon'] });
  const node = await killedAt(first, /kube-proxy/, () => first.run('upgrade node', { phase: killed }));
  expect(node.document(JOURNAL_FILE).change).toBeDefined();
  expect((await node.run('upgrade node', { phase })).failure).toBeUndefined();
  expect('change' in node.document(JOURNAL_FILE)).toBe(isUnfinished);
});

test.each([
  [['kube-apiserver', 'cp2'], 'On cp2, one at a time:'],
  [['kube-proxy'], 'upgrade node phase addon all'],
  [['kubelet', 'w1'], `Install kubelet ${NEW}`],
  [[], 'Every component is at its target'],
])('a plan for the stored version with %j behind says what is left', ([name, nodeName], advice) => {
  const components = name ? [{ name, nodeName, currentVersion: OLD, newVersion: NEW }] : [];
  const text = planText({ current: NEW, version: NEW, components }, 'nodeboot');
  expect(text).toContain(advice);
  expect(text).not.toContain('upgrade apply');
});

test('a phase that is run again for another version does not finish the upgrade', async () => {
  const first = new RunningNode(made);
  const node = await killedAt(first, / \/etc\/kubernetes\/manifests\/.*kube-apiserver/, () =>
    first.run(APPLY, { phase: 'control-plane' }),
  );
  expect(node.document(JOURNAL_FILE).change.phase).toBe('control-plane');
  const { result } = await node.run('upgrade apply', { phase: 'control-plane' });
  expect(result.kubernetesVersion).toBe(OLD);
  expect(node.document(JOURNAL_FILE).change).toBeDefined();
});

test('a plan advises upgrade apply while that is unfinished', async () => {
  const first = new RunningNode(made);
  const node = await killedAt(first, /kube-proxy/, () => first.run(APPLY));
  const { result } = await node.run(`plan ${NEW}`);
  expect(result.current).toBe(NEW);
  expect(planText(result, 'nodeboot')).toContain(`nodeboot upgrade apply ${NEW}`);
  expect(planText(result, 'nodeboot')).toContain('has not finished');
  expect(planText(result, 'nodeboot')).not.toContain('Afterwards');
});

test.each([
  ['before', / \/etc\/kubernetes\/manifests\/.*kube-scheduler/, `plan ${OLD}`, false],
  ['after', /kube-proxy/, 'plan', true],
])('an upgrade killed %s it stored its version is named by any plan', async (_, at, plan, offersNode) => {
  const first = new RunningNode(made);
  const node = await killedAt(first, at, () => first.run(APPLY));
  const text = planText((await node.run(plan)).result, 'nodeboot');
  expect(text).toContain(`First run \`nodeboot upgrade apply ${NEW}\``);
  expect(text.includes('upgrade node')).toBe(offersNode);
});

test('a plan advises nothing that takes a node or the stored version back', () => {
  const overtaken = planText({ current: 'v1.34.4', version: 'v1.34.4', components: [], unfinished: NEW }, 'nodeboot');
  expect(overtaken).toContain('First run `nodeboot upgrade node`.');
  const components = [{ name: 'kube-apiserver', nodeName: 'cp1', currentVersion: NEW, newVersion: OLD }];
  const text = planText({ current: OLD, version: OLD, components }, 'nodeboot');
  expect(text).toContain(`nodeboot upgrade apply ${NEW}`);
  expect(text).not.toContain('upgrade node');
});

test.each([
  [OLD, NEW, ['kube-apiserver v1.34.4 v1.34.3', 'kube-apiserver v1.34.5 v1.34.3'], 'upgrade apply v1.34.5'],
  [OLD, OLD, [`kube-scheduler v1.33.9 ${OLD}`], 'upgrade apply v1.33.9'],
  [OLD, OLD, [`kube-apiserver v1.33.9-hotfix ${OLD}`], 'upgrade apply v1.33.9'],
  [OLD, OLD, ['kube-apiserver v1.33.9-hotfix v1.33.9-hotfix'], 'Every component is at its target version.'],
  [OLD, OLD, [`kube-apiserver v1.34.0-rc.1 ${OLD}`], 'upgrade apply v1.34.0-rc.1'],
  [OLD, OLD, [`kube-apiserver v1.34.3_corp.1 ${OLD}`], 'upgrade apply v1.34.3+corp.1'],
  [NEW, NEW, [`kubelet v1.34.9 ${NEW}`], 'Every component is at its target version or a newer one.'],
  [NEW, NEW, ['etcd 3.6.5-0 custom'], 'nodeboot upgrade node'],
  ['v1.34.5', NEW, [`kube-apiserver v1.34.5 ${NEW}`], `upgrade apply ${NEW}`],
])('a plan from %s to %s with %j advises %j', (current, version, rows, advice) => {
  const components = rows.map((row, index) => {
    const [name, currentVersion, newVersion] = row.split(' ');
    return { name, currentVersion, newVersion, nodeName: `cp${index}` };
  });
  expect(`${planText({ current, version, components }, 'nodeboot')}\n`).toContain(`${advice}\n`);
});

test("a plan keeps the suffix that a node's static pods share", () => {
  const components = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].map((name) => ({
    name,
    currentVersion: 'v1.34.3-eks-1',
    newVersion: OLD,
    nodeName: 'cp',
  }));
  expect(planText({ current: OLD, version: OLD, components }, 'nodeboot')).toContain('upgrade apply v1.34.3-eks-1');
});

describe("a plan from a kubeconfig gives an addon the same tag as the node's plan", () => {
  async function expectTag(node: RunningNode, version: string, name: string, newVersion: string) {
    for (const plan of ['plan', 'plan-from-cluster']) {
      const { result } = await node.run(`${plan} ${version}`);
      expect(result.components).toContainEqual(expect.objectContaining({ name, newVersion }));
    }
  }

  test('for an edit that a patch release keeps', async () => {
    const node = new RunningNode(made);
    edits.editObject(node, COREDNS, ({ spec }) => {
      spec.template.spec.containers[0].image = imageOf(node, COREDNS).replace(/:.*/, ':v1.99.0');
    });
    await expectTag(node, 'v1.33.5', 'CoreDNS', 'v1.99.0');
  });

  test('for a stored dns.imageTag', async () => {
    const node = new RunningNode(made);
    await node.run(APPLY);
    edits.editObject(node, '/api/v1/namespaces/kube-system/configmaps/kubeadm-config', ({ data }) => {
      data.ClusterConfiguration = data.ClusterConfiguration.replace(/^dns:.*$/m, 'dns: {imageTag: v1.13.1}');
    });
    await expectTag(node, NEW, 'CoreDNS', 'v1.13.1');
  });

  test('for versions with a build suffix', async () => {
    const node = new RunningNode(made);
    await node.run('upgrade apply v1.33.5+corp.1');
    await node.run('upgrade apply v1.33.6+corp.1', { 'skip-phases': ['addon'] });
    await expectTag(node, 'v1.33.6+corp.1', 'kube-proxy', 'v1.33.6_corp.1');
  });
});

test('a wider phase that skips the interrupted one does not finish the upgrade', async () => {
  const first = new RunningNode(made);
  await first.run(APPLY, { 'skip-phases': ['addon'] });
  const node = await killedAt(first, /kube-proxy/, () => first.run('upgrade node', { phase: 'addon/kube-proxy' }));
  const { failure } = await node.run('upgrade node', { phase: 'addon', 'skip-phases': ['addon/kube-proxy'] });
  expect(failure).toBeUndefined();
  expect(node.document(JOURNAL_FILE).change.phase).toBe('addon/kube-proxy');
});

test.each(['plan', 'plan-from-cluster'])('%s keeps the tag of an addon that was set by hand', async (command) => {
  const node = new RunningNode(made);
  await node.run(APPLY);
  const coreDns = structuredClone(node.object(COREDNS));
  coreDns.spec.template.spec.containers[0].image = imageOf(node, COREDNS).replace(/:.*/, ':v1.99.0');
  node.api.objects.set(COREDNS, coreDns);
  const { result } = await node.run(`${command} ${NEW}`);
  expect(result.components).toContainEqual({ name: 'CoreDNS', currentVersion: 'v1.99.0', newVersion: 'v1.99.0' });
});

test('an upgrade that cannot see the other control planes afterwards does not say that none is left', async () => {
  const node = new RunningNode(made);
  node.failsRead = (what) =>
    what.endsWith('/pods') && node.read(JOURNAL_FILE)!.includes(NEW) && !node.read(JOURNAL_FILE)!.includes('"change"');
  const { result, findings } = await node.run(APPLY);
  expect(result.controlPlanesLeft).toBeUndefined();
  expect(findings).toMatchObject([
    { severity: 'warning', cause: expect.stringContaining('Cannot determine which other control-plane nodes') },
  ]);
});
