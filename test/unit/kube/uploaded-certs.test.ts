import { expect, test } from 'vitest';
import { generateCertificateKey, seal, unseal } from '../../../src/kube/sealing.ts';
import { listTokens } from '../../../src/kube/tokens.ts';
import { fetchUploadedCerts, uploadCerts, writeUploadedCerts } from '../../../src/kube/uploaded-certs.ts';
import { fakeHost } from '../support/fake-host.ts';
import { failsWith, HOUR, hostWithApi } from './support.ts';

const key = generateCertificateKey();
const cluster = { certificatesDir: '/pki', etcd: { local: {} } };
// No ca.key, as with an external CA.
const names = ['ca.crt', 'front-proxy-ca.crt', 'front-proxy-ca.key', 'sa.pub', 'sa.key', 'etcd/ca.crt', 'etcd/ca.key'];
const files = Object.fromEntries(names.map((name) => [`/pki/${name}`, `text of ${name}`]));

async function uploaded() {
  const setting = hostWithApi({ files });
  await uploadCerts(setting.host, setting.api, cluster, key);
  return setting;
}

test('a changed or shortened seal does not open', () => {
  const sealed = seal(Buffer.from('secret'), key);
  expect(unseal(sealed, key)?.toString()).toBe('secret');
  expect(unseal(sealed.subarray(0, 20), key)).toBeUndefined();
  sealed[14] ^= 1;
  expect(unseal(sealed, key)).toBeUndefined();
});

test('another host gets the files that the first one has', async () => {
  const certs = await fetchUploadedCerts((await uploaded()).api, cluster, key);
  const host = fakeHost();
  expect(await writeUploadedCerts({ host }, certs)).toBe(true);
  for (const [path, text] of Object.entries(files)) expect(await host.files.read(path)).toBe(text);
  expect(await host.files.exists('/pki/ca.key')).toBe(false);
  expect(await host.files.stat('/pki/sa.key')).toMatchObject({ mode: 0o600 });
  expect(await writeUploadedCerts({ host }, certs)).toBe(false);
});

test("external etcd's files go to their own paths", async () => {
  const external = { ...cluster, etcd: { external: { caFile: '/etcd/ca.pem' } } };
  const { host, api } = hostWithApi({ files: { ...files, '/etcd/ca.pem': 'etcd' } });
  await uploadCerts(host, api, external, key);
  const paths = (await fetchUploadedCerts(api, external, key)).map(({ path }) => path);
  expect(paths.filter((path) => path.includes('etcd'))).toEqual(['/etcd/ca.pem']);
});

test('an upload is left alone until it is near its end, or the key is new', async () => {
  const { host, api } = await uploaded();
  expect(await uploadCerts(host, api, cluster, key)).toBe(false);
  await host.clock.sleep(1.5 * HOUR);
  expect(await uploadCerts(host, api, cluster, key)).toBe(true);
  expect(await listTokens(api)).toMatchObject([{ usages: [], groups: [] }]);

  expect(await uploadCerts(host, api, cluster, generateCertificateKey())).toBe(true);
  const stale = fetchUploadedCerts(api, cluster, key);
  await expect(stale).rejects.toMatchObject(failsWith('refused', 'uploaded-certs-wrong-key'));
});

test.each([403, 404])('HTTP %i is an upload that is not there, said at once', async (status) => {
  const { host, api, server } = hostWithApi();
  server.request = async () => server.refusal(status, '');
  const fetching = fetchUploadedCerts(api, cluster, key);
  await expect(fetching).rejects.toMatchObject(failsWith('refused', 'uploaded-certs-missing'));
  expect(host.clock.elapsed()).toBe(0);
});

test("another cluster's key is never overwritten", async () => {
  const certs = await fetchUploadedCerts((await uploaded()).api, cluster, key);
  const host = fakeHost({ files: { '/pki/etcd/ca.key': 'precious' } });
  await expect(writeUploadedCerts({ host }, certs)).rejects.toMatchObject(
    failsWith('failed', 'uploaded-certs-conflict'),
  );
  expect(host.effects).toEqual([]);
});
