import { expect, test } from 'vitest';
import { gateEnabled, releaseOf, RELEASES, usesInstanceConfig } from '../../../src/model/releases.ts';

test('a row keeps what it does not change, but is not tested because the one before was', () => {
  expect(RELEASES.map(({ minor }) => minor)).toEqual([31, 32, 33, 34, 35, 36, 37]);
  expect(releaseOf('v1.35.2')).toMatchObject({ pause: '3.10.1', namedProbePorts: true, tested: undefined });
  expect(releaseOf('v1.36.0').removedKubeletFlags).toEqual([
    'cloud-config',
    'register-schedulable',
    'pod-infra-container-image',
  ]);
});

test('a version outside the table takes the nearest row', () => {
  expect([releaseOf('v1.20.0').minor, releaseOf('v1.50.0').minor]).toEqual([31, 37]);
});

test('a gate is off before it exists, follows the user until it is locked, and stays on once it is gone', () => {
  const uses = (minor: number, featureGates?) =>
    usesInstanceConfig({ kubernetesVersion: `v1.${minor}.0`, featureGates });
  expect([31, 32, 33, 34, 35, 36, 37].map((minor) => uses(minor))).toEqual([
    false,
    false,
    false,
    true,
    true,
    true,
    true,
  ]);
  expect([uses(33, { NodeLocalCRISocket: true }), uses(34, { NodeLocalCRISocket: false })]).toEqual([true, false]);
  expect(uses(36, { NodeLocalCRISocket: false })).toBe(true);
  expect(releaseOf('v1.33.0').featureGates).not.toHaveProperty('EtcdLearnerMode');
  expect(gateEnabled({ kubernetesVersion: 'v1.33.0' }, 'EtcdLearnerMode')).toBe(true);
});
