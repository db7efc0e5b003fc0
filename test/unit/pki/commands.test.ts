// What `certs check-expiration`, `certs generate-csr` and `kubeconfig user` do beyond what the oracle compares.
import { expect, test } from 'vitest';
import { readCredentials } from '../../../src/pki/credentials.ts';
import { expirationInfo, expirationText } from '../../../src/pki/expiration.ts';
import { installedLayout, storedLayout } from '../../../src/state/pki-layout.ts';
import { writeRequests } from '../../../src/node/certificates/requests.ts';
import { userKubeconfig } from '../../../src/pki/user-kubeconfig.ts';
import { fakeHost, fakeContext } from '../support/fake-host.ts';
import { convergedHost, failsWith, PKI, contextOn } from './support.ts';

test('the list shows what has expired, is missing or is external', async () => {
  const host = await convergedHost();
  await host.files.remove(`${PKI}/front-proxy-ca.key`);
  await host.files.remove(`${PKI}/etcd/ca.crt`);
  const credentials = await readCredentials(host.files, await installedLayout(fakeContext(host)));
  const text = expirationText(expirationInfo(credentials, host.clock.now() + 400 * 86400e3));
  expect(text).toMatch(/^front-proxy-client +\w{3} \d\d, \d{4} \d\d:\d\d UTC +<invalid> +front-proxy-ca +yes$/m);
  expect(text).toMatch(/^ca .* 8y +no$/m);
  expect(text).toMatch(/^!MISSING! etcd-ca$/m);
});

test("the node's own files tell where its certificates are, also when the API is down", async () => {
  const cluster = { certificatesDir: '/srv/pki', etcd: { external: { endpoints: ['http://192.0.2.5:2379'] } } };
  const context = fakeContext(await convergedHost({ cluster }));
  const layout = await storedLayout(context, '/etc/kubernetes/admin.conf');
  expect(layout).toMatchObject({ certificatesDir: '/srv/pki', etcd: { external: {} } });
  expect(context.findings).toMatchObject([{ severity: 'warning' }]);
});

test('requests follow the settings, and keep their keys', async () => {
  const host = fakeHost();
  const changed = async (options?) =>
    (await writeRequests(await contextOn(host, options))).filter((request) => request.changed).map(({ name }) => name);
  expect(await changed()).toHaveLength(12);
  const key = await host.files.read(`${PKI}/apiserver.key`);
  expect(await changed()).toEqual([]);
  expect(await changed({ cluster: { apiServer: { certSANs: ['api.example'] } } })).toEqual(['apiserver']);
  expect(await host.files.read(`${PKI}/apiserver.key`)).toBe(key);
});

test('no request is written while a file stands in the way of one', async () => {
  const host = fakeHost({ files: { '/etc/kubernetes/scheduler.conf': 'mine' } });
  await expect(writeRequests(await contextOn(host))).rejects.toSatisfy(failsWith('key-unreadable', 'scheduler.conf'));
  expect(host.effects).toEqual([]);
});

test('an external CA gives a user a token, but no certificate', async () => {
  const host = await convergedHost();
  await host.files.remove(`${PKI}/ca.key`);
  const { settings } = await contextOn(host);
  const user = { name: 'ci', groups: [], validForMs: 1000 };
  await expect(userKubeconfig(host, settings, user)).rejects.toSatisfy(failsWith('external-ca-incomplete'));
  const { users } = await userKubeconfig(host, settings, { ...user, token: 'abc' });
  expect(users).toEqual([{ name: 'ci', user: { token: 'abc' } }]);
});
