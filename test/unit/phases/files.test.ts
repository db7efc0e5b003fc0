// The phases certs, kubeconfig, etcd and control-plane, when they meet files. The oracle judges what they first write.
import { describe, expect, test } from 'vitest';
import { certsPhase } from '../../../phases/shared/certs.ts';
import { kubeconfigSteps } from '../../../phases/shared/kubeconfig.ts';
import { convergeStaticPod } from '../../../src/node/static-pod.ts';
import { readCertificate } from '../../../src/pki/certificate.ts';
import { algorithmOf, publicKeyPem, readPrivateKey } from '../../../src/pki/keys.ts';
import { inspectKubeconfig, writeKubeconfig } from '../../../src/pki/kubeconfig.ts';
import { hasValidKubeletCertificate } from '../../../src/pki/kubelet-credentials.ts';
import { certificateAt, contextOn, converge, convergedHost, failsWith, later, PKI } from '../pki/support.ts';
import { fakeHost } from '../support/fake-host.ts';

const YEAR = 365 * 86400e3;
const STORE = '/var/lib/kubelet/pki/kubelet-client-current.pem';
const repair = { overwrite: false };
const moved = { init: { localAPIEndpoint: { advertiseAddress: '192.0.2.77' } } };

test('a second run changes nothing', async () => {
  const host = fakeHost();
  expect((await converge(host)).changed).toHaveLength(20);
  host.effects.length = 0;
  expect(await converge(host)).toEqual({ changed: [], skipped: [], findings: [] });
  expect(await converge(host, repair)).toEqual({ changed: [], skipped: [], findings: [] });
  expect(host.effects).toEqual([]);
});

test('a run that is killed at any write is finished by the next, with the keys that it left', async () => {
  const writes = (await convergedHost()).effects.filter((effect) => /^(write|link)/.test(effect)).length;
  for (let allowed = 0; allowed < writes; allowed++) {
    const host = fakeHost();
    const rename = host.disk.rename.bind(host.disk);
    let left = allowed;
    host.disk.rename = (from, to) => (left-- > 0 ? rename(from, to) : Promise.reject(new Error('killed')));
    await expect(converge(host)).rejects.toThrow('killed');
    const caKey = await host.files.read(`${PKI}/ca.key`);

    host.disk.rename = rename;
    await converge(host);
    expect(await converge(host)).toEqual({ changed: [], skipped: [], findings: [] });
    expect(await host.files.read(`${PKI}/ca.key`)).toContain(caKey ?? 'PRIVATE KEY');
  }
});

describe('after a change of the settings', () => {
  test('a new address remakes what held the old one, and no key', async () => {
    const host = await convergedHost();
    const before = [await host.files.read(`${PKI}/apiserver.key`), await host.files.read(STORE)];
    expect((await converge(host, moved)).changed).toEqual([
      ...['apiserver', 'etcd-peer', 'etcd-server'].map((name) => `certs/${name}`),
      'control-plane/apiserver',
      'etcd/local',
      ...['admin', 'controller-manager', 'kubelet', 'scheduler', 'super-admin'].map((name) => `kubeconfig/${name}`),
    ]);
    expect((await certificateAt(host, `${PKI}/apiserver.crt`)).altNames).toContain('192.0.2.77');
    expect([await host.files.read(`${PKI}/apiserver.key`), await host.files.read(STORE)]).toEqual(before);
  });

  test('a new SAN is added, and one that the settings no longer name is no reason to sign again', async () => {
    const host = await convergedHost();
    const cluster = { apiServer: { certSANs: ['API.example'] } };
    expect((await converge(host, { cluster })).changed).toEqual(['certs/apiserver']);
    expect((await certificateAt(host, `${PKI}/apiserver.crt`)).altNames).toContain('api.example');
    expect((await converge(host)).changed).toEqual([]);
  });

  test("a new node name reaches the kubelet's store", async () => {
    const host = await convergedHost();
    await converge(host, { init: { nodeRegistration: { name: 'other' } } });
    expect((await certificateAt(host, STORE)).commonName).toBe('system:node:other');
  });

  test('another algorithm remakes the leaves, and says that the CAs stay', async () => {
    const host = await convergedHost();
    const { findings } = await converge(host, { cluster: { encryptionAlgorithm: 'ECDSA-P384' } });
    const algorithmAt = async (name) => algorithmOf(readPrivateKey(await host.files.read(`${PKI}/${name}.key`))!);
    expect([await algorithmAt('apiserver'), await algorithmAt('ca')]).toEqual(['ECDSA-P384', 'ECDSA-P256']);
    expect(findings.map(({ id }) => id)).toEqual(Array(3).fill('credential-misfit'));
  });

  test("the default algorithm replaces nobody's keys", async () => {
    const host = await convergedHost();
    expect((await converge(host, { cluster: { encryptionAlgorithm: undefined } })).changed).toEqual([]);
  });

  test("a finished node's files stay, and each is named", async () => {
    const host = await convergedHost();
    const { changed, findings } = await converge(host, { ...moved, ...repair });
    expect(changed).toEqual([]);
    expect(findings.map(({ id }) => id)).toEqual(Array(10).fill('file-drift'));
  });
});

describe('a file that is missing or spoilt', () => {
  test.each([
    [`${PKI}/apiserver.crt`, 'certs/apiserver'],
    [`${PKI}/etcd/peer.key`, 'certs/etcd-peer'],
    [`${PKI}/sa.pub`, 'certs/sa'],
    ['/etc/kubernetes/admin.conf', 'kubeconfig/admin'],
    ['/etc/kubernetes/kubelet.conf', 'kubeconfig/kubelet'],
    [STORE, 'kubeconfig/kubelet'],
    ['/etc/kubernetes/manifests/etcd.yaml', 'etcd/local'],
  ])('%s is made again: on a finished node only if it is gone', async (path, phase) => {
    const host = await convergedHost();
    await host.files.write(path, '{junk', 0o600);
    const left = await converge(host, repair);
    expect([left.changed, left.findings.length]).toEqual([[], 1]);
    expect((await converge(host)).changed).toEqual([phase]);

    await host.files.remove(path);
    expect((await converge(host, repair)).changed).toEqual([phase]);
    expect(await converge(host)).toMatchObject({ changed: [], findings: [] });
  });

  test('what has expired is signed again, but on a finished node only named', async () => {
    const host = later(await convergedHost(), 2 * YEAR);
    const { findings } = await converge(host, repair);
    expect(findings).toHaveLength(12);
    expect(findings[0]).toMatchObject({ severity: 'warning', cause: expect.stringContaining('expired on') });
    expect((await converge(host)).changed).toHaveLength(12);
    expect((await certificateAt(host, STORE)).notAfter).toBeGreaterThan(host.clock.now());
    expect((await certificateAt(host, STORE)).notBefore).toBeGreaterThan(host.clock.now() - 600e3);
  });

  test('sa.pub may hold more keys than that of sa.key', async () => {
    const host = await convergedHost();
    const older = publicKeyPem(readPrivateKey(await host.files.read(`${PKI}/ca.key`))!);
    await host.files.write(`${PKI}/sa.pub`, older + (await host.files.read(`${PKI}/sa.pub`)), 0o600);
    expect((await converge(host)).changed).toEqual([]);
  });

  test('a lost sa.key is an error on a finished node, and made anew before that', async () => {
    const host = await convergedHost();
    await host.files.remove(`${PKI}/sa.key`);
    await expect(converge(host, repair)).rejects.toSatisfy(failsWith('service-account-key-lost'));
    expect((await converge(host)).changed).toEqual(['certs/sa']);
    const key = readPrivateKey(await host.files.read(`${PKI}/sa.key`))!;
    expect(await host.files.read(`${PKI}/sa.pub`)).toBe(publicKeyPem(key));
  });
});

describe('a CA', () => {
  test.each(['ca', 'front-proxy-ca', 'etcd/ca'])('%s is not replaced once it has signed', async (file) => {
    const host = await convergedHost();
    for (const ending of ['crt', 'key']) {
      await host.files.remove(`${PKI}/${file}.${ending}`);
      await expect(converge(host)).rejects.toSatisfy(failsWith('ca-lost', `${PKI}/${file}.crt`));
      expect(await host.files.exists(`${PKI}/${file}.crt`)).toBe(false);
    }
  });

  test('is known to be lost by the kubeconfigs alone, unless the directory is meant for another cluster', async () => {
    const host = await convergedHost();
    await host.files.remove(PKI);
    await expect(certsPhase.phases[0]!.run(await contextOn(host))).rejects.toSatisfy(failsWith('ca-lost'));
    const elsewhere = await contextOn(host, { cluster: { certificatesDir: '/srv/other/pki' } });
    expect(await certsPhase.phases[0]!.run(elsewhere)).toMatchObject({ status: 'changed' });
  });

  test('is named when it is out of its dates', async () => {
    const host = await convergedHost();
    await expect(converge(later(host, 11 * YEAR))).rejects.toSatisfy(failsWith('ca-expired', /ca.crt expired on 20/));
    await expect(converge(later(host, -YEAR))).rejects.toSatisfy(failsWith('ca-not-yet-valid'));
  });

  test.each([
    ['ca.key', 'front-proxy-ca.key', 'is not the key'],
    ['ca.key', 'ca.crt', 'not an RSA or ECDSA private key'],
    ['ca.crt', 'apiserver.crt', 'is not a CA certificate'],
    ['ca.crt', 'sa.pub', 'not a certificate'],
  ])('is refused when %s is a copy of %s', async (file, source, cause) => {
    const host = await convergedHost();
    await host.files.copy(`${PKI}/${source}`, `${PKI}/${file}`);
    await expect(converge(host)).rejects.toSatisfy(failsWith('ca-unusable', cause));
  });

  test('that the user swaps in has all that the old one signed made again', async () => {
    const [host, other] = [await convergedHost(), await convergedHost()];
    for (const name of ['ca.crt', 'ca.key']) {
      await host.files.write(`${PKI}/${name}`, (await other.files.read(`${PKI}/${name}`))!, 0o600);
    }
    const { node } = (await contextOn(host)).settings;
    const ca = (await host.files.read(`${PKI}/ca.crt`))!;
    expect(await hasValidKubeletCertificate(host, node, ca)).toBe(false);
    expect((await converge(host)).changed).toHaveLength(7);
    expect(await hasValidKubeletCertificate(host, node, ca)).toBe(true);
  });

  test('is what a phase that runs alone asks for', async () => {
    const context = await contextOn();
    const peer = certsPhase.phases.find(({ name }) => name === 'etcd-peer')!;
    await expect(peer.run(context)).rejects.toSatisfy(failsWith('missing-input', 'certs/etcd-ca'));
    await expect(kubeconfigSteps(['admin'])[0]!.run(context)).rejects.toSatisfy(failsWith('missing-input', 'certs/ca'));
    expect(context.host.effects).toEqual([]);
  });
});

describe('with an external CA', () => {
  async function externalHost() {
    const host = await convergedHost();
    await host.files.remove(`${PKI}/ca.key`);
    return host;
  }

  test('only the controller manager changes, and no longer signs', async () => {
    const host = await externalHost();
    expect((await converge(host)).changed).toEqual(['control-plane/controller-manager']);
    const manifest = await host.files.read('/etc/kubernetes/manifests/kube-controller-manager.yaml');
    expect(manifest).toContain('--cluster-signing-key-file=\n');
  });

  test.each([`${PKI}/apiserver.crt`, `${PKI}/apiserver.key`, '/etc/kubernetes/kubelet.conf'])(
    'a missing %s is named',
    async (path) => {
      const host = await externalHost();
      await host.files.remove(path);
      await expect(converge(host)).rejects.toSatisfy(failsWith('external-ca-incomplete', `${path} is missing`));
    },
  );

  test('a missing SAN is a warning, and an expired certificate an error', async () => {
    const host = await externalHost();
    const { findings } = await converge(host, { cluster: { apiServer: { certSANs: ['api.example'] } } });
    expect(findings).toMatchObject([{ severity: 'warning', cause: expect.stringContaining('for api.example') }]);
    await expect(converge(later(host, 2 * YEAR))).rejects.toSatisfy(failsWith('external-ca-incomplete', 'expired'));
  });
});

describe('kubelet.conf', () => {
  test('points at the local API server and at a store that the kubelet can rotate', async () => {
    const host = await convergedHost({ cluster: { controlPlaneEndpoint: 'lb.example' } });
    const stored = await inspectKubeconfig(host.files, '/etc/kubernetes/kubelet.conf');
    expect(stored).toMatchObject({ server: 'https://192.0.2.10:6443', certPath: STORE });
    expect(await host.files.readLink(STORE)).toMatch(/\/kubelet-client-\d{4}(-\d\d){5}\.pem$/);
    expect((await host.files.stat(STORE))!.mode).toBe(0o600);
  });

  test("follows the kubelet's --cert-dir", async () => {
    const kubeletExtraArgs = [{ name: 'cert-dir', value: '/data/pki' }];
    const host = await convergedHost({ init: { nodeRegistration: { kubeletExtraArgs } } });
    const stored = await inspectKubeconfig(host.files, '/etc/kubernetes/kubelet.conf');
    expect(stored).toMatchObject({ certPath: '/data/pki/kubelet-client-current.pem', keyPem: expect.any(String) });
  });

  test('carries its certificate when it is written elsewhere', async () => {
    const host = await convergedHost({ kubeconfigDir: '/srv/out' });
    const stored = await inspectKubeconfig(host.files, '/srv/out/kubelet.conf');
    expect([stored!.certPath, readCertificate(stored!.certPem)!.commonName]).toEqual([undefined, 'system:node:node1']);
    expect(await host.files.exists('/var/lib/kubelet')).toBe(false);
  });
});

test("a user's kubeconfig with a token is kept", async () => {
  const host = await convergedHost();
  const path = '/etc/kubernetes/admin.conf';
  const { server, caPem, clusterName } = (await inspectKubeconfig(host.files, path))!;
  await writeKubeconfig(host.files, path, { server, caPem, clusterName, userName: 'me', user: { token: 'x' } });
  expect((await converge(host)).changed).toEqual([]);
});

test('external etcd skips all that is for the local one', async () => {
  const host = fakeHost();
  const { skipped } = await converge(host, {
    cluster: { etcd: { external: { endpoints: ['http://192.0.2.5:2379'] } } },
  });
  expect(skipped).toHaveLength(6);
  expect([await host.files.exists(`${PKI}/etcd`), await host.files.exists('/var/lib/etcd')]).toEqual([false, false]);
});

test('the members that etcd joined survive a rewrite of its manifest', async () => {
  const host = await convergedHost();
  const initialCluster = 'a=https://192.0.2.9:2380,node1=https://192.0.2.10:2380';
  await convergeStaticPod(await contextOn(host), 'etcd', initialCluster);
  expect((await converge(host)).changed).toEqual([]);
  await converge(host, { cluster: { etcd: { local: { imageTag: '3.6.9-0' } } } });
  const manifest = await host.files.read('/etc/kubernetes/manifests/etcd.yaml');
  for (const part of ['3.6.9-0', `--initial-cluster=${initialCluster}\n`, '--initial-cluster-state=existing']) {
    expect(manifest).toContain(part);
  }
});
