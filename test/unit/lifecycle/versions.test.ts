// What differs between releases of kubeadm and Kubernetes, on nodes that older ones made.
import { describe, expect, test } from 'vitest';
import { commandFlags, inEarlierOrder } from '../../../templates/command-line.ts';
import { JOURNAL_FILE, KUBELET_FLAGS_ENV, manifestPath, STATIC_PODS } from '../../../src/model/paths.ts';
import { earlierStaticPod } from '../../../src/node/static-pod.ts';
import { fromYaml, toYaml } from '../../../src/model/yaml.ts';
import { readCertificate } from '../../../src/pki/certificate.ts';
import { certificateAt, contextOn, converge, convergedHost } from '../pki/support.ts';
import * as edits from '../support/simulation/edits.ts';
import { configOf, madeNode, NEW, OLD, RunningNode } from '../support/simulation/running-node.ts';
import { cleanHost, World } from '../support/simulation/world.ts';

const { API_SERVER, KUBEADM_CONFIG, flagsOf, nodeFiles, reconfigure } = edits;
const CONTROLLERS = manifestPath('kube-controller-manager');
const args = (name: string, ...values: string[]) => values.map((value) => ({ name, value }));
const issuers = (...values: string[]) => args('service-account-issuer', ...values.map((one) => `https://${one}`));
const issuersOf = (node: RunningNode) =>
  flagsOf(node, API_SERVER).flatMap((flag) => /issuer=https:..(.*)/.exec(flag)?.[1] ?? []);

test.each([
  [['v1.31.14', 'v1.32.11', 'v1.34.3', 'v1.35.0'], '--a=2 --a=1 --b=1 --c=3 --d=1'],
  [['v1.32.12', 'v1.33.8', 'v1.34.4', 'v1.35.1', 'v1.36.0', 'v1.38.0'], '--b=1 --d=1 --c=3 --a=2 --a=1'],
])("flags are in the order of the kubeadm of %j, and repeats in the user's", (versions, expected) => {
  const extra = [...args('c', '3'), ...args('a', '2', '1')];
  for (const version of versions)
    expect(commandFlags({ d: '1', c: '1', b: '1' }, extra, version).join(' ')).toBe(expected);
});

describe.each([
  ['nodeboot', OLD],
  ['nodeboot', 'v1.36.2'],
  ['0.1.0', 'v1.36.2'],
  ['kubeadm', OLD],
] as const)('files in the earlier form, by %s at %s', (maker, version) => {
  const own = `apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration: {kubeletExtraArgs: ${JSON.stringify(args('node-labels', 'z=1', 'a=1'))}}`;
  const config = (extraArgs: object[], more = {}) =>
    configOf(
      `apiServer: ${JSON.stringify({ extraArgs: [...extraArgs, ...args('event-ttl', '2h')], ...more })}`,
      own,
      version,
    );

  async function oldNode() {
    const node = new RunningNode({ ...(await madeNode(config(issuers('z', 'a')))), installedKubelet: version });
    const journal = JSON.parse(node.read(JOURNAL_FILE)!);
    for (const name of STATIC_PODS) {
      const pod = await earlierStaticPod({ host: { files: node.files } as never, settings: journal.settings }, name);
      journal.generated[manifestPath(name)] = pod;
      await node.edit(manifestPath(name), () => toYaml(pod));
    }
    const words = inEarlierOrder(journal.generated[KUBELET_FLAGS_ENV].args);
    journal.generated[KUBELET_FLAGS_ENV].args = words;
    await node.edit(KUBELET_FLAGS_ENV, () => `KUBELET_KUBEADM_ARGS="${words.join(' ')}"\n`);
    await node.edit(JOURNAL_FILE, () => JSON.stringify(journal));
    expect([issuersOf(node), node.read(CONTROLLERS)]).toEqual([['a', 'z'], expect.stringContaining('flexvolume-dir')]);
    return edits.asMadeBy(maker, node);
  }

  test('are no edit and restart nothing, until their component changes anyway', async () => {
    const node = await oldNode();
    const before = nodeFiles(node);
    for (const name of ['one.example', 'two.example']) {
      const { failure, result } = await reconfigure(node, config(issuers('z', 'a'), { certSANs: [name] }));
      expect([failure, result.keptEdits, node.started]).toEqual([undefined, {}, []]);
    }
    expect(edits.changedPaths(before, nodeFiles(node))).toEqual(['/etc/kubernetes/pki/apiserver.crt']);

    const { failure, result } = await reconfigure(node, config([...issuers('z', 'a'), ...args('v', '2')]));
    expect([failure, result.keptEdits, [...new Set(node.started)]]).toEqual([undefined, {}, ['kube-apiserver']]);
    expect(issuersOf(node)).toEqual(['z', 'a']);
  });
});

test('a new order of repeats takes effect', async () => {
  const config = (...values: string[]) => configOf(`apiServer: ${JSON.stringify({ extraArgs: issuers(...values) })}`);
  const node = new RunningNode(await madeNode(config('a', 'z')));
  await reconfigure(node, config('z', 'a'));
  expect(issuersOf(node)).toEqual(['z', 'a']);
});

test('init leaves a manifest in the earlier order as it is, and does not report it', async () => {
  const options = { cluster: { kubernetesVersion: 'v1.35.2', apiServer: { extraArgs: args('event-ttl', '2h') } } };
  const host = await convergedHost(options);
  const earlier = toYaml(await earlierStaticPod(await contextOn(host, options), 'kube-apiserver'));
  expect(earlier).not.toBe(await host.files.read(API_SERVER));
  await host.files.write(API_SERVER, earlier, 0o600);
  for (const overwrite of [true, false]) {
    expect(await converge(host, { ...options, overwrite })).toMatchObject({ changed: [], findings: [] });
  }
});

test('an upgrade to 1.36 drops the FlexVolume mount, and one that is put back by hand stays', async () => {
  const node = new RunningNode({ ...(await madeNode(configOf('', '', 'v1.35.2'))), installedKubelet: 'v1.35.2' });
  node.startKubelet();
  const before = node.read(CONTROLLERS)!;
  expect(before).toContain('flexvolume-dir');
  expect((await node.run('upgrade apply v1.36.2')).failure).toBeUndefined();
  expect(node.read(CONTROLLERS)).not.toContain('flexvolume-dir');

  await node.edit(CONTROLLERS, () => before.replaceAll('v1.35.2', 'v1.36.2'));
  await reconfigure(node, configOf('controllerManager: {extraArgs: [{name: v, value: "2"}]}', '', 'v1.36.2'));
  expect(node.read(CONTROLLERS)).toMatch(/--v=2[^]*flexvolume-dir/);
});

test('a minor version after the newest known can be upgraded to, with a warning', async () => {
  const node = new RunningNode({ ...(await madeNode(configOf('', '', 'v1.37.0'))), installedKubelet: 'v1.37.0' });
  node.startKubelet();
  node.announcesDriver = true;
  const { failure, findings } = await node.run('upgrade apply v1.38.0');
  expect(failure).toBeUndefined();
  expect(findings).toMatchObject([{ id: 'kubernetes-newer-than-known', cause: expect.stringContaining('1.37') }]);
  expect(node.read(API_SERVER)).toContain('kube-apiserver:v1.38.0');
});

test('stored fields that nodeboot does not know survive an upgrade and new settings', async () => {
  const config = (more: string, version: string) =>
    configOf(`scheduler: {extraArgs: [{name: v, value: "2"}]}\n${more}`, '', version);
  const node = await edits.asMadeBy('kubeadm', new RunningNode(await madeNode(config('', OLD))));
  edits.editStored(node, KUBEADM_CONFIG, (cluster) => {
    Object.assign(cluster, { future: { a: 1 } });
    cluster.networking.future = 2;
    cluster.scheduler.extraArgs[0].future = 3;
  });
  const kept = { future: { a: 1 }, networking: { future: 2 }, scheduler: { extraArgs: [{ name: 'v', future: 3 }] } };
  const stored = () => fromYaml(node.object(KUBEADM_CONFIG).data.ClusterConfiguration);
  await node.run(`upgrade apply ${NEW}`);
  expect(stored()).toMatchObject({ ...kept, kubernetesVersion: NEW });
  await reconfigure(node, config('apiServer: {certSANs: [api.example]}', NEW));
  expect(stored()).toMatchObject({ ...kept, apiServer: { certSANs: ['api.example'] } });
});

describe("the API server's certificate for kubelets", () => {
  const PATH = '/etc/kubernetes/pki/apiserver-kubelet-client.crt';
  const BINDING = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/kubeadm:apiserver-kubelet-client';
  const ADMINS = ['kubeadm:cluster-admins'];
  const groupsOn = (node: { read(path: string): string | undefined }) =>
    readCertificate(node.read(PATH))!.organizations;
  const bindingIn = (objects: Map<string, object>) =>
    [...objects.keys()].find((path) => decodeURIComponent(path) === BINDING);

  /** Set up without the binding, as older releases of kubeadm do. */
  async function unboundNode() {
    const world = new World(cleanHost());
    await world.run('init', { phase: 'certs' });
    const files = Object.fromEntries(
      [...world.state().entries.keys()]
        .filter((path) => /pki\/.*\.(crt|key|pub)$/.test(path))
        .map((path) => [path, world.read(path)]),
    );
    const node = new RunningNode(await madeNode(configOf(), { files }));
    node.api.objects.delete(bindingIn(node.api.objects)!);
    expect(groupsOn(node)).toEqual(ADMINS);
    return node;
  }

  test('has no group after init, which makes its binding', async () => {
    const node = new RunningNode(await madeNode());
    expect([groupsOn(node), bindingIn(node.api.objects)]).toEqual([[], expect.any(String)]);
  });

  test.each([
    ['v1.36.0', ADMINS],
    ['v1.36.1', []],
  ])('from a phase alone at %s has the groups %j, since kubeadm may do the rest', async (kubernetesVersion, groups) => {
    const host = await convergedHost({ cluster: { kubernetesVersion } });
    expect((await certificateAt(host, PATH)).organizations).toEqual(groups);
  });

  test.each(['renew all', `upgrade apply ${NEW}`])(
    'loses its group in %s, after the binding is made',
    async (command) => {
      const node = await unboundNode();
      node.beforeEffect = () => expect(groupsOn(node).length > 0 || bindingIn(node.api.objects)).toBeTruthy();
      expect((await node.run(command)).failure).toBeUndefined();
      expect([groupsOn(node), bindingIn(node.api.objects)]).toEqual([[], expect.any(String)]);
    },
  );

  test('keeps its group if the binding cannot be made', async () => {
    const node = await unboundNode();
    const before = node.read(PATH);
    node.failsRead = (what) => what.includes('clusterrolebindings');
    expect((await node.run('renew all')).failure).toBeUndefined();
    expect([groupsOn(node), node.read(PATH) === before]).toEqual([ADMINS, false]);
  });
});
