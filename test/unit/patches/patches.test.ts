import { describe, expect, test } from 'vitest';
import { applyPatches } from '../../../src/patches/apply.ts';
import { checkPatches } from '../../../src/node/check-patches.ts';
import { mergePatch, strategicPatch } from '../../../src/patches/merge.ts';
import { failsWith, contextOn } from '../pki/support.ts';
import { fakeHost } from '../support/fake-host.ts';

function hostWith(files: Record<string, string>) {
  return fakeHost({ files: Object.fromEntries(Object.entries(files).map(([name, text]) => [`/p/${name}`, text])) });
}

test('a merge patch merges mappings, removes with null and replaces lists', () => {
  const patched = mergePatch({ a: { b: 1, c: 2 }, env: [{ name: 'x' }] }, { a: { b: null, d: { e: null } }, env: [] });
  expect(patched).toEqual({ a: { c: 2, d: {} }, env: [] });
});

describe('a strategic patch', () => {
  const named = (...names: string[]) => names.map((name) => ({ name }));
  const target = { env: named('a', 'b', 'c'), args: ['x', 'y'], labels: { one: '1', two: '2' } };

  test.each([
    ['puts a new item first', { env: named('n') }, { env: named('n', 'a', 'b', 'c') }],
    ['orders the items that it names', { env: named('c', 'n', 'a') }, { env: named('b', 'c', 'n', 'a') }],
    ['deletes an item', { env: [{ name: 'b', $patch: 'delete' }] }, { env: named('a', 'c') }],
    ['replaces a list', { env: [{ $patch: 'replace' }, { name: 'n' }] }, { env: named('n') }],
    ['sets an order', { '$setElementOrder/env': named('c', 'b', 'a') }, { env: named('c', 'b', 'a') }],
    ['replaces a list of words', { args: ['z'] }, { args: ['z'] }],
    ['deletes a word', { '$deleteFromPrimitiveList/args': ['x'] }, { args: ['y'] }],
    ['replaces a mapping', { labels: { $patch: 'replace', n: '3' } }, { labels: { n: '3' } }],
    ['retains keys', { labels: { $retainKeys: ['two'] } }, { labels: { two: '2' } }],
  ])('%s', (_what, patch, changes) => {
    expect(strategicPatch(target, patch)).toEqual({ ...target, ...changes });
  });

  test('keeps two ports of one number', () => {
    const ports = ['UDP', 'TCP'].map((protocol) => ({ containerPort: 53, protocol }));
    expect(strategicPatch({ ports }, { ports: [{ containerPort: 1 }] })).toEqual({
      ports: [{ containerPort: 1 }, ...ports],
    });
  });
});

test('files apply in lexical order, through subdirectories and documents, to their target only', async () => {
  const add = (word: string) => `[{"op": "add", "path": "/list/-", "value": "${word}"}]`;
  const host = hostWith({
    'kubeletconfiguration9+json.json': add('fourth'),
    'kubeletconfiguration10+json.yaml': `\uFEFF---\r\n${add('second')}\r\n--- # next\r\n---\r\n${add('third')}`,
    'a/kubeletconfiguration.yaml': 'list: [first]',
    'kubeletconfiguration-empty.yaml': '',
    'etcd+merge.yaml': 'list: [other]',
  });
  const { list } = await applyPatches(host, '/p', 'kubeletconfiguration', { list: [] });
  expect(list).toEqual(['first', 'second', 'third', 'fourth']);
});

test('a file that is no patch gets a warning', async () => {
  const findings = await checkPatches(hostWith({ 'README.md': 'a', 'etcd.yaml.bak': 'a: 1' }), '/p');
  expect(findings.map(({ cause }) => cause)).toEqual([
    expect.stringContaining('does not begin with one of etcd, kube-apiserver'),
    expect.stringContaining('does not end in .yaml or .json'),
  ]);
});

test.each([
  ['etcd+smart.yaml', 'a: 1', 'has "smart" after the +'],
  ['etcd.yaml', 'a: 1\n---\nb: 1\n c: 2', /not valid YAML or JSON.*line 3/],
  ['etcd.yaml', '- op: add', 'needs +json'],
  ['etcd+json.yaml', 'a: 1', 'not a list of operations'],
  ['etcd+json.yaml', '- {op: set, path: /a}', 'operation 1 needs'],
  ['etcd+json.yaml', '- {op: add, path: /a}', 'has no "value"'],
  ['kube-apiserver+json.yaml', '- {op: replace, path: /spec/no/such, value: 1}', 'replace /spec/no/such'],
  ['kube-scheduler.yaml', 'spec: {containers: [{image: x}]}', 'has no "name"'],
  ['kube-scheduler.yaml', 'spec: {containers: [{name: scheduler}]}', 'is that name right?'],
  ['etcd.yaml', 'spec: {containers: [{name: etcd, env: [{name: A, value: 1}]}]}', 'needs quotes'],
  ['corednsdeployment+merge.yaml', 'spec: {template: {spec: {containers: null}}}', 'no list of containers'],
  ['kubeletconfiguration+json.yaml', '- {op: remove, path: /maxPods}', 'remove /maxPods'],
])('%s with %j is refused before anything is written', async (name, text, cause) => {
  const host = hostWith({ [name]: text });
  const error = await checkPatches(host, '/p', (await contextOn()).settings).catch((caught) => caught);
  expect(error).toSatisfy(failsWith('patch-invalid', cause));
  expect([error.kind, error.message.includes(`/p/${name}`), host.effects]).toEqual(['invalid', true, []]);
});

test('a missing directory is refused', async () => {
  await expect(checkPatches(fakeHost(), '/p')).rejects.toSatisfy(failsWith('patch-invalid', 'does not exist'));
});

test.each([
  ['kube-apiserver.yml', 'kube-apiserver.yaml'],
  ['apiserver.yaml', 'kube-apiserver.yaml'],
  ['etcd0+merge.YAML', 'etcd0+merge.yaml'],
  ['10-kubelet+json.json', 'kubeletconfiguration+json.json'],
  ['audit.yaml', 'TARGET-audit.yaml'],
])('%s would not be applied, so it is refused with the name %s', async (name, right) => {
  await expect(checkPatches(hostWith({ [name]: 'a: 1' }), '/p')).rejects.toMatchObject({
    kind: 'invalid',
    findings: [{ id: 'patch-invalid', remedies: [{ text: expect.stringContaining(`for example to ${right},`) }] }],
  });
});

// In quadratic time this would run into the test's timeout.
test("an error after 200,000 empty documents is found, at the file's own line", async () => {
  const text = `${'---\n'.repeat(200_000)}a: 1\na: 2\n`;
  await expect(checkPatches(hostWith({ 'etcd.yaml': text }), '/p')).rejects.toThrow('at line 200002,');
});
