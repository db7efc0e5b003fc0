import { expect, test } from 'vitest';
import { BUILD_DATE } from '../../../src/model/build-date.ts';
import { loadAuthority } from '../../../src/pki/authority.ts';
import { checkClockForSigning } from '../../../src/pki/clock.ts';
import { issueCertificate } from '../../../src/pki/issue.ts';
import { userKubeconfig } from '../../../src/pki/user-kubeconfig.ts';
import { fakeHost } from '../support/fake-host.ts';
import { certificateAt, converge, convergedHost, failsWith, later, PKI, contextOn } from './support.ts';

const DAY = 86400e3;
const ignoring = { init: { nodeRegistration: { ignorePreflightErrors: ['clock'] } } };

test.each([0, BUILD_DATE - 2 * DAY])('no CA is made by a clock at %d, with no preflight run', async (now) => {
  const host = fakeHost({ now });
  await expect(converge(host)).rejects.toSatisfy(failsWith('clock-skew', 'before this nodeboot was built'));
  expect((await host.files.list(PKI)).filter((name) => /ca\.|\.crt$/.test(name))).toEqual([]);
});

test('a clock that is only a time zone behind the build signs', async () => {
  expect((await converge(fakeHost({ now: BUILD_DATE - DAY / 2 }))).changed).toContain('certs/ca');
});

test('ignoring the check by name signs, and only for that run', async () => {
  const host = fakeHost({ now: BUILD_DATE - 30 * DAY });
  expect((await converge(host, ignoring)).changed).toContain('certs/apiserver');
  const user = { name: 'ops', groups: [], validForMs: DAY };
  await expect(userKubeconfig(host, (await contextOn(host)).settings, user)).rejects.toSatisfy(failsWith('clock-skew'));
});

test("a renewal is refused before the present certificate's start, though the CA is valid", async () => {
  const host = await convergedHost();
  const { settings } = await contextOn(host);
  await host.files.remove(`${PKI}/apiserver.crt`);
  await converge(later(host, 200 * DAY));
  const behind = later(host, 100 * DAY);

  expect(await checkClockForSigning(later(host, 200 * DAY), settings)).toEqual([]);
  expect(await checkClockForSigning(behind, settings)).toMatchObject([
    { severity: 'error', check: 'Clock', cause: expect.stringContaining(`${PKI}/apiserver.crt became valid`) },
  ]);
  const [present, ca] = [await certificateAt(host, `${PKI}/apiserver.crt`), await loadAuthority(behind, PKI, 'ca')];
  expect(() => issueCertificate(present, ca.key!, ca, { now: behind.clock.now(), validForMs: DAY })).toThrow(
    'before the certificate of kube-apiserver became valid',
  );
});
