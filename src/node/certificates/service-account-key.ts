import { join } from 'node:path';
import { failed } from '../../model/failure.ts';
import { changedIf, type Outcome } from '../../model/outcome.ts';
import { keyAlgorithmOf } from '../../model/releases.ts';
import { advice } from '../../model/remedy.ts';
import { SECRET_MODE, SERVICE_ACCOUNT_KEY } from '../../pki/inventory.ts';
import { holdsPublicKey, privateKeyPem, publicKeyPem, readPrivateKey } from '../../pki/keys.ts';
import type { FilesContext } from '../context.ts';
import { convergeFile } from '../converge-file.ts';

function lost(path: string, problem: string): Error {
  const cause = `${path} ${problem}. A new key would invalidate every service account token of the cluster.`;
  return failed('service-account-key-lost', cause, {
    remedies: [advice('Copy sa.key back from a backup or from another control plane.')],
  });
}

/** sa.key is never replaced, and sa.pub is derived from it. */
export async function convergeServiceAccountKey(context: FilesContext, { mustExist = false } = {}): Promise<Outcome> {
  const { cluster } = context.settings;
  const keyPath = join(cluster.certificatesDir, 'sa.key');
  const keyPem = await context.host.files.read(keyPath);
  const isNew = keyPem === undefined;
  if (isNew && mustExist) throw lost(keyPath, 'is missing');

  const key = isNew
    ? await context.keys.take(keyAlgorithmOf(cluster), SERVICE_ACCOUNT_KEY.name)
    : readPrivateKey(keyPem);
  if (!key) throw lost(keyPath, 'is not an RSA or ECDSA private key in PEM');
  if (isNew) await context.host.files.write(keyPath, privateKeyPem(key), SECRET_MODE);

  const publicKey = { path: join(cluster.certificatesDir, 'sa.pub'), content: publicKeyPem(key), mode: SECRET_MODE };
  return changedIf([isNew, await convergeFile(context, publicKey, (present) => holdsPublicKey(present, key))]);
}
