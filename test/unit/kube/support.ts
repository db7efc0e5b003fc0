import { generateKeyPairSync } from 'node:crypto';
import { KubeClient } from '../../../src/kube/client.ts';
import { publicKeyPin, readCertificate } from '../../../src/pki/certificate.ts';
import { issueAuthority } from '../../../src/pki/issue.ts';
import { fakeApi } from '../support/fake-api.ts';
import { fakeHost, fakeContext, type FakeHostOptions } from '../support/fake-host.ts';

export const TOKEN = 'k3x9qa.7f2m0c4v8b1n6z5w';
export const SERVER = 'https://192.0.2.1:6443';
export const HOUR = 3600_000;

export function authority() {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ca = issueAuthority('kubernetes', privateKey, { now: Date.now(), validForMs: HOUR });
  return { ca, pin: publicKeyPin(readCertificate(ca)!) };
}

/** A host whose every request goes to an empty API server. */
export function hostWithApi(options: FakeHostOptions = {}) {
  const server = fakeApi(() => host.clock.now());
  const host = fakeHost({ ...options, network: { request: (request) => server.request(request) } });
  const context = fakeContext(host);
  return { host, context, server, api: new KubeClient(context, { server: SERVER }) };
}

export const failsWith = (kind: string, id: string, cause: RegExp | string = /./) => ({
  kind,
  findings: [{ id, cause: { asymmetricMatch: (text: string) => text.match(cause) !== null } }],
});
