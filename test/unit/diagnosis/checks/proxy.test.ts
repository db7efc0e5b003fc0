import { expect, test } from 'vitest';
import { passes, reports } from '../../support/check-table.ts';
import { processFiles } from '../../support/fake-runtime.ts';
import { preflight } from '../../support/preflight-node.ts';

const HTTPS_PROXY = 'http://proxy.example:3128';
const enough = '192.0.2.0/24,10.0.0.0/8,.svc';
const stored = (NO_PROXY: string, cluster = {}, proxy = HTTPS_PROXY) => ({
  cluster,
  settings: { proxyEnvironment: { HTTPS_PROXY: proxy, NO_PROXY } },
  subject: { finished: true, resuming: true },
});
const runtimeWith = (NO_PROXY: string) => ({
  files: processFiles(50, 'containerd', { environment: { HTTPS_PROXY, NO_PROXY } }),
});
const [NAME, RANGE] = ['HTTPProxy', 'HTTPProxyCIDR'].map((check) => `warning proxy-captures-cluster ${check}`);

passes('all covered', stored(enough));
passes('everything', stored('*'));
passes('HTTP_PROXY alone', { settings: { proxyEnvironment: { HTTP_PROXY: HTTPS_PROXY } } });
reports('no .svc', stored('192.0.2.0/24,10.0.0.0/8'), NAME, 'traffic to .svc');
reports('the endpoint', stored(enough, { controlPlaneEndpoint: 'api.example:443' }), NAME, 'api.example');
reports(
  'external etcd',
  stored(enough, { etcd: { external: { endpoints: ['https://etcd.example:2379'] } } }),
  NAME,
  'etcd.example',
);
reports(
  "the nodes' network, by a wildcard that Go ignores",
  stored('192.0.2.*,192.0.2.10,10.0.0.0/8,.svc'),
  RANGE,
  'to 192.0.2.0/24',
);
reports('the start of a range', stored('192.0.2.0/24,10.96.0.0/24,10.244.0.0/16,.svc'), RANGE, 'to 10.96.0.0/12');
reports(
  'none for the runtime',
  { machine: { environment: { HTTPS_PROXY } } },
  'warning runtime-proxy RuntimeProxy',
  'set-service-environment',
);
reports(
  "the runtime's NO_PROXY",
  runtimeWith('localhost'),
  'warning runtime-proxy RuntimeProxy',
  'localhost,192.0.2.0/24,10.96.0.0/12',
);

test("the fix keeps the user's entries, is enough, and prints no password", async () => {
  const { findings } = await preflight(stored('.corp.example', {}, 'http://me:hunter2@proxy.example'));
  const list = '.corp.example,192.0.2.0/24,10.96.0.0/12,10.244.0.0/16,.svc,.cluster.local,node1';
  expect(findings[0].remedies[0]['argv']).toEqual([
    'env',
    `NO_PROXY=${list}`,
    'nodeboot',
    'reconfigure',
    '--update-proxy',
  ]);
  expect((await preflight(stored(list))).findings).toEqual([]);
});
