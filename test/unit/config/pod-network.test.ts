import { expect, test } from 'vitest';
import { loadInit } from '../../../src/config/load-init.ts';
import type { Bundled } from '../../../src/config/pod-network.ts';
import { imagesOf } from '../../../src/model/add-on.ts';
import { doc, hostWith, linesOf, validationOf } from './support.ts';

const own = (body: string) => `apiVersion: nodeboot/v1\nkind: NodebootConfiguration\n${body}\n`;
const withRange = (range: string) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  net-conf.json: |\n    {"Network": "${range}"}\n`;
const POD = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'p' },
  spec: { initContainers: [{ image: 'a' }], containers: [{ image: 'b' }] },
};
const URL = 'https://example.test/net.yaml';

function load(
  text: string | undefined,
  flags = {},
  manifest: string | Buffer = withRange('10.50.0.0/16'),
  bundle?: Bundled,
) {
  const host = hostWith(text, { files: { '/root/net.yaml': manifest } });
  return loadInit(host, { config: text && 'c.yaml', ...flags }, { installsPodNetwork: true, bundle });
}

test('without a pod network, the defaults are those of kubeadm', async () => {
  for (const { nodeboot, cluster, init } of [await load(undefined), await load(own('podNetwork: none'))]) {
    expect(nodeboot?.podNetwork ?? 'none').toBe('none');
    expect(cluster.networking.podSubnet).toBeUndefined();
    expect(init.nodeRegistration.taints).toHaveLength(1);
  }
});

test.each([
  [undefined, { 'pod-network': ['bridge'] }, '10.244.0.0/16', 0],
  [own('podNetwork: bridge'), { 'service-cidr': '10.96.0.0/12,fd00:96::/112' }, '10.244.0.0/16,fd00:10:244::/56', 0],
  [
    `${own('podNetwork: bridge')}---\n${doc('Init', 'nodeRegistration: {taints: [{key: a, effect: NoSchedule}]}')}`,
    {},
    '10.244.0.0/16',
    1,
  ],
  [own('podNetwork: {manifests: [net.yaml]}'), {}, '10.50.0.0/16', 1],
  [own('podNetwork: bridge'), { 'pod-network': ['net.yaml'], 'pod-network-cidr': '10.50.0.0/17' }, '10.50.0.0/17', 1],
])('%j with %j has the pod range %s and %i taints', async (text, flags, podSubnet, taints) => {
  const { cluster, init } = await load(text, flags);
  expect([cluster.networking.podSubnet, init.nodeRegistration.taints.length]).toEqual([podSubnet, taints]);
});

test('a bundle gives the version and the pod network, and stands in for what the host cannot read', async () => {
  const bundled = (name: string): Bundled => ({
    kubernetesVersion: 'v1.32.3',
    podNetwork: { manifests: [name] },
    manifests: [{ name, text: withRange('10.60.0.0/16') }],
  });
  const rangeOf = async (flags, name: string) =>
    (await load(undefined, flags, undefined, bundled(name))).cluster.networking.podSubnet;
  expect((await load(undefined, {}, undefined, bundled(URL))).cluster.kubernetesVersion).toBe('v1.32.3');
  expect(await rangeOf({}, '/root/net.yaml')).toBe('10.60.0.0/16');
  expect(await rangeOf({ 'pod-network': [URL] }, URL)).toBe('10.60.0.0/16');
  expect(await rangeOf({ 'pod-network': ['other.yaml'] }, '/home/me/other.yaml')).toBe('10.60.0.0/16');
  expect(await rangeOf({ 'pod-network': ['net.yaml'] }, '/root/net.yaml')).toBe('10.50.0.0/16');
  expect(await rangeOf({ 'pod-network': ['none'] }, URL)).toBeUndefined();
});

test.each([
  ['JSON', JSON.stringify(POD)],
  ['a List', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [POD] })],
  ['YAML with empty documents', `---\n# nothing\n---\n${JSON.stringify(POD)}\n---\n`],
  ['UTF-16 with Windows line ends', Buffer.from(`\uFEFF---\r\n${JSON.stringify(POD)}\r\n`, 'utf16le')],
])('a manifest is read as %s', async (_form, manifest) => {
  const { addOn } = await load(undefined, { 'pod-network': ['net.yaml'] }, manifest);
  expect(addOn?.objects.map(({ object }) => object)).toEqual([POD]);
  expect(imagesOf(addOn!)).toEqual(['a', 'b']);
});

test.each([
  [['flannel'], '', /pod-network-manifest .*bridge is the only pod network that nodeboot knows by name/],
  [['10.244.0.0/16'], '', /is the range 10.244.0.0\/16, not a file. => Give the range with --pod-network-cidr/],
  [['bridge', 'net.yaml'], '', /cannot be combined/],
  [['https://me:secret@example.test/a.yaml'], '', /with no password(?!.*secret)/],
  [['https://example.test/a.yaml?token=abc'], '', /no password or query/],
  [['absent.yaml'], '', /there is no such file/],
  [['net.yaml'], '', /there is no object in it/],
  [['net.yaml'], '\n<!DOCTYPE html>\n<html>', /this is a web page/],
  [
    ['net.yaml'],
    `${withRange('')}---\nkind: Pod\n`,
    /net.yaml, line 8: this is not a Kubernetes object: it has no apiVersion/,
  ],
  [['net.yaml'], 'a:\n\tb: c', /config-syntax .*line 2/],
  [['net.yaml'], withRange('10.96.0.0/16'), /overlap/],
  [['net.yaml'], Buffer.alloc(17 << 20, 32), /larger than 16 MiB/],
])('--pod-network %j is refused (%#)', async (given, manifest, message) => {
  expect((await linesOf(load(undefined, { 'pod-network': given }, manifest))).join('\n')).toMatch(message);
});

test.each([
  ['podNetwork: flannel.yaml', /line 3: podNetwork must be none, bridge, or \{manifests/],
  ['podNetwork: {manifests: []}', /is empty/],
  ['podNetwork: {manifest: [a.yaml]}', /Did you mean manifests/],
  ['podnetwork: bridge', /Did you mean podNetwork/],
])('config validate refuses %s', async (body, message) => {
  expect((await validationOf(own(body))).join('\n')).toMatch(message);
});
