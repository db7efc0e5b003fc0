import { hash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { completeCluster } from '../../../src/config/cluster-defaults.ts';
import { DEFAULT_CRI_SOCKET } from '../../../src/config/defaults.ts';
import { CriClient } from '../../../src/cri/client.ts';
import { Files } from '../../../src/host/files.ts';
import type { OverlayDisk } from '../../../src/host/preview/overlay-disk.ts';
import { refuseBadInstall } from '../../../src/install/checks.ts';
import type { InstallContext, InstallRequest } from '../../../src/install/context.ts';
import { installInput } from '../../../src/install/plan.ts';
import { downloadPrograms, installPrograms } from '../../../src/install/programs.ts';
import { PROGRAM_FILES, PROGRAM_NAMES, programRelease } from '../../../src/model/programs.ts';
import { installedFiles } from '../../../src/state/installed-files.ts';
import { openJournal } from '../../../src/state/journal.ts';
import { fakeContext, fakeHost, type FakeHostOptions } from '../support/fake-host.ts';

export const VERSION = 'v1.34.3';
export const GLIBC = { '/lib64/ld-linux-x86-64.so.2': '' };
export const sha256 = (content: string | Buffer) => hash('sha256', content);

export function tarOf(entries: [name: string, content: string | Buffer, header?: object][]): Promise<Buffer> {
  const archive = pack();
  for (const [name, content, header] of entries)
    archive.entry({ name, mode: 0o755, mtime: new Date(0), ...header }, content);
  archive.finalize();
  return buffer(archive);
}

/** What a server has, by URL. A function gets the request's headers. */
export type Site = Map<
  string,
  string | Buffer | ((headers: Record<string, string>) => { status: number; headers?: object; body?: string | Buffer })
>;

/** The makers' files. Each "program" is the text that it prints. */
export async function releases(versions = [VERSION], architecture = 'amd64'): Promise<Site> {
  const site: Site = new Map();
  for (const [kubernetes, name] of versions.flatMap((version) => PROGRAM_NAMES.map((one) => [version, one] as const))) {
    const { url, checksumUrl, folder, version } = programRelease(name, kubernetes, architecture);
    const files = PROGRAM_FILES[name].map((file): [string, string] => [`${folder}/${file}`, `${file} ${version}`]);
    const content = folder
      ? gzipSync(await tarOf([...files, [`${folder}/LICENSE`, 'text', { mode: 0o644 }]]))
      : `${name} ${version}`;
    const line = `${sha256(content)}  ${url.replace(/.*\//, '')}\n`;
    const signed = `-----BEGIN PGP SIGNED MESSAGE-----\n\n${'0'.repeat(64)}  runc.s390x\n${line}-----BEGIN PGP SIGNATURE-----\n`;
    site
      .set(url, content)
      .set(checksumUrl, name.startsWith('kube') ? sha256(content) : name === 'runc' ? signed : line);
  }
  return site;
}

/** A host whose programs are the executable files on its disk. */
export function hostOn(site: Site, options: FakeHostOptions & { disk?: OverlayDisk } = {}) {
  const requests: string[] = [];
  const open = async ({ url, headers = {} }) => {
    requests.push(url);
    const found = site.get(url);
    const answer =
      typeof found === 'function' ? found(headers) : { status: found === undefined ? 404 : 200, body: found };
    const body = (async function* () {
      yield Buffer.from(answer.body ?? '');
    })();
    return { headers: {}, ...answer, body, close: async () => {} };
  };
  const base = fakeHost({ ...options, files: options.files ?? GLIBC, network: { open } });
  const files = options.disk ? new Files(options.disk) : base.files;
  const find = async (program: string) => {
    for (const path of program.startsWith('/')
      ? [program]
      : ['/usr/local/bin', '/usr/bin'].map((folder) => `${folder}/${program}`))
      if (((await files.stat(path))?.mode ?? 0) & 0o100) return path;
    return undefined;
  };
  const query = async ([program = '']: string[]) => {
    const stdout = (await files.read((await find(program)) ?? '/absent')) ?? '';
    return { status: /^$|broken/.test(stdout) ? 126 : 0, stdout, stderr: '' };
  };
  return { ...base, requests, files, processes: { ...base.processes, find, query } };
}

export type SiteHost = ReturnType<typeof hostOn>;

export async function installContext(
  host: SiteHost,
  { version = VERSION, ...request }: Partial<InstallRequest> & { version?: string } = {},
) {
  const journal = await openJournal(host.files);
  const input = installInput(host, journal, { cluster: completeCluster({}, version), occasion: 'set-up', ...request });
  const parts = {
    journal,
    input,
    installed: installedFiles(host.files, journal),
    cri: new CriClient(host, DEFAULT_CRI_SOCKET),
  };
  return { ...fakeContext(host), ...parts } as ReturnType<typeof fakeContext> & InstallContext;
}

/** The phases `download` and `programs`. */
export async function install(host: SiteHost, request?: Parameters<typeof installContext>[1]) {
  const context = await installContext(host, request);
  await refuseBadInstall(context);
  await downloadPrograms(context);
  return { ...context, names: (await installPrograms(context)).map(({ name }) => name) };
}

/** Every path outside nodeboot's own directory, with a file's text. */
export function contentsOf(disk: OverlayDisk) {
  const kept = [...disk.entries].filter(
    ([path, { type }]) => type !== 'removed' && !/^\/var(\/lib(\/nodeboot.*)?)?$/.test(path),
  );
  return Object.fromEntries(
    kept.map(([path, entry]) => [path, entry.type === 'file' ? String(entry.content) : entry.type]),
  );
}

export const failureOf = (pending: Promise<unknown>) =>
  pending.then(
    () => 'no failure',
    ({ kind, findings, message }) => (findings ? `${kind} ${findings[0].id}: ${findings[0].cause}` : message),
  );
