// GET requests to release sites, mirrors and registries.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { codeOf, failed, Failure } from '../model/failure.ts';
import { basicCredentials } from '../model/proxy.ts';
import { describeBytes } from '../model/quantity.ts';
import { advice, type Remedy } from '../model/remedy.ts';
import { explainConnection } from './connection.ts';
import type { Context } from './context.ts';
import type { Files } from './files.ts';
import type { Host } from './host.ts';
import { ConnectionError, type OpenResponse } from './network.ts';

export interface Download {
  url: string;
  headers?: Record<string, string>;
  maxBytes: number;
  /** What else the user can do if it cannot be had. */
  remedies?: Remedy[];
}

const MAX_REDIRECTS = 10;
const ATTEMPTS = 4;
const MIB = 1 << 20;
const TIMEOUT_MS = 30_000;
/** Where distributions keep the CAs that the host trusts. Node.js does not read them by itself. */
const CA_FILES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** The server answered with an error status. */
export class StatusError extends Failure {
  readonly status: number;
  readonly headers: OpenResponse['headers'];

  constructor({ url, remedies }: Download, { status, headers }: OpenResponse) {
    const why = { 401: 'it needs credentials', 403: 'access is denied', 404: 'there is no such file' }[status];
    const cause = `Cannot download ${url}: ${why ?? 'the server refuses'} (HTTP ${status}).`;
    super(
      'failed',
      failed('download-failed', cause, {
        remedies: status === 404 ? [advice('Check the version and the address.')] : (remedies ?? []),
      }).findings,
    );
    this.status = status;
    this.headers = headers;
  }
}

async function trustedCas({ files, machine }: Host): Promise<string | undefined> {
  const [path] = await files.existing([machine.environment['SSL_CERT_FILE'] ?? [], CA_FILES].flat());
  return path && files.read(path);
}

/** Follows redirects. Credentials go only to the server that they were given for. */
async function open(host: Host, download: Download): Promise<OpenResponse> {
  const first = new URL(download.url);
  const ca = await trustedCas(host);
  const { authorization = first.username ? basicCredentials(first) : undefined, ...others } = download.headers ?? {};
  for (let [url, left] = [first, MAX_REDIRECTS]; ; left--) {
    const headers = { ...others, ...(authorization && url.origin === first.origin && { authorization }) };
    const { maxBytes } = download;
    const response = await host.network.open({ url: url.href, headers, tls: { ca }, timeoutMs: TIMEOUT_MS, maxBytes });
    if (response.status === 200 || response.status === 206) return response;
    await response.close();
    const { location = '' } = response.headers;
    const isRedirect = response.status < 400 && location !== '' && URL.canParse(location, url.href);
    if (!isRedirect || left === 0) throw new StatusError(download, response);
    url = new URL(location, url);
    if (url.protocol !== 'https:' && url.protocol !== first.protocol) {
      throw failed('download-failed', `Cannot download ${download.url}: it redirects to ${url.href}, without TLS.`);
    }
  }
}

function explain({ url, remedies = [] }: Download, error: ConnectionError): Failure {
  const finding = explainConnection(error, 'the server');
  const cause = `Cannot download ${url}. ${finding.cause}`;
  // The usual advice for these is about a cluster's own certificates.
  const own = /^tls-(untrusted|wrong-name|expired)/.test(finding.id)
    ? [
        advice(
          "Check the clock. For a mirror or a proxy with its own CA, add that to the host's, or set SSL_CERT_FILE.",
        ),
      ]
    : finding.remedies;
  return new Failure('failed', [{ ...finding, severity: 'error', cause, remedies: [...own, ...remedies] }]);
}

/** Tries again after a cut connection or a busy server. An attempt that made `progress` does not count. */
async function retrying<T>(
  host: Host,
  download: Download,
  attempt: () => Promise<T>,
  progress = (): number => 0,
): Promise<T> {
  for (let [failures, furthest] = [0, 0]; ;) {
    try {
      return await attempt();
    } catch (error) {
      const isCut = error instanceof ConnectionError && error.stage === 'response' && error.code !== 'EMSGSIZE';
      const isBusy = error instanceof StatusError && (error.status >= 500 || error.status === 429);
      failures = progress() > furthest ? 1 : failures + 1;
      furthest = Math.max(furthest, progress());
      if (!(isCut || isBusy) || failures === ATTEMPTS)
        throw error instanceof ConnectionError ? explain(download, error) : error;
      await host.clock.sleep(failures * 500);
    }
  }
}

export function fetchBytes(host: Host, download: Download): Promise<Buffer> {
  return retrying(host, download, async () => buffer((await open(host, download)).body));
}

export async function checksumOf(files: Files, path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of files.chunks(path)) hash.update(chunk);
  return hash.digest('hex');
}

/** Continues the file from where it ends. Returns whether it kept an earlier part. */
async function fetchRest(
  { host, progress }: Context,
  download: Download,
  path: string,
  title: string,
): Promise<boolean> {
  const { files } = host;
  let received = 0;
  let isResumed = false;
  async function* counted({ body, headers }: OpenResponse): AsyncGenerator<Buffer> {
    const total = received + Number(headers['content-length']);
    for await (const chunk of body) {
      yield chunk;
      received += chunk.length;
      // Once for each MiB.
      if (received % MIB < chunk.length)
        progress(`downloading ${title}: ${describeBytes(received)}${total ? ` of ${describeBytes(total)}` : ''}`);
    }
  }
  const attempt = async (): Promise<void> => {
    received = (await files.stat(path))?.size ?? 0;
    const range: Download['headers'] = received > 0 ? { range: `bytes=${received}-` } : {};
    isResumed ||= received > 0;
    try {
      const response = await open(host, { ...download, headers: { ...download.headers, ...range } });
      // A server without ranges sends all of it again.
      if (response.status === 200 && (await files.remove(path))) received = 0;
      await files.append(path, counted(response)).finally(response.close);
    } catch (error) {
      // What is there is of no use on a full disk, and keeps it full.
      if (codeOf(error) === 'ENOSPC') await files.remove(path);
      // With 416, the file has no more bytes than those that are here.
      if (!(error instanceof StatusError && error.status === 416 && received > 0)) throw error;
    }
  };
  await retrying(host, download, attempt, () => received);
  return isResumed;
}

/**
 * Downloads a file into a directory, under its checksum, and returns its path. A cut download is resumed, also by a later
 * run. `expected.source` says where the checksum is from.
 */
export async function downloadFile(
  context: Context,
  download: Download & { title: string },
  directory: string,
  expected: { sha256: string; source: string },
): Promise<string> {
  const { files } = context.host;
  const path = join(directory, expected.sha256);
  if ((await files.exists(path)) && (await checksumOf(files, path)) === expected.sha256) return path;
  for (let isFirst = true; ; isFirst = false) {
    const isResumed = await fetchRest(context, download, path, download.title);
    const actual = await checksumOf(files, path);
    if (actual === expected.sha256) return path;
    await files.remove(path);
    // The earlier part may be damaged, as after a power cut.
    if (isResumed && isFirst) continue;
    throw failed('checksum-mismatch', `${download.url} does not match its checksum, so it was not used.`, {
      evidence: [{ source: expected.source, lines: [`expected ${expected.sha256}`, `received ${actual}`] }],
      remedies: [
        advice('Check that no mirror or proxy serves another file under that name, and run the command again.'),
      ],
    });
  }
}
