// Only etcd knows which key a Secret is stored under.
import pLimit from 'p-limit';
import { keyName, keyPrefix } from '../../../templates/encryption-config.ts';
import { rethrowExplained } from '../../etcd/errors.ts';
import { ApiError } from '../../kube/api-error.ts';
import { unlessStatus } from '../../kube/client.ts';
import { KEYRING } from '../../kube/keyring.ts';
import { readManifest } from '../../kube/manifest.ts';
import { describeReference } from '../../kube/resources.ts';
import { failed, refused } from '../../model/failure.ts';
import { listNames } from '../../model/names.ts';
import { advice } from '../../model/remedy.ts';
import type { ControlPlaneContext } from '../../node/context.ts';
import { storedObjects } from '../stored-objects.ts';

const AT_ONCE = 8;

function isUnder(key: Buffer, value: Buffer): boolean {
  return value.toString('latin1', 0, 100).startsWith(keyPrefix(key));
}

/** As `namespace/name`. */
async function secretsWhere(context: ControlPlaneContext, matches: (value: Buffer) => boolean): Promise<string[]> {
  const apiServer = (await readManifest(context.host.files, 'kube-apiserver')) ?? {};
  const options = { httpEndpoints: context.settings.cluster.etcd.external?.httpEndpoints, folder: 'secrets/' };
  const found: string[] = [];
  let hasKeyring = false;
  try {
    for await (const { key, value } of storedObjects(context, apiServer, options)) {
      const name = key.split('/').slice(-2).join('/');
      hasKeyring ||= name === `${KEYRING.namespace}/${KEYRING.name}`;
      if (matches(value)) found.push(name);
    }
  } catch (error) {
    rethrowExplained(error);
  }
  if (hasKeyring) return found;
  const cause = `${describeReference(KEYRING)} is not in this etcd, so the Secrets there cannot be checked. They may be in that of --etcd-servers-overrides.`;
  throw refused('encryption-keys-unusable', cause);
}

export async function refuseToLose(context: ControlPlaneContext, keys: Buffer[]): Promise<void> {
  const needing = await secretsWhere(context, (value) => keys.some((key) => isUnder(key, value)));
  if (needing.length === 0) return;
  const cause = `The cluster's keys no longer include ${keys.map(keyName).join(', ')}, but Secrets are encrypted with it.`;
  throw refused('encryption-keys-unusable', cause, {
    evidence: [{ source: 'etcd', lines: [listNames(needing)] }],
    remedies: [advice(`If ${describeReference(KEYRING)} is an old copy, delete it and run \`nodeboot reconfigure\`.`)],
  });
}

/** An update that changes nothing still stores a Secret anew, if it is under another key. Returns how many were. */
export async function rewriteSecrets(context: ControlPlaneContext, key: Buffer): Promise<number> {
  const api = await context.api();
  const staleSecrets = (): Promise<string[]> => secretsWhere(context, (value) => !isUnder(key, value));
  const stale = await staleSecrets();
  const refusals: string[] = [];
  let done = 0;
  await pLimit(AT_ONCE).map(stale, async (path) => {
    const [namespace, name = ''] = path.split('/');
    await unlessStatus(404, api.patch({ apiVersion: 'v1', kind: 'Secret', namespace, name }, {})).catch(
      (error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
        refusals.push(error.message);
      },
    );
    context.progress(`rewriting Secrets: ${++done} of ${stale.length}`);
  });
  const left = stale.length > 0 ? await staleSecrets() : [];
  if (left.length === 0) return stale.length;
  throw failed('encryption-unfinished', `These Secrets could not be stored under the new key: ${listNames(left)}.`, {
    evidence: refusals.length > 0 ? [{ source: 'the API server', lines: refusals.slice(0, 5) }] : [],
    remedies: [advice('Let them be updated, as by exempting them from an admission policy, or delete them.')],
  });
}
