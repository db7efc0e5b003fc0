// Pulls images into a directory of blobs, with no runtime.
import { hash } from 'node:crypto';
import { join } from 'node:path';
import type { Context } from '../../host/context.ts';
import { downloadFile, fetchBytes, StatusError, type Download } from '../../host/download.ts';
import type { Host } from '../../host/host.ts';
import { failed } from '../../model/failure.ts';
import { dig, digString, tryParseJson } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import { blobsOf, hexOf, MAX_MANIFEST_BYTES, type Descriptor, type Image } from './oci.ts';

const OCI = 'application/vnd.oci.image';
const DOCKER = 'application/vnd.docker.distribution.manifest';
const ACCEPT = [`${OCI}.index.v1+json`, `${OCI}.manifest.v1+json`, `${DOCKER}.list.v2+json`, `${DOCKER}.v2+json`].join(
  ', ',
);

export interface PullOptions {
  architecture: string;
  /** Each blob is kept there, under its checksum. */
  directory: string;
  /** The registries that serve no TLS. */
  plainHttp: string[];
}

/** What `docker login` stored, unless it uses a credential helper. */
async function loginFor({ files, machine: { environment } }: Host, registry: string): Promise<string | undefined> {
  const directory = environment['DOCKER_CONFIG'] ?? join(environment['HOME'] ?? '/root', '.docker');
  const config = tryParseJson((await files.tryRead(join(directory, 'config.json'))) ?? '');
  const login = digString(config, 'auths', registry === 'docker.io' ? 'https://index.docker.io/v1/' : registry, 'auth');
  return login && `Basic ${login}`;
}

/** The Authorization header that answers a registry's challenge. */
async function answer(
  host: Host,
  challenge: string,
  registry: string,
  path: string,
  isPlain: boolean,
): Promise<string | undefined> {
  const login = await loginFor(host, registry);
  const { realm = '', service } = Object.fromEntries(
    [...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, key = '', value]) => [key, value]),
  );
  if (!/^bearer /i.test(challenge)) return login;
  if (!URL.canParse(realm) || !(isPlain || realm.startsWith('https://'))) return undefined;
  const url = new URL(realm);
  url.searchParams.set('scope', `repository:${path}:pull`);
  if (service) url.searchParams.set('service', service);
  const headers: Download['headers'] = login ? { authorization: login } : {};
  const reply = tryParseJson(String(await fetchBytes(host, { url: url.href, headers, maxBytes: MAX_MANIFEST_BYTES })));
  return `Bearer ${digString(reply, 'token') ?? digString(reply, 'access_token')}`;
}

function explain(name: string, registry: string, error: unknown): unknown {
  if (!(error instanceof StatusError) || ![401, 403, 404].includes(error.status)) return error;
  const evidence = [{ source: registry, lines: [error.message] }];
  return error.status === 404
    ? failed('image-not-found', `Cannot pull ${name}: not found in the registry ${registry}.`, {
        evidence,
        remedies: [advice("Check the image's name and tag.")],
      })
    : failed('registry-denied', `Cannot pull ${name}: the registry ${registry} denies access.`, {
        evidence,
        remedies: [
          advice(
            "Check the image's name, and run `docker login` for that registry. Or pull it on a node, and use --from-node there.",
          ),
        ],
      });
}

/** `name` is a full name. */
export async function pullImage(
  context: Context,
  name: string,
  { architecture, directory, plainHttp }: PullOptions,
): Promise<Image> {
  const { host } = context;
  const [, registry = '', path = '', reference = ''] = /^([^/]+)\/([^:@]+)[:@](.+)$/.exec(name) ?? [];
  const isPlain = plainHttp.includes(registry);
  const base = `${isPlain ? 'http' : 'https'}://${registry === 'docker.io' ? 'registry-1.docker.io' : registry}/v2/${path}`;
  const remedies = [advice(`For a registry without TLS, add --plain-http ${registry}.`)];
  let authorization: string | undefined;

  // A token may expire between two layers, so any request can be challenged.
  async function get<T>(suffix: string, maxBytes: number, send: (request: Download) => Promise<T>): Promise<T> {
    const request = (): Download => ({
      url: `${base}/${suffix}`,
      headers: { accept: ACCEPT, ...(authorization && { authorization }) },
      maxBytes,
      remedies,
    });
    return send(request())
      .catch(async (error: unknown) => {
        if (!(error instanceof StatusError) || error.status !== 401) throw error;
        authorization = await answer(host, error.headers['www-authenticate'] ?? '', registry, path, isPlain);
        return send(request());
      })
      .catch((error: unknown) => {
        throw explain(name, registry, error);
      });
  }
  const fetchBlob = (kind: 'manifests' | 'blobs', blob: Descriptor): Promise<string> =>
    get(`${kind}/${blob.digest}`, blob.size, (request) =>
      downloadFile(context, { ...request, title: name }, directory, {
        sha256: hexOf(blob),
        source: `the manifest of ${name}`,
      }),
    );
  const read = async (kind: 'manifests' | 'blobs', blob: Descriptor): Promise<string> =>
    (await host.files.read(await fetchBlob(kind, { ...blob, size: Math.min(blob.size, MAX_MANIFEST_BYTES) }))) ?? '';

  const bytes = await get(`manifests/${reference}`, MAX_MANIFEST_BYTES, (request) => fetchBytes(host, request));
  const digest = `sha256:${hash('sha256', bytes)}`;
  const isByDigest = name.includes('@');
  if (isByDigest && digest !== reference)
    throw failed('checksum-mismatch', `The registry answers ${name} with the manifest ${digest}.`);
  await host.files.write(join(directory, hexOf({ digest })), bytes, 0o644);
  const document = tryParseJson(String(bytes));
  const mediaType =
    digString(document, 'mediaType') ?? `${OCI}.${dig(document, 'manifests') ? 'index' : 'manifest'}.v1+json`;
  const top = { mediaType, digest, size: bytes.length };

  const { manifests, config, layers } = await blobsOf({ name, descriptor: top }, architecture, (blob) =>
    read('manifests', blob),
  );
  const actual = digString(tryParseJson(await read('blobs', config)), 'architecture');
  if (actual !== architecture)
    throw failed('image-not-found', `${name} is for ${actual}, and has no image for linux/${architecture}.`);
  for (const layer of layers) await fetchBlob('blobs', layer);
  // A name with a digest stands for the index, which then has to stay.
  return { name, descriptor: isByDigest ? top : (manifests.at(-1) ?? top) };
}
