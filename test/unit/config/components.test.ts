// KubeletConfiguration and KubeProxyConfiguration, in a file and after patches.
import { describe, expect, test } from 'vitest';
import { loadInit } from '../../../src/config/load-init.ts';
import { migrateFile } from '../../../src/config/migrate.ts';
import { checkPatches } from '../../../src/node/check-patches.ts';
import { nodeKubeletConfig } from '../../../src/node/kubelet/files.ts';
import { requestedSettings } from '../../../src/node/set-up/init.ts';
import { fakeHost } from '../support/fake-host.ts';
import { doc, hostWith, initFrom, linesOf, validationOf } from './support.ts';

const cluster = (version: string, more = '') => `---\n${doc('Cluster', `kubernetesVersion: ${version}\n${more}`)}`;
const kubelet = (body: string, version = 'v1.34.3') =>
  `apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n${body}\n${cluster(version)}`;
const proxy = (body: string) => `apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n${body}\n`;

test.each([
  [kubelet('maxPod: 200'), 'maxPod is not a field of KubeletConfiguration. => Did you mean maxPods?'],
  [kubelet('max-pods: 200'), 'Did you mean maxPods?'],
  [kubelet('seccompDefualt: true'), 'Did you mean seccompDefault?'],
  [kubelet('authentication: {anonymous: {enable: true}}'), 'authentication.anonymous.enable is not a field'],
  [kubelet('reservedMemory: [{numaNod: 0}]'), 'reservedMemory[0].numaNod is not a field'],
  [kubelet('maxpods: 1\nmaxPods: 2'), 'maxpods repeats maxPods'],
  [kubelet('maxPods: "200"'), 'maxPods must be a number, not "200". => Write 200.'],
  [kubelet('maxPods: ""'), 'Write it in the form NUMBER.'],
  [kubelet('maxPods: 1.5'), 'must be a whole number'],
  [kubelet('maxPods: 3000000000'), 'at most 32 bits'],
  [kubelet('failSwapOn: "false"'), 'must be true or false, not "false". => Write false.'],
  [kubelet('kubeReserved: {cpu: 1}'), 'kubeReserved.cpu must be a string, not 1. => Write "1".'],
  [kubelet('evictionHard: memory.available<5%'), 'Write it in the form {NAME: "TEXT"}.'],
  [kubelet('shutdownGracePeriod: 30'), 'Write it in the form 30s.'],
  [kubelet('imageMaximumGCAge: 7d'), 'must be a duration in h, m or s'],
  [kubelet('featureGates: [A]'), 'Write it in the form {NAME: true}.'],
  [kubelet('clusterDNS: 10.96.0.10'), 'must be a list, not "10.96.0.10". => Write ["10.96.0.10"].'],
  [kubelet('reservedMemory: [{limits: {memory: 1GB}}]'), 'must be a quantity'],
  [kubelet('staticPodURLHeader: {X-Auth: hunter2}'), 'must be a list. => Write it in the form ["TEXT"].'],
  [proxy('ipvs: {strictARP: "true"}'), 'ipvs.strictARP must be true or false'],
  [proxy('conntrack: {maxPerCores: 0}'), 'Did you mean maxPerCore?'],
])('refused %#: $1', async (text, expected) => {
  const lines = await validationOf(text);
  expect(lines).toEqual([expect.stringContaining(expected)]);
  expect(lines[0]).toMatch(/^error \S+ c.yaml, line 3: /);
  expect(await linesOf(initFrom(text))).toEqual(lines);
});

test.each([
  [kubelet('maxpods: 200'), { maxPods: 200 }, 'config-slip .* is taken as maxPods'],
  [kubelet('Logging: {Verbosity: 2}'), { logging: { verbosity: 2 } }, 'config-slip'],
  [kubelet('quantumPods: {a: [1]}'), { quantumPods: { a: [1] } }, 'config-unknown-field .* passed on'],
  [kubelet('swapBehavior: NoSwap'), { swapBehavior: 'NoSwap' }, 'It belongs at memorySwap.swapBehavior'],
  [kubelet('tlsCurvePreferences: [29]'), { tlsCurvePreferences: [29] }, 'new in Kubernetes 1.36.* v1.34.3 ignores'],
  [kubelet('userNamespaces: {}', 'v1.32.3'), { userNamespaces: {} }, 'new in Kubernetes 1.33'],
  [kubelet('maxPod: 1', 'v1.38.0'), { maxPod: 1 }, 'passed on .*Did you mean maxPods'],
])('passed on %#: $2', async (text, fields, expected) => {
  const header = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' };
  expect((await initFrom(text)).kubelet).toEqual({ ...header, ...fields });
  expect((await migrateFile(hostWith(text), 'c.yaml')).documents[0]).toEqual({ ...header, ...fields });
  const [line] = await validationOf(text);
  expect(line).toMatch(/^warning \S+ c.yaml, line 3: /);
  expect(line).toMatch(new RegExp(expected));
});

test('empty values, and each form that Go reads, stay as they are written', async () => {
  const fields = {
    resolvConf: '',
    evictionHard: {},
    enforceNodeAllocatable: [''],
    maxPods: null,
    syncFrequency: '0',
    podPidsLimit: -1,
    clusterDNS: ['169.254.20.10'],
    logging: { flushFrequency: 5e9, options: { json: { infoBufferSize: 0 }, text: { infoBufferSize: '1Ki' } } },
  };
  const body = Object.entries(fields).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const loaded = await initFrom(kubelet(body.join('\n')));
  expect([loaded.findings, loaded.kubelet]).toMatchObject([[], fields]);
});

test("a key of kubeadm's is not mistaken for one of a component's", async () => {
  const text = doc('Cluster', 'etcd: {external: {endpoint: ["https://e"]}}');
  expect((await validationOf(text)).join()).toContain('Did you mean endpoints?');
});

describe('after patches', () => {
  async function patched(name: string, text: string, stored = {}) {
    const host = fakeHost({ files: { [`/p/kubeletconfiguration${name}`]: text } });
    const settings = { ...requestedSettings(await initFrom()), kubelet: stored, patchesDirectory: '/p' };
    const lines = await linesOf(checkPatches(host, '/p', settings).then((findings) => ({ findings })));
    return { lines, config: await nodeKubeletConfig({ host, settings, origins: [] }, 'systemd') };
  }

  test.each([
    [
      '.yaml',
      'port: 1\n---\nauthentication:\n  anonymous:\n    enabled: "no"',
      /^error .*yaml, line 5: .*true or false/,
    ],
    ['+merge.json', '{\n"maxPod": 1}', /^error .*json, line 2: .*Did you mean maxPods/],
    [
      '+json.yaml',
      '- {op: add, path: /port, value: 1}\n- {op: add, path: /clusterDNS/-, value: 1}',
      /^error .*line 2: /,
    ],
    ['.yaml', 'quantumPods: 1', /^warning config-unknown-field .*line 1: /],
    ['.yaml', 'memoryReservationPolicy: None', /^warning .*new in Kubernetes 1.36/],
  ])('%s %j', async (name, text, expected) => {
    expect((await patched(name, text)).lines).toEqual([expect.stringMatching(expected)]);
  });

  test('a key in the wrong case takes effect, and keeps its neighbours', async () => {
    const { lines, config } = await patched('.yaml', 'maxpods: 9\nAuthentication: {anonymous: {enabled: true}}', {
      maxPods: 1,
    });
    expect(lines).toEqual([expect.stringMatching(/slip .*line 1: /), expect.stringMatching(/slip .*line 2: /)]);
    expect(config).toMatchObject({
      maxPods: 9,
      authentication: { anonymous: { enabled: true }, webhook: { enabled: true } },
    });
    expect(Object.keys(config).join()).not.toMatch(/maxpods|Authentication/);
  });

  test('what the cluster has stored is neither refused nor corrected', async () => {
    const stored = { maxpods: 1, maxPod: 2, logging: { verbosity: 'high' } };
    const { lines, config } = await patched('.yaml', 'logging: {format: json}\nhealthzPort: null', stored);
    expect(lines).toEqual([]);
    expect(config).toMatchObject(stored);
  });
});

describe("one node's value in a document for all", () => {
  const etcd = 'etcd: {local: {extraArgs: [{name: listen-peer-urls, value: "https://192.0.2.10:2380"}]}}';
  const shared = [
    kubelet('providerID: aws:///i-1'),
    kubelet('address: 192.0.2.10'),
    proxy('bindAddress: 192.0.2.10'),
    doc('Cluster', `${etcd}\ncontrolPlaneEndpoint: api.example`),
  ];
  const storing = (text: string, flags = {}) =>
    linesOf(loadInit(hostWith(text), { config: 'c.yaml', ...flags }, { stores: true }));

  test.each(shared)('is refused where it would be stored, unless the check is ignored: %#', async (text) => {
    const refusal = /^error config-node-specific c.yaml, line 3: .*--ignore-preflight-errors=NodeSpecificValue/;
    expect(await validationOf(text)).toEqual([expect.stringMatching(refusal)]);
    expect(await storing(text)).toEqual([expect.stringMatching(refusal)]);
    const warning = [expect.stringMatching(/^warning config-node-specific/)];
    expect(await storing(text, { 'ignore-preflight-errors': ['NodeSpecificValue'] })).toEqual(warning);
    expect(await linesOf(initFrom(text))).toEqual(warning);
  });
});
