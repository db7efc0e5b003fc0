// Puts this nodeboot on other hosts, so that all of them run the same version as the client.
import { Readable } from 'node:stream';
import type { Host } from '../host/host.ts';
import { failed } from '../model/failure.ts';
import { COPIES_DIR, PROGRAM_LINK } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import { parseVersion } from '../model/version.ts';
import type { RemoteHost } from './remote-host.ts';
import { lastLines } from './ssh.ts';

export interface OwnProgram {
  /** The same for two copies of one build. */
  id: string;
  /** The running executable, if it is one for Linux: nodeboot's single executable, or Node.js. */
  executable?: { path: string; isNodeboot: boolean };
  /** What Node.js needs to run nodeboot, by name. It starts with the first. */
  files(this: void): Map<string, Buffer>;
}

const OLDEST_NODE = '20.19.0';
const ARCHITECTURES: Record<string, string> = { x86_64: 'amd64', aarch64: 'arm64' };

export function programPath({ id }: OwnProgram): string {
  return `${COPIES_DIR}/${id}/nodeboot`;
}

export function bytes(content: Buffer | string): { size: number; input: Readable } {
  return { size: Buffer.byteLength(content), input: Readable.from([Buffer.from(content)]) };
}

export async function localFile({ files }: Host, path: string): Promise<{ size: number; input: Readable }> {
  return { size: (await files.stat(path))?.size ?? 0, input: Readable.from(files.chunks(path)) };
}

async function usableNode(remote: RemoteHost): Promise<string | undefined> {
  const path = remote.facts?.node;
  const version = path
    ? parseVersion((await remote.run([path, '--version'])).stdout.trim().split('\n').at(-1) ?? '')
    : undefined;
  return version && version.compare(OLDEST_NODE) >= 0 ? path : undefined;
}

/** The ways to run nodeboot that may work there, the cheapest first. Each writes the program to `path`. */
async function* ways(
  host: Host,
  remote: RemoteHost,
  own: OwnProgram,
  path: string,
): AsyncGenerator<() => Promise<void>> {
  const directory = `${COPIES_DIR}/${own.id}`;
  const { machine = '', glibc } = remote.facts ?? {};
  const executable = glibc && ARCHITECTURES[machine] === host.machine.architecture ? own.executable : undefined;
  const withNode = async (node: string): Promise<void> => {
    const files = own.files();
    await Promise.all([...files].map(([name, content]) => remote.upload(`${directory}/${name}`, bytes(content))));
    await remote.upload(path, bytes(`#!${node}\nrequire('./${[...files.keys()][0]}');\n`), '755');
  };
  if (executable?.isNodeboot) yield async () => remote.upload(path, await localFile(host, executable.path), '755');
  const node = await usableNode(remote);
  if (node) yield () => withNode(node);
  if (executable && !executable.isNodeboot) {
    yield async () => {
      await remote.upload(`${directory}/node`, await localFile(host, executable.path), '755');
      await withNode(`${directory}/node`);
    };
  }
}

export async function copyProgram(host: Host, remote: RemoteHost, own: OwnProgram): Promise<void> {
  const trial = `${programPath(own)}-${host.machine.pid}`;
  const lines: string[] = [];
  for await (const write of ways(host, remote, own, trial)) {
    await write();
    const { status, stderr } = await remote.run([trial, 'version']);
    lines.push(...lastLines(stderr, 2));
    if (status !== 0) continue;
    await remote.must('Installing nodeboot', ['mv', '-f', trial, programPath(own)]);
    return;
  }
  await remote.run(['rm', '-rf', `${COPIES_DIR}/${own.id}`]);
  const cause = `This host (${remote.facts?.machine}, ${remote.facts?.glibc ? 'glibc' : 'no glibc'}) cannot run this machine's nodeboot.`;
  throw failed('host-cannot-run', cause, {
    evidence: lines.length > 0 ? [{ source: 'nodeboot version', lines }] : [],
    remedies: [advice(`Install Node.js ${OLDEST_NODE} or later on it, so that root finds \`node\` on its PATH.`)],
  });
}

/** A nodeboot that someone else has put there stays. */
export function needsLink({ facts }: RemoteHost, own: OwnProgram): boolean {
  return !facts?.link || (facts.link.startsWith(`${COPIES_DIR}/`) && facts.link !== programPath(own));
}

export async function linkProgram(remote: RemoteHost, own: OwnProgram): Promise<void> {
  const link = ['sh', '-ec', 'mkdir -p "${2%/*}"; ln -sfn "$1" "$2"', 'sh', programPath(own), PROGRAM_LINK];
  await remote.must(`Linking ${PROGRAM_LINK}`, link);
  remote.facts = { ...remote.facts, link: programPath(own) };
}

/** Deletes the copies of other builds. Call it only under the lock, since another run may be using one. */
export async function pruneCopies(remote: RemoteHost, own: OwnProgram): Promise<void> {
  const others = remote.facts?.copies?.split(' ').filter((id) => /^[0-9a-f]+$/.test(id) && id !== own.id) ?? [];
  if (others.length > 0) await remote.run(['rm', '-rf', ...others.map((id) => `${COPIES_DIR}/${id}`)]);
}
