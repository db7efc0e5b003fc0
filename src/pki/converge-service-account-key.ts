import { join } from 'node:path';
import { failed } from '../model/failure.ts';
import { changedIf, type Outcome } from '../model/outcome.ts';
import { keyAlgorithmOf } from '../model/releases.ts';
import { advice } from '../model/remedy.ts';
import { convergeFile } from '../node/converge-file.ts';
import { SECRET_MODE } from './inventory.ts';
import { holdsPublicKey, privateKeyPem, publicKeyPem, readPrivateKey } from './keys.ts';
import type { PkiWork } from './reissue.ts';

function lost(path: string, problem: string): Error {
  const cause = `${path} ${problem}. A new key would void every service account token of the cluster.`;
  return failed('service-account-key-lost', cause, {
    remedies: [advice('Copy sa.key back from a backup or from another control plane.')],
  });
}

/** sa.key is never replaced, and sa.pub follows from it. */
export async function convergeServiceAccountKey(work: PkiWork): Promise<Outcome> {
  const { cluster } = work.settings;
  const keyPath = join(cluster.certificatesDir, 'sa.key');
  const keyPem = await work.host.files.read(keyPath);
  const isNew = keyPem === undefined;
  if (isNew && work.owner === 'operator') throw lost(keyPath, 'is missing');

  const key = isNew ? await work.keys.take(keyAlgorithmOf(cluster)) : readPrivateKey(keyPem);
  if (!key) throw lost(keyPath, 'is not an RSA or ECDSA private key in PEM');
  if (isNew) await work.host.files.write(keyPath, privateKeyPem(key), SECRET_MODE);

  const publicKey = { path: join(cluster.certificatesDir, 'sa.pub'), content: publicKeyPem(key), mode: SECRET_MODE };
  return changedIf([isNew, await convergeFile(work, publicKey, (present) => holdsPublicKey(present, key))]);
}
