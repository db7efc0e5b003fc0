import type { Host } from '../host/host.ts';
import { clusterApiUrl } from '../model/addresses.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { failed } from '../model/failure.ts';
import type { JsonObject } from '../model/json.ts';
import { keyAlgorithmOf } from '../model/releases.ts';
import { canSign, loadAuthority } from './authority.ts';
import { lifetimeFromNow } from './clock.ts';
import { clientIdentity } from './inventory.ts';
import { issueCertificate } from './issue.ts';
import { generateKey } from './key-maker.ts';
import { privateKeyPem } from './keys.ts';
import { embedded, kubeconfigDocument } from './kubeconfig.ts';

interface NewUser {
  name: string;
  groups: string[];
  /** In place of a certificate. */
  token?: string;
  validForMs: number;
}

export async function userKubeconfig(host: Host, settings: ControlPlaneSettings, user: NewUser): Promise<JsonObject> {
  const { cluster } = settings;
  const authority = await loadAuthority(host, cluster.certificatesDir, 'ca');
  const content = {
    server: clusterApiUrl(settings),
    caPem: authority.certificate.pem,
    clusterName: cluster.clusterName,
    userName: user.name,
  };
  if (user.token) return kubeconfigDocument({ ...content, user: { token: user.token } });
  if (!canSign(authority)) {
    throw failed('external-ca-incomplete', `Cannot sign a certificate, because ${authority.keyPath} is missing.`);
  }
  const key = await generateKey(keyAlgorithmOf(cluster));
  const identity = clientIdentity(user.name, ...user.groups);
  const lifetime = { ...lifetimeFromNow(host, settings, user.validForMs), notBefore: authority.certificate.notBefore };
  const certPem = issueCertificate(identity, key, authority, lifetime);
  return kubeconfigDocument({ ...content, user: embedded(certPem, privateKeyPem(key)) });
}
