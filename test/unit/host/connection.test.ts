import { expect, test } from 'vitest';
import { explainConnection } from '../../../src/host/connection.ts';
import { ConnectionError } from '../../../src/host/network.ts';

test.each([
  ['dns', 'ENOTFOUND', 'connection-dns', 'no such host. DNS has no record for api.example'],
  ['dns', 'EAI_AGAIN', 'connection-dns', 'no DNS server responds'],
  ['connect', 'ECONNREFUSED', 'connection-refused', 'connection refused'],
  ['connect', 'ETIMEDOUT', 'connection-silent', 'i/o timeout. A firewall'],
  ['connect', 'EHOSTUNREACH', 'connection-no-route', 'no route to host'],
  ['connect', 'ENETUNREACH', 'connection-no-route', 'network is unreachable. This host has no route to that network'],
  ['connect', 'EPERM', 'connection-blocked', 'on this host'],
  ['connect', 'EMFILE', 'connection-failed', 'EMFILE'],
  ['proxy', '407', 'connection-proxy', 'proxy'],
  ['tls', 'ECONNRESET', 'connection-closed', 'load balancer'],
  ['tls', 'CERT_NOT_YET_VALID', 'tls-clock-behind', 'clock is behind'],
  [
    'tls',
    'CERT_HAS_EXPIRED',
    'tls-expired',
    'x509: certificate has expired or is not yet valid. Its certificate has expired',
  ],
  ['tls', 'ERR_TLS_CERT_ALTNAME_INVALID', 'tls-wrong-name', 'is valid for other names, not api.example'],
  ['tls', 'UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'tls-untrusted', 'x509: certificate signed by unknown authority'],
  ['tls', 'ERR_SSL_WRONG_VERSION_NUMBER', 'tls-failed', 'does not use TLS'],
  ['response', 'ERR_SSL_TLSV1_ALERT_UNKNOWN_CA', 'tls-failed', 'client certificate'],
  ['response', 'ETIMEDOUT', 'connection-closed', 'does not respond'],
  ['tls', 'ETIMEDOUT', 'connection-closed', 'TLS handshake timeout'],
])('%s %s is %s', (stage, code, id, words) => {
  const error = new ConnectionError('as the system said it', { stage, code, target: 'api.example:6443' });
  const finding = explainConnection(error, 'the API server');
  expect(finding).toMatchObject({ id, severity: 'warning', evidence: [{ lines: ['as the system said it'] }] });
  expect(finding.cause).toContain('the API server at api.example:6443');
  expect(finding.cause).toContain(words);
});

test('a proxy that is down is blamed, and not the peer behind it', () => {
  const facts = { stage: 'connect', code: 'ECONNREFUSED', target: '10.0.0.1:6443', proxy: 'http://proxy:3128' };
  const finding = explainConnection(new ConnectionError('refused', facts), 'the API server');
  expect(finding.id).toBe('connection-proxy');
  expect(finding.cause).toContain('http://proxy:3128');
});
