import { expect, test } from 'vitest';
import { isOlderEtcd } from '../../../src/lifecycle/etcd-version.ts';
import { compareVersions, parseVersion, versionOf } from '../../../src/model/version.ts';

test.each([
  ['v1.34.3', [1, 34, 3], ''],
  ['3.5.21-0', [3, 5, 21], '0'],
  ['3.6.5-01', [3, 6, 5], '1'],
  ['3.6.5-2025.01.07_my_build', [3, 6, 5], '2025.1.7'],
  ['v1.34.3_abc', [1, 34, 3], ''],
  ['v1.34.3+k3s1', [1, 34, 3], ''],
  ['v1.33.4-eks-1', [1, 33, 4], 'eks-1'],
  ['1.35.0-rc.1_abc', [1, 35, 0], 'rc.1'],
])('%s is a version', (text, numbers, suffix) => {
  const { major, minor, patch, prerelease } = versionOf(text);
  expect([[major, minor, patch], prerelease.join('.')]).toEqual([numbers, suffix]);
});

test.each(['1.34', 'v1.34', 'latest', '', ' v1.34.3', '=1.34.3', '1.34.3rc1', '1.34.3.1'])('"%s" is none', (text) => {
  expect(parseVersion(text)).toBeUndefined();
});

test('versions compare by their numbers alone', () => {
  const compare = (one: string, other: string) => Math.sign(compareVersions(versionOf(one), versionOf(other)));
  expect(compare('3.5.21-0', '3.5.21')).toBe(0);
  expect(compare('v1.33.4-eks-1', '1.33.4')).toBe(0);
  expect(compare('3.5.9', '3.5.21-0')).toBe(-1);
  expect(compare('v1.34.0-rc.1', 'v1.33.9')).toBe(1);
});

test('a private build of etcd is still protected from a downgrade', () => {
  expect(isOlderEtcd('3.5.21-0', '3.6.5-01')).toBe(true);
});
