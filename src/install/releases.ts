// Downloads the programs from their makers, or from a mirror.
import { posix } from 'node:path';
import { createGunzip } from 'node:zlib';
import { readSource } from '../config/reader/source.ts';
import { entriesOf, fileEntry, parseChecksums, whyUnreadable, whyUnsafe, type NewEntry } from '../host/archive.ts';
import type { Context } from '../host/context.ts';
import { downloadFile, fetchBytes } from '../host/download.ts';
import type { Host } from '../host/host.ts';
import { failed, invalid, type Failure } from '../model/failure.ts';
import { once } from '../model/once.ts';
import { programRelease, type ProgramName, type ProgramRelease } from '../model/programs.ts';
import { advice } from '../model/remedy.ts';
import type { InstallOptions } from './context.ts';
import type { ProgramSource } from './source.ts';

const MAX_PROGRAM_BYTES = 1 << 30;
const MAX_LIST_BYTES = 1 << 20;
const OFFLINE = advice('Without access to that site, use --mirror URL, or a bundle from `nodeboot bundle create`.');
const ORIGIN = advice(
  "Checksums come from the maker, since a mirror's own prove nothing about a file's origin. Give a list with --checksums FILE, or trust the mirror with --checksums mirror.",
);

interface Wanted extends InstallOptions {
  kubernetesVersion: string;
  architecture: string;
  /** Where downloads are kept. */
  directory: string;
}

function mirrored(url: string, mirror: string | undefined): string {
  return mirror && mirror !== 'none' ? url.replace('https://', () => mirror.replace(/\/*$/, '/')) : url;
}

/** A list has the file under its name or any longer end of its address. Kubernetes publishes the checksum alone. */
function checksumIn(text: string, url: string, { isForOneFile }: { isForOneFile: boolean }): string | undefined {
  if (isForOneFile && /^[0-9a-f]{64}$/.test(text.trim())) return text.trim();
  const matches = [...parseChecksums(text)].filter(([name]) =>
    `/${url}`.endsWith(`/${name.replace(/^\.\//, '').trim()}`),
  );
  return matches.toSorted(([one], [other]) => other.length - one.length)[0]?.[1];
}

function unusable(url: string, why: string): Failure {
  return failed('program-unusable', `${url} cannot be used: ${why}.`);
}

async function* unpack(host: Host, path: string, { url, folder }: ProgramRelease): AsyncGenerator<NewEntry> {
  try {
    for await (const entry of entriesOf(host, path, createGunzip())) {
      const { name, type, mode, size, chunks } = entry;
      const why = whyUnsafe(entry);
      if (why) throw unusable(url, why);
      const isProgram = type === 'file' && mode & 0o100 && posix.dirname(posix.normalize(name)) === folder;
      // That is a load test, which no node needs.
      if (isProgram && !name.endsWith('containerd-stress')) yield { name: posix.basename(name), size, content: chunks };
    }
  } catch (error) {
    throw unusable(url, whyUnreadable(host, error, 'tar.gz'));
  }
}

export function releaseSource({
  kubernetesVersion,
  architecture,
  directory,
  mirror,
  checksums,
}: Wanted): ProgramSource {
  if (checksums === 'mirror' && !mirror) throw invalid('usage', '--checksums mirror needs --mirror.');
  const releaseOf = (name: ProgramName): ProgramRelease => programRelease(name, kubernetesVersion, architecture);
  const list = checksums === 'mirror' ? undefined : checksums;
  const readList = once(
    async (host: Host, path: string) => (await readSource(host, path, 'the checksums', { takesUrl: true })).text,
  );

  async function publishedChecksum(
    host: Host,
    { url, checksumUrl }: ProgramRelease,
  ): Promise<{ sha256: string; source: string }> {
    const source = list ?? mirrored(checksumUrl, checksums && mirror);
    const remedies = checksums ? [] : [mirror ? ORIGIN : OFFLINE];
    const text = list
      ? await readList(host, list)
      : String(await fetchBytes(host, { url: source, maxBytes: MAX_LIST_BYTES, remedies }));
    const sha256 = checksumIn(text, url, { isForOneFile: !list });
    if (sha256) return { sha256, source };
    throw failed('checksum-missing', `${source} has no checksum for ${posix.basename(url)}.`);
  }

  async function download(context: Context, name: ProgramName): Promise<string> {
    const release = releaseOf(name);
    const request = {
      url: mirrored(release.url, mirror),
      title: name,
      maxBytes: MAX_PROGRAM_BYTES,
      remedies: mirror ? [] : [OFFLINE],
    };
    return downloadFile(context, request, directory, await publishedChecksum(context.host, release));
  }

  const downloads = new Map<ProgramName, Promise<string>>();
  const fetch = (context: Context, name: ProgramName): Promise<string> => {
    const pending = downloads.get(name) ?? download(context, name);
    downloads.set(name, pending);
    return pending;
  };
  return {
    versionOf: (name) => releaseOf(name).version,
    fetch,
    async *files(context, name) {
      const { host } = context;
      const path = await fetch(context, name);
      if (releaseOf(name).folder) yield* unpack(host, path, releaseOf(name));
      else yield await fileEntry(host, name, path);
    },
  };
}
