import { describe, expect, test } from 'vitest';
import { kubeletFlags } from '../../../templates/kubelet-flags.ts';
import { loadUpgrade } from '../../../src/config/load-upgrade.ts';
import { mayBeNewer } from '../../../src/lifecycle/etcd-version.ts';
import { upgradedSettings } from '../../../src/lifecycle/upgrade/settings.ts';
import { checkSkew } from '../../../src/lifecycle/upgrade/skew.ts';
import { fakeHost, fakeContext } from '../support/fake-host.ts';
import { cluster, init, settingsOf } from './support.ts';

describe('version skew', () => {
  const none = { allowExperimentalUpgrades: false, allowRCUpgrades: false, forceUpgrade: false };
  test.each([
    ['a patch', 'v1.33.5', 'v1.33.4', {}, []],
    ['the next minor', 'v1.34.3', 'v1.31.0', {}, []],
    ['one minor back', 'v1.32.3', 'v1.32.3', {}, []],
    ['two minors back, forced', 'v1.31.4', 'v1.31.4', { forceUpgrade: true }, ['error']],
    ['two minors ahead, forced', 'v1.35.0', 'v1.33.4', { forceUpgrade: true }, ['error', 'warning']],
    ['a kubelet four minors behind', 'v1.34.3', 'v1.30.9', {}, ['error']],
    ['the same, forced', 'v1.34.3', 'v1.30.9', { forceUpgrade: true }, ['warning']],
    ['a kubelet that would be ahead', 'v1.32.3', 'v1.33.4', {}, ['error']],
    ['a candidate', 'v1.34.0-rc.1', 'v1.33.4', {}, ['error']],
    ['a candidate that is allowed', 'v1.34.0-rc.1', 'v1.33.4', { allowRCUpgrades: true }, []],
    ['a beta where candidates are allowed', 'v1.34.0-beta.0', 'v1.33.4', { allowRCUpgrades: true }, ['error']],
    ['a beta that is allowed', 'v1.34.0-beta.0', 'v1.33.4', { allowExperimentalUpgrades: true }, []],
  ])('from 1.33.4, %s', (_what, target, kubelet, consent, severities) => {
    const versions = { configured: ['v1.33.4'], apiServers: new Map(), kubelets: new Map([[kubelet, ['node1']]]) };
    expect(checkSkew(target, versions, { ...none, ...consent }).map(({ severity }) => severity)).toEqual(severities);
  });

  test('a control plane that the last upgrade skipped blocks the next', () => {
    const apiServers = new Map([['cp2', 'v1.32.3']]);
    const [finding] = checkSkew('v1.34.3', { configured: ['v1.33.4'], apiServers, kubelets: new Map() }, none);
    expect(finding!.cause).toContain('v1.32.3');
  });

  test.each([
    ['v1.33.4', {}, []],
    ['v1.32.3', {}, ['error']],
    ['v1.32.3', { forceUpgrade: true }, ['warning']],
  ])('an API server of unknown version beside a kubelet at %s, with %o', (kubelet, consent, severities) => {
    const apiServers = new Map([['cp2', 'unknown']]);
    const versions = { configured: ['v1.33.4'], apiServers, kubelets: new Map([[kubelet, ['cp2']]]) };
    expect(checkSkew('v1.34.3', versions, { ...none, ...consent }).map(({ severity }) => severity)).toEqual(severities);
  });
});

test('flags and gates that the new version refuses are dropped, even while the old kubelet is installed', async () => {
  const current = await settingsOf(
    cluster('featureGates: { WaitForAllControlPlaneComponents: true, NodeLocalCRISocket: true }') +
      init(
        'nodeRegistration: { kubeletExtraArgs: [{ name: pod-infra-container-image, value: p }, { name: v, value: "2" }] }',
      ),
  );
  const context = fakeContext(fakeHost());
  const next = await upgradedSettings(context, current, 'v1.35.0', await loadUpgrade(context.host, 'apply', {}));
  expect(next.cluster.featureGates).toEqual({ NodeLocalCRISocket: true });
  expect(kubeletFlags(next, { hostname: 'node1', kubeletVersion: 'v1.34.3' })).toEqual(['--v=2']);
  expect(context.findings.map(({ id }) => id)).toEqual(['upgrade-drops-setting', 'upgrade-drops-setting']);
});

test('flags that the installed kubelet rejects are dropped too', async () => {
  const kubeletExtraArgs = ['gone', 'v', 'gone-too'].map((name) => ({ name, value: '2' }));
  const current = await settingsOf(init(`nodeRegistration: ${JSON.stringify({ kubeletExtraArgs })}`));
  const kubelet = (args: string[]) => {
    const flag = args.find((word) => word.startsWith('--gone'))?.split('=')[0];
    return flag
      ? { status: 1, stderr: `failed to parse kubelet flag: unknown flag: ${flag}"` }
      : { stdout: 'Kubernetes v1.35.1' };
  };
  const context = fakeContext(fakeHost({ programs: { kubelet } }));
  const next = await upgradedSettings(context, current, 'v1.35.0', await loadUpgrade(context.host, 'node', {}));
  expect(next.node.kubeletExtraArgs).toEqual([{ name: 'v', value: '2' }]);
});

test.each([
  ['3.6.5-0', '3.5.21-0', true],
  ['3.5.21-0', '3.5.9-0', true],
  ['3.5.21-1', '3.5.21-0', false],
  ['3.5.9-0', '3.5.21-0', false],
  ['latest', '3.5.21-0', true],
  ['latest', 'latest', false],
])('whether etcd %s may be newer than %s', (tag, than, expected) => {
  expect(mayBeNewer(tag, than)).toBe(expected);
});
