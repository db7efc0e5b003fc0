// Clients for a joining control plane that has not written any file yet. Their credentials stay in memory.
import { etcdEndpoints } from '../../etcd/access.ts';
import { EtcdClient } from '../../etcd/client.ts';
import type { Context } from '../../host/context.ts';
import { readKubeconfig } from '../../kube/access.ts';
import { KubeClient } from '../../kube/client.ts';
import type { UploadedCerts } from '../../kube/uploaded-certs.ts';
import { httpEndpointsOf, type ControlPlaneSettings } from '../../model/config.ts';
import { milliseconds } from '../../model/duration.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { readCertificate, type Identity } from '../../pki/certificate.ts';
import { lifetimeFromNow } from '../../pki/clock.ts';
import { ADMINS_GROUP, AUTHORITIES, clientIdentity, pairPaths, type AuthorityName } from '../../pki/inventory.ts';
import { issueCertificate } from '../../pki/issue.ts';
import { generateKey } from '../../pki/key-maker.ts';
import { privateKeyPem, readPrivateKey } from '../../pki/keys.ts';
import type { KnownCluster } from './membership.ts';

const VALID_FOR_MS = 24 * 3600_000;

export interface JoiningNode extends Context {
  settings: ControlPlaneSettings;
  cluster: KnownCluster;
  /** The shared files that the join is about to write. */
  uploaded: UploadedCerts;
}

export async function readShared(
  { host, uploaded }: JoiningNode,
  path: string | undefined,
): Promise<string | undefined> {
  if (!path) return undefined;
  return uploaded.find((file) => file.path === path)?.content.toString() ?? host.files.read(path);
}

/** Undefined if the CA is external. */
async function credentialFrom(
  joining: JoiningNode,
  authority: AuthorityName,
  identity: Identity,
): Promise<{ cert: string; key: string } | undefined> {
  const { host, settings } = joining;
  const { certPath, keyPath } = pairPaths(settings.cluster.certificatesDir, AUTHORITIES[authority]);
  const certificate = readCertificate(await readShared(joining, certPath));
  const signingKey = readPrivateKey(await readShared(joining, keyPath));
  if (!certificate || !signingKey) return undefined;
  const key = await generateKey('ECDSA-P256');
  const lifetime = { ...lifetimeFromNow(host, settings, VALID_FOR_MS), notBefore: certificate.notBefore };
  return { cert: issueCertificate(identity, key, { certificate, key: signingKey }, lifetime), key: privateKeyPem(key) };
}

/** A bootstrap token may not read pods. With an external CA, the operator has put admin.conf in place. */
export async function administratorClient(joining: JoiningNode): Promise<KubeClient> {
  const { host, settings, cluster } = joining;
  const credential =
    (await credentialFrom(joining, 'ca', clientIdentity('kubernetes-admin', ADMINS_GROUP))) ??
    (await readKubeconfig(host.files, kubeconfigPath('admin')));
  const options = { timeoutMs: milliseconds(settings.timeouts.kubernetesAPICall), mustAnswer: true };
  return new KubeClient(joining, { ...credential, server: cluster.server, ca: cluster.ca }, options);
}

export async function etcdClient(joining: JoiningNode, api: KubeClient): Promise<EtcdClient> {
  const { certificatesDir, etcd } = joining.settings.cluster;
  const { certPath, keyPath } = pairPaths(certificatesDir, { file: 'apiserver-etcd-client' });
  const files = etcd.external ?? { caFile: `${certificatesDir}/etcd/ca.crt`, certFile: certPath, keyFile: keyPath };
  const [ca, cert, key] = await Promise.all(
    [files.caFile, files.certFile, files.keyFile].map((path) => readShared(joining, path)),
  );
  const issued = etcd.local && (await credentialFrom(joining, 'etcd-ca', clientIdentity('kube-apiserver-etcd-client')));
  const endpoints = etcd.external ? httpEndpointsOf(etcd.external) : await etcdEndpoints(api);
  return new EtcdClient(joining.host, { endpoints, tls: { ca, cert, key, ...issued } });
}
