import { expect, test } from 'vitest';
import { readKubeconfig } from '../../../src/kube/access.ts';
import { KubeClient } from '../../../src/kube/client.ts';
import { toYaml } from '../../../src/model/yaml.ts';
import { fakeHost, fakeContext } from '../support/fake-host.ts';

const server = 'https://192.0.2.10:6443';

function read(path: string, cluster: object, user: object = { token: 'a' }) {
  const text = toYaml({ clusters: [{ name: 'c', cluster: { server, ...cluster } }], users: [{ name: 'u', user }] });
  return readKubeconfig(fakeHost({ files: { [path]: text, '/root/ca.crt': 'CA', '/root/empty': '' } }).files, path);
}

test.each([
  ['gone.crt', 'names /root/gone.crt as its certificate-authority, and that file is missing'],
  ['empty', 'that file is empty'],
])("a CA in %s is not made up for by the system's authorities", async (file, message) => {
  await expect(read('/root/config', { 'certificate-authority': file })).rejects.toThrow(message);
});

test("a node's kubeconfig needs a CA, and a person's does not", async () => {
  for (const name of ['admin', 'kubelet']) {
    await expect(read(`/etc/kubernetes/${name}.conf`, {})).rejects.toThrow('holds no CA certificate');
  }
  expect(await read('/root/config', {})).toMatchObject({ server, ca: undefined });
});

test.each(['client-certificate', 'client-key', 'tokenFile'])(
  'with its %s missing, a kubeconfig still identifies its cluster, and sends nothing',
  async (key) => {
    const access = await read('/root/config', { 'certificate-authority': 'ca.crt' }, { [key]: 'gone' });
    expect(access).toMatchObject({ server, ca: 'CA' });
    const api = new KubeClient(fakeContext(fakeHost()), access);
    await expect(api.raw('/readyz')).rejects.toThrow(`names /root/gone as its ${key}, and that file is missing`);
  },
);
