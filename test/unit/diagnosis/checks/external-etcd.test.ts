import { ConnectionError } from '../../../../src/host/network.ts';
import { passes, reports } from '../../support/check-table.ts';

/** A member of each version; one without a version is down. */
function members(versions: (string | undefined)[], files = {}) {
  const endpoints = versions.map((_version, index) => `https://etcd${index}.example:2379`);
  const request = async ({ url }) => {
    const etcdserver = versions[endpoints.indexOf(new URL(url).origin)];
    if (etcdserver) return { status: 200, headers: {}, body: JSON.stringify({ etcdserver }) };
    throw new ConnectionError('refused', { stage: 'connect', code: 'ECONNREFUSED', target: new URL(url).host });
  };
  return { cluster: { etcd: { external: { endpoints, ...files } } }, network: { request } };
}

passes('recent members', members(['3.5.24', '3.6.5']));
reports(
  'an old member',
  members(['3.6.5', '3.5.16']),
  'error external-etcd-version ExternalEtcdVersion',
  'etcd1.example',
);
passes(
  'members that serve HTTP on another port',
  members(['3.6.5'], { endpoints: ['https://etcd0.example:2378'], httpEndpoints: ['https://etcd0.example:2379'] }),
);
reports('one member down', members(['3.6.5', undefined]), 'warning connection-refused ExternalEtcdVersion');
reports('all down', members([undefined]), 'error connection-refused ExternalEtcdVersion');
reports(
  'no CA file',
  members(['3.6.5'], { caFile: '/etc/etcd/ca.crt' }),
  'error external-etcd-files ExternalEtcdClientCertificates',
);
