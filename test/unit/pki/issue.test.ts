import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect, createServer } from 'node:tls';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import type { KeyAlgorithm } from '../../../src/model/config.ts';
import { chainsTo, publicKeyPin, readCertificate, readCertificates, validityAt } from '../../../src/pki/certificate.ts';
import { clientIdentity } from '../../../src/pki/inventory.ts';
import { certificateRequest, issueAuthority, issueCertificate, sameRequest } from '../../../src/pki/issue.ts';
import { createKeyMaker, generateKey } from '../../../src/pki/key-maker.ts';
import { algorithmOf, privateKeyPem, readPrivateKey } from '../../../src/pki/keys.ts';

const folder = mkdtempSync(join(tmpdir(), 'pki-'));
afterAll(() => rmSync(folder, { recursive: true }));

function openssl(line: string, files: Record<string, string> = {}) {
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return execFileSync('sh', ['-ec', `openssl ${line} 2>&1`], { cwd: folder, encoding: 'utf8' });
}
const written = (name: string) => readFileSync(join(folder, name), 'utf8');

const DAY = 86400e3;
const aDay = { now: Date.now(), validForMs: DAY };
const server = {
  commonName: 'api',
  organizations: [],
  altNames: ['api.example', '*.apps.example', '127.0.0.1', 'fd00::1'],
  usages: ['server' as const],
};

async function authority(algorithm: KeyAlgorithm = 'ECDSA-P256', lifetime = aDay) {
  const key = await generateKey(algorithm);
  return { key, certificate: readCertificate(issueAuthority('kubernetes', key, lifetime))! };
}

describe.each([
  ['RSA-2048', 'RSA-2048'],
  ['RSA-2048', 'ECDSA-P256'],
  ['ECDSA-P256', 'RSA-2048'],
  ['ECDSA-P384', 'ECDSA-P384'],
] as const)('a %s CA with %s leaves', (caAlgorithm, leafAlgorithm) => {
  test('passes strict verification by openssl, and a mutual TLS handshake', async () => {
    const [signer, key] = await Promise.all([authority(caAlgorithm), generateKey(leafAlgorithm)]);
    const [ca, cert] = [signer.certificate.pem, issueCertificate(server, key, signer, aDay)];
    const verify = 'verify -x509_strict -purpose sslserver -verify_ip fd00::1 -verify_hostname a.apps.example';
    expect(openssl(`${verify} -CAfile ca leaf`, { ca, leaf: cert })).toBe('leaf: OK\n');
    expect(() => openssl('verify -purpose sslclient -CAfile ca leaf')).toThrow();
    expect(algorithmOf(readPrivateKey(privateKeyPem(key))!)).toBe(leafAlgorithm);

    const tls = { ca, key: privateKeyPem(key) };
    const listener = createServer({ ...tls, cert, requestCert: true }, (socket) =>
      socket.end(JSON.stringify(socket.getPeerCertificate().subject)),
    );
    await new Promise<void>((resolve) => listener.listen(0, '127.0.0.1', resolve));
    const { port } = listener.address() as AddressInfo;
    const client = issueCertificate(clientIdentity('ops', 'b', 'a'), key, signer, aDay);
    const answer = await connect({ ...tls, cert: client, host: '127.0.0.1', port }).toArray();
    listener.close();
    expect(JSON.parse(answer.join(''))).toEqual({ CN: 'ops', O: ['a', 'b'] });
  });
});

test.each(['RSA-2048', 'ECDSA-P384'] as const)('openssl accepts an %s request, with its names', async (algorithm) => {
  const key = await generateKey(algorithm);
  const text = openssl('req -in csr -verify -noout -text', { csr: certificateRequest(server, key) });
  expect(text).toMatch(/verify OK/);
  expect(text).toContain('DNS:api.example, DNS:*.apps.example, IP Address:127.0.0.1, IP Address:FD00:0:0:0:0:0:0:1');
  expect(openssl('req -in csr -verify -noout', { csr: certificateRequest(clientIdentity('a'), key) })).toMatch(/OK/);
  expect(sameRequest(certificateRequest(server, key), certificateRequest(server, key))).toBe(true);
  expect(sameRequest(certificateRequest(server, key), certificateRequest(clientIdentity('a'), key))).toBe(false);
  expect(sameRequest('junk', 'junk')).toBe(false);
});

test('any subject and lifetime read back as they were given', async () => {
  const signer = await authority();
  const name = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 12 });
  const seconds = fc.integer({ min: 1, max: 200 * 365 * 86400 });
  fc.assert(
    fc.property(name, fc.uniqueArray(name, { maxLength: 3 }), seconds, (commonName, groups, lifetime) => {
      const [now, validForMs] = [Date.UTC(2030, 0), lifetime * 1000];
      const pem = issueCertificate(clientIdentity(commonName, ...groups), signer.key, signer, { now, validForMs });
      expect(readCertificate(pem)).toMatchObject({
        commonName,
        organizations: groups.toSorted(),
        notBefore: now - 300e3,
        notAfter: now + validForMs,
        usages: ['client'],
        isCa: false,
      });
    }),
    { seed: 7 },
  );
});

test('signs as an intermediate that openssl made, whatever its subject holds', async () => {
  const newKey = '-newkey ec -pkeyopt ec_paramgen_curve:P-521 -nodes';
  openssl(`req -x509 ${newKey} -subj /CN=root -keyout root.key -out root`);
  const subject = '-utf8 -multivalue-rdn -subj "/C=DE/O=Müller, Söhne+OU=IT/CN=issuing"';
  openssl(`req -x509 ${newKey} ${subject} -CA root -CAkey root.key -keyout mid.key -out mid`);
  const signer = { certificate: readCertificate(written('mid'))!, key: readPrivateKey(written('mid.key'))! };
  const leaf = issueCertificate(server, await generateKey('ECDSA-P256'), signer, aDay);

  expect(openssl('verify -CAfile root -untrusted mid leaf', { leaf })).toBe('leaf: OK\n');
  const roots = readCertificates(written('root'));
  expect(chainsTo(readCertificates(leaf + written('mid')), roots)).toBe(true);
  expect(chainsTo(readCertificates(leaf), roots)).toBe(false);
});

test("a CA of the same name but another key is not a certificate's issuer", async () => {
  const [one, other] = [await authority(), await authority()];
  const leaf = readCertificates(issueCertificate(server, one.key, one, aDay));
  expect([chainsTo(leaf, [one.certificate]), chainsTo(leaf, [other.certificate])]).toEqual([true, false]);
  expect(chainsTo([other.certificate, other.certificate], [one.certificate])).toBe(false);
});

test('the pin is the one that openssl gives', async () => {
  const { certificate } = await authority();
  const hash = (line: string) =>
    `sha256:${openssl(`${line} | openssl sha256 -r`, { ca: certificate.pem }).slice(0, 64)}`;
  expect(publicKeyPin(certificate)).toBe(hash('x509 -in ca -pubkey -noout | openssl pkey -pubin -outform der'));
  const at = (ms: number) => validityAt(certificate, aDay.now + ms);
  expect([at(-360e3), at(-240e3), at(2 * DAY)]).toEqual(['not-yet-valid', 'valid', 'expired']);
});

test('reads PEM among other text, and nothing from what is damaged, encrypted or of another kind', async () => {
  const { certificate } = await authority();
  expect(readCertificates(`subject=x\r\n${certificate.pem.replaceAll('\n', '\r\n')}trailer`)).toHaveLength(1);
  expect(readCertificates(certificate.pem.replace(/\n.*\n/, '\n'))).toEqual([]);
  expect(readPrivateKey(openssl('ecparam -name prime256v1 -genkey'))).toBeDefined();
  expect(readPrivateKey(openssl('genpkey -algorithm ed25519'))).toBeUndefined();
  expect(
    readPrivateKey(openssl('ecparam -name prime256v1 -genkey | openssl pkcs8 -topk8 -passout pass:word')),
  ).toBeUndefined();
});

test('the key maker never gives a key twice, prepared or not', async () => {
  const keys = createKeyMaker(2);
  keys.prepare('ECDSA-P256', ['a', 'b', 'c']);
  const taken = await Promise.all(['a', 'a', 'b', 'c', 'd', undefined].map((name) => keys.take('ECDSA-P256', name)));
  expect(new Set(taken.map(privateKeyPem)).size).toBe(6);
});
