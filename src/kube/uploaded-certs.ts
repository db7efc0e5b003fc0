import { createHash } from 'node:crypto';
import type { Secret } from 'kubernetes-types/core/v1';
import type { Host } from '../host/host.ts';
import type { ClusterConfiguration } from '../model/config.ts';
import { failed, refused, type Failure } from '../model/failure.ts';
import { advice, command } from '../model/remedy.ts';
import { sharesCa } from '../pki/certificate.ts';
import { unlessStatus, type KubeClient } from './client.ts';
import { objectPath, SYSTEM_NAMESPACE, systemRef } from './resources.ts';
import { seal, unseal } from './sealing.ts';
import { decodeToken, encodeToken, generateToken, hasExpired, issue, TOKEN_ALPHABET, tokenRef } from './tokens.ts';

interface SharedFile {
  /** Its key in the Secret. */
  name: string;
  path: string;
}

export type UploadedCerts = (SharedFile & { content: Buffer })[];

const UPLOADED_CERTS = systemRef('Secret', 'kubeadm-certs');
const HOUR_MS = 3600_000;
const UPLOAD_AGAIN = command(
  'Upload them on a control plane, and join with the key that this prints:',
  ...'nodeboot init phase upload-certs --upload-certs'.split(' '),
);

function sharedFiles({ certificatesDir, etcd: { external } }: ClusterConfiguration): SharedFile[] {
  const own = (file: string): SharedFile => ({ name: file.replace('/', '-'), path: `${certificatesDir}/${file}` });
  const etcd = external
    ? [
        { name: 'external-etcd-ca.crt', path: external.caFile ?? '' },
        { name: 'external-etcd.crt', path: external.certFile ?? '' },
        { name: 'external-etcd.key', path: external.keyFile ?? '' },
      ]
    : ['etcd/ca.crt', 'etcd/ca.key'].map(own);
  return [...['ca.crt', 'ca.key', 'front-proxy-ca.crt', 'front-proxy-ca.key', 'sa.pub', 'sa.key'].map(own), ...etcd];
}

/** A file that the uploader lacked, such as the key of an external CA, is an empty value. */
function encrypt(content: Buffer, key: string): string {
  return content.length > 0 ? seal(content, key).toString('base64') : '';
}

function decrypt(value: string | null | undefined, key: string): Buffer | undefined {
  return value ? unseal(Buffer.from(value, 'base64'), key) : Buffer.alloc(0);
}

/** Keeps an existing upload if this key decrypts it, it has the same files, and it has an hour left. */
export async function uploadCerts(
  { files, clock }: Host,
  api: KubeClient,
  cluster: ClusterConfiguration,
  key: string,
): Promise<boolean> {
  const certs: UploadedCerts = [];
  for (const file of sharedFiles(cluster)) {
    certs.push({ ...file, content: (file.path && (await files.readBytes(file.path))) || Buffer.alloc(0) });
  }
  if (certs.some(({ name, content }) => name === 'sa.key' && content.length === 0)) {
    throw failed('missing-input', `There are no certificates to upload in ${cluster.certificatesDir}.`, {
      remedies: [advice('Run this on a control plane, after the certs phase.')],
    });
  }
  const { changed, ...ownerToken } = await ensureOwnerToken(api, key, clock.now());
  const present = await api.get<Secret>(UPLOADED_CERTS);
  const isCurrent =
    present?.metadata?.ownerReferences?.[0]?.name === ownerToken.name &&
    present.metadata.ownerReferences[0].uid === ownerToken.uid &&
    certs.every(({ name, content }) => decrypt(present.data?.[name], key)?.equals(content));
  if (isCurrent) return changed;

  const owner = { apiVersion: 'v1', kind: 'Secret', ...ownerToken, controller: true, blockOwnerDeletion: true };
  await api.ensure<Secret>({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: UPLOADED_CERTS.name, namespace: SYSTEM_NAMESPACE, ownerReferences: [owner] },
    data: Object.fromEntries(certs.map((cert) => [cert.name, encrypt(cert.content, key)])),
  });
  return true;
}

/**
 * A token without usages owns the upload, so that the cluster deletes both when it expires. Its ID is derived
 * from the key, so that an interrupted run finds it again.
 */
async function ensureOwnerToken(
  api: KubeClient,
  key: string,
  now: number,
): Promise<{ name: string; uid: string; changed: boolean }> {
  const digest = createHash('sha256').update(`kubeadm-certs ${key.toLowerCase()}`).digest();
  const id = [...digest.subarray(0, 6)].map((byte) => TOKEN_ALPHABET[byte % TOKEN_ALPHABET.length]).join('');
  const reference = tokenRef(id);
  const stored = decodeToken((await api.get<Secret>(reference)) ?? {});
  const changed = !stored || hasExpired(stored, now + HOUR_MS);
  if (changed) {
    const token = id + generateToken().slice(id.length);
    const description = 'Proxy for managing TTL for the kubeadm-certs secret';
    await api.ensure(encodeToken(issue({ token, description, ttl: '2h', usages: [], groups: [] }, now)));
  }
  return { name: reference.name, uid: (await api.get<Secret>(reference))?.metadata?.uid ?? '', changed };
}

/** Fetches and decrypts all of them, so that a bad key or an expired upload is known before anything is written. */
export async function fetchUploadedCerts(
  api: KubeClient,
  cluster: ClusterConfiguration,
  key: string,
): Promise<UploadedCerts> {
  const missing = (why: string): Failure => refused('uploaded-certs-missing', why, { remedies: [UPLOAD_AGAIN] });
  const secret = await readUpload(api);
  if (!secret) {
    throw missing('The cluster holds no uploaded certificates: an upload expires after two hours, or none was made.');
  }
  const certs = sharedFiles(cluster).map((file) => {
    if (!(file.name in (secret.data ?? {}))) throw missing(`The uploaded certificates lack ${file.name}.`);
    const content = decrypt(secret.data?.[file.name], key);
    if (content) return { ...file, content };
    const cause =
      'The certificate key does not decrypt the uploaded certificates: it is mistyped, or from an earlier upload.';
    throw refused('uploaded-certs-wrong-key', cause, { remedies: [UPLOAD_AGAIN] });
  });
  return certs.filter(({ path, content }) => path && content.length > 0);
}

async function readUpload(api: KubeClient): Promise<Secret | undefined> {
  // The Role that allows this read is created with the first upload, so a 403 means none, and is not retried.
  const first = await api.raw(objectPath(UPLOADED_CERTS)).catch(() => undefined);
  return first?.status === 403 ? undefined : unlessStatus(403, api.get<Secret>(UPLOADED_CERTS));
}

/** Writes nothing if any file exists with different content: it may be the only copy of another cluster's CA. */
export async function writeUploadedCerts({ host: { files } }: { host: Host }, certs: UploadedCerts): Promise<boolean> {
  const absent: UploadedCerts = [];
  for (const cert of certs) {
    const present = await files.read(cert.path);
    if (present === undefined) absent.push(cert);
    else if (present.trim() !== cert.content.toString().trim() && !sharesCa(present, cert.content.toString())) {
      throw failed('uploaded-certs-conflict', `${cert.path} exists, and is not the cluster's ${cert.name}.`, {
        remedies: [advice(`Move ${cert.path} elsewhere if you need it, or run nodeboot reset.`)],
      });
    }
  }
  const modeOf = (name: string): number => (name.endsWith('.crt') ? 0o644 : 0o600);
  await Promise.all(absent.map(({ name, path, content }) => files.write(path, content, modeOf(name))));
  return absent.length > 0;
}
