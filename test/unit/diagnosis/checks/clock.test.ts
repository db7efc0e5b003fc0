import { passes, reports } from '../../support/check-table.ts';
import { WORKER } from '../../support/preflight-node.ts';

/** Valid for a year from 2026-12-25. */
const ca = `-----BEGIN CERTIFICATE-----
MIIBfjCCASWgAwIBAgIUOzCKjgzQYZjBDlrEdMfLjKExviowCgYIKoZIzj0EAwIw
FTETMBEGA1UEAwwKa3ViZXJuZXRlczAeFw0yNjEyMjUwNzMxNThaFw0yNzEyMjUw
NzMxNThaMBUxEzARBgNVBAMMCmt1YmVybmV0ZXMwWTATBgcqhkjOPQIBBggqhkjO
PQMBBwNCAARAZiCoESfa+iBa9TKWSha8C5VRvK4LYdRiTRaXnEA0YLIPiPelI7pn
WWW0t6Mcr0WSjsk1UpCqF7tE17CY9bqwo1MwUTAdBgNVHQ4EFgQUZkjT5D7xWQxA
P/apy7aASerqMTYwHwYDVR0jBBgwFoAUZkjT5D7xWQxAP/apy7aASerqMTYwDwYD
VR0TAQH/BAUwAwEB/zAKBggqhkjOPQQDAgNHADBEAiAfk7w7CXfIBJ0Csg2sGvi1
U2Ed03lLXNqW0hMNcM1kKwIgTPqK3ZYu4ubSNrEo1Q+qaKJ88sHq9v1Qrmf4Bh6M
tlY=
-----END CERTIFICATE-----`;
const onDisk = { files: { '/etc/kubernetes/pki/ca.crt': ca } };
const now = Date.parse('2027-06-01');
const apiSays = (ms: number) => ({
  now,
  subject: { ...WORKER, apiServerEndpoint: '192.0.2.1:6443' },
  network: { request: async () => ({ status: 403, headers: { date: new Date(ms).toUTCString() }, body: '' }) },
});

reports('a clock that was never set', { now: 0 }, 'error clock-skew Clock', '1970');
reports('the same on a worker, which signs nothing', { now: 0, subject: WORKER }, 'warning clock-skew Clock', '1970');
passes('a valid CA', { ...onDisk, now });
reports('an expired CA', { ...onDisk, now: Date.parse('2028-02-01') }, 'error ca-out-of-date Clock', '2027-12-25');
reports(
  'a CA from the future',
  { now: Date.parse('2026-12-24'), subject: { ...WORKER, clusterCa: ca } },
  'error clock-skew Clock',
);
reports('behind the API server', apiSays(now + 600_000), 'warning clock-skew Clock', /10.* behind/);
passes('within seconds of it', apiSays(now - 5000));
passes('an API server out of reach', { ...apiSays(now), network: {} });
