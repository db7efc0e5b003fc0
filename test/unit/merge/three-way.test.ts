import { expect, test } from 'vitest';
import { changes } from '../../../src/merge/changes.ts';
import { editYaml } from '../../../src/merge/edit-yaml.ts';
import { strategicDiff } from '../../../src/merge/strategic-diff.ts';
import { mergeThreeWay } from '../../../src/merge/three-way.ts';
import { fromYaml } from '../../../src/model/yaml.ts';
import { strategicPatch } from '../../../src/patches/merge.ts';

const pod = (container: object, spec: object = {}) => ({
  spec: { containers: [{ name: 'a', ...container }], ...spec },
});
const flags = (...words: string[]) => pod({ command: ['a', ...words] });
const image = (name: string) => pod({ image: name });
const volume = (path: string) => pod({}, { volumes: [{ name: 'v', hostPath: { path } }] });

test.each([
  ['an added flag', flags('--a=1'), flags('--a=1', '--z=9'), flags('--a=2', '--b'), flags('--a=2', '--b', '--z=9')],
  ['a removed flag', flags('--a=1', '--b=1'), flags('--b=1'), flags('--a=1', '--b=2'), flags('--b=2')],
  ['a flag in two words', flags('--a=1'), flags('--a', '1', '--z', '9'), flags('--a=2'), flags('--a=2', '--z', '9')],
  ['a repeated flag', flags('--a=1'), flags('--a=1', '--a=0'), flags('--a=1', '--b'), flags('--a=1', '--a=0', '--b')],
  ['the same change on both sides', flags('--a=1'), flags('--a=2'), flags('--a=2'), flags('--a=2')],
  ['a mirror', image('r.io/a:v1'), image('m:5000/x/a:v1'), image('r.io/a:v2'), image('m:5000/x/a:v2')],
  ['a digest', image('r.io/a:v1'), image('r.io/a@sha256:1'), image('s.io/a:v1'), image('s.io/a@sha256:1')],
  [
    'an added volume',
    pod({}),
    volume('/x'),
    pod({ image: 'i' }),
    pod({ image: 'i' }, { volumes: volume('/x').spec.volumes }),
  ],
  ['a key in a mapping that goes', { e: { a: 1 } }, { e: { a: 1, b: 2 } }, {}, { e: { b: 2 } }],
  ['false and zero', { a: true, b: 1 }, { a: false, b: 0 }, { a: true, b: 1, c: 1 }, { a: false, b: 0, c: 1 }],
])('%s survives', (_what, base, current, next, expected) => {
  expect(mergeThreeWay({ base, current, next })).toEqual({ value: expected, conflicts: [] });
});

test.each([
  ['command[--a]', flags('--a=1'), flags('--a=2'), flags('--a=3'), '2', '3'],
  ['command[--a]', flags(), flags('--a=2'), flags('--a=3'), '2', '3'],
  ['command[--a]', flags('--a=1'), flags(), flags('--a=3'), undefined, '3'],
  ['command[--a]', flags('--a=1'), flags('--a=2'), flags(), '2', undefined],
  ['image.tag', image('a:v1'), image('a:mine'), image('a:v2'), 'mine', 'v2'],
  [
    'livenessProbe.port',
    pod({ livenessProbe: { port: 1 } }),
    pod({}),
    pod({ livenessProbe: { port: 2 } }),
    undefined,
    2,
  ],
])('a conflict over %s names both values', (field, base, current, next, before, after) => {
  const { value, conflicts } = mergeThreeWay({ base, current, next });
  expect(conflicts).toEqual([{ field: `spec.containers[a].${field}`, before, after }]);
  expect(value).toEqual(current);
});

test('a volume that the settings drop is not left in part', () => {
  expect(mergeThreeWay({ base: volume('/x'), current: volume('/x'), next: pod({}) }).value).toEqual(pod({}));
  expect(mergeThreeWay({ base: volume('/x'), current: volume('/y'), next: pod({}) }).conflicts).toHaveLength(1);
});

test('what kubeadm wrote from other settings is no edit', () => {
  const versions = { base: flags('--a=1'), current: flags('--a=2', '--z'), next: flags('--a=3') };
  expect(mergeThreeWay({ ...versions, otherBases: [flags('--a=2')] })).toEqual({
    value: flags('--a=3', '--z'),
    conflicts: [],
  });
});

test('order, spelling and empty values are no change', () => {
  const one = pod({ command: ['a', '--a=1', '--b'], env: [], resources: {} }, { x: null });
  expect(changes(one, pod({ command: ['a', '--b=true', '--a', '1'] }))).toEqual([]);
});

test('a file that is changed keeps its comments and its layout', () => {
  const text = '# mine\nb: 1 # one\ncommand:\n- a\n# why\n- --v=1 # loud\n- "--z=9"\nmode: "on"\n';
  const value = { b: 2, command: ['a', '--new', '--v=2', '--z=9'], mode: 'on', more: 'no' };
  expect(editYaml(text, value)).toBe(
    '# mine\nb: 2 # one\ncommand:\n- a\n- --new\n# why\n- --v=2 # loud\n- "--z=9"\nmode: "on"\nmore: "no"\n',
  );
});

test('a change under an anchor does not reach its alias', () => {
  const value = { a: { x: 2 }, b: { x: 1 } };
  expect(fromYaml(editYaml('a: &one {x: 1}\nb: *one\n', value))).toEqual(value);
});

test('a strategic patch leads from one pod to the other', () => {
  const from = pod({ command: ['a', '--a=1', '--b=1'], env: [{ name: 'A', value: '1' }], tty: true });
  const to = pod(
    { command: ['a', '--b=1'], env: [{ name: 'B', value: '2' }], resources: { limits: { cpu: '1' } } },
    { volumes: [{ name: 'v', emptyDir: {} }] },
  );
  expect(strategicPatch(from, strategicDiff(from, to))).toEqual(to);
  expect(strategicDiff(to, to)).toEqual({});
});
