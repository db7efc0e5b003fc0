// Findings from the code that talks to etcd, the API server, the runtime and the init system.
import { expect, test } from 'vitest';
import { detectCriSocket } from '../../../src/config/defaults.ts';
import { etcdOfThisNode } from '../../../src/etcd/access.ts';
import { EtcdClient } from '../../../src/etcd/client.ts';
import { rethrowExplained } from '../../../src/etcd/errors.ts';
import { findMember } from '../../../src/etcd/membership.ts';
import { decodeSnapshot } from '../../../src/etcd/snapshot.ts';
import { createPreviewHost } from '../../../src/host/preview-host.ts';
import { openInitSystem } from '../../../src/init-systems/detect.ts';
import { KubeClient } from '../../../src/kube/client.ts';
import { readPatches } from '../../../src/patches/read.ts';
import { hostWithApi, SERVER } from '../kube/support.ts';
import { fakeContext, fakeHost } from '../support/fake-host.ts';

const SECRET = { apiVersion: 'v1', kind: 'Secret', namespace: 'default', name: 'a' };

test.each<[string, () => Promise<unknown>]>([
  ['cri-socket-ambiguous', () => detectCriSocket(fakeHost({ network: { connect: async () => {} } }))],
  ['init-system-unknown', () => openInitSystem(fakeHost(), 'upstart')],
  ['init-system-not-running', () => openInitSystem(fakeHost(), 'runit')],
  ['service-unmanaged', async () => (await openInitSystem(fakeHost(), 'none')).restart('containerd')],
  ['etcd-not-found', () => etcdOfThisNode(fakeHost().files)],
  ['etcd-member-unknown', async () => findMember([], 'cp9')],
  [
    'etcd-snapshot-broken',
    () => {
      async function* truncated() {
        yield Buffer.from('{"result":');
      }
      return decodeSnapshot(truncated(), 'etcd').next();
    },
  ],
  [
    'etcd-request-failed',
    () => {
      const request = async () => ({ status: 503, headers: {}, body: '{"message":"etcdserver: request timed out"}' });
      const etcd = new EtcdClient(fakeHost({ network: { request } }), {
        endpoints: ['https://192.0.2.1:2379'],
        tls: {},
      });
      return etcd.version().catch(rethrowExplained);
    },
  ],
  [
    'api-refused',
    () => {
      const { api, server } = hostWithApi();
      server.request = async () => server.refusal(422, 'invalid');
      return api.get(SECRET);
    },
  ],
])('%s', async (id, run) => {
  await expect(run()).rejects.toMatchObject({ findings: [{ id }] });
});

test('a dry run says that it cannot read the cluster', async () => {
  const host = fakeHost();
  const context = fakeContext(createPreviewHost(host, host.disk));
  expect(await new KubeClient(context, { server: SERVER }).get(SECRET)).toBeUndefined();
  expect(context.findings).toMatchObject([{ id: 'preview-unknown' }]);
});

test('a file that is not a patch is ignored, with a warning', async () => {
  const { files } = fakeHost({ files: { '/patches/README.md': '' } });
  expect(await readPatches(files, '/patches')).toMatchObject({ patches: [], ignored: [{ id: 'patch-ignored' }] });
});
