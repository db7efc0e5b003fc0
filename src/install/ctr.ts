// containerd's own client, for what CRI lacks: importing, exporting and pinning images.
import type { CriClient } from '../cri/client.ts';
import { CriError, UNIMPLEMENTED } from '../cri/error.ts';
import type { Host } from '../host/host.ts';
import { caught, failed } from '../model/failure.ts';
import { CONTAINERD_ROOT } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { advice } from '../model/remedy.ts';
import { packEntries, type NewEntry } from '../host/archive.ts';

/** The kubelet does not collect an image that has this label. */
const PINNED = 'io.cri-containerd.pinned';
export const TRANSFER_TIMEOUT_MS = 3_600_000;

interface Runtime {
  host: Host;
  cri: CriClient;
}

export type PresentImages = Map<string, { digest: string; isPinned: boolean }>;

export function ctr({ socket }: CriClient, ...words: string[]): string[] {
  return ['ctr', '--address', socket, '--namespace', 'k8s.io', 'images', ...words];
}

/** Without it, ctr also wants the 32-bit images that an index lists. */
export function platformFlags({ machine }: Host): string[] {
  return ['--platform', `linux/${machine.architecture}`];
}

/** Undefined while containerd is not running. It works with the CRI plugin disabled, as Docker's package has it. */
export async function presentImages({ host, cri }: Runtime): Promise<PresentImages | undefined> {
  const answer = await cri.version().catch(caught(CriError));
  if (answer instanceof CriError && answer.status !== UNIMPLEMENTED) return undefined;
  const argv = ctr(cri, 'list');
  const { status, stdout, stderr } = await host.processes.query(argv);
  const evidence = [{ source: argv.join(' '), lines: [stderr] }];
  if (status !== 0) throw failed('command-failed', "ctr cannot list containerd's images.", { evidence });
  const rows = stdout.split('\n').map((line) => line.split(/\s+/));
  return new Map(
    rows.map(([name = '', , digest = '', ...rest]) => [
      name,
      { digest, isPinned: rest.join().includes(`${PINNED}=pinned`) },
    ]),
  );
}

export async function setPinned({ host, cri }: Runtime, name: string, isPinned: boolean): Promise<void> {
  await host.processes.change(ctr(cri, 'label', name, `${PINNED}=${isPinned ? 'pinned' : ''}`));
}

/** Gives a function that imports one image from the entries of an OCI layout, and returns once it is on the disk. */
export async function importer({ host, cri }: Runtime): Promise<(name: string, entries: NewEntry[]) => Promise<void>> {
  const { stdout } = await host.processes.query(['ctr', '--version']);
  const [, major = 2, minor = 1] = /\bv?(\d+)\.(\d+)\.\d/.exec(stdout)?.map(Number) ?? [];
  const { snapshotter, root = CONTAINERD_ROOT } = (await attemptRead(() => cri.status())).value?.settings ?? {};
  // containerd does not sync what it unpacks, and after a power cut would run empty files.
  const syncs = major > 2 || (major === 2 && minor >= 1);
  const flags = [
    ...platformFlags(host),
    // Version 1 does the same without the flag, which its older releases lack.
    ...(major >= 2 ? ['--local'] : []),
    ...(syncs ? ['--sync-fs'] : []),
    ...(snapshotter ? ['--snapshotter', snapshotter] : []),
  ];
  return async (name, entries) => {
    const input = packEntries(entries);
    const options = { timeoutMs: TRANSFER_TIMEOUT_MS, mayFail: true };
    const { status, stderr } = await host.processes
      .change(ctr(cri, 'import', ...flags, '-'), { ...options, input })
      .finally(() => input.destroy());
    if (status === 0 && !syncs) await host.processes.change(['sync', '-f', root], options);
    if (status === 0) return;
    const evidence = [{ source: 'ctr images import', lines: stderr.trim().split('\n').slice(-3) }];
    throw /no space left/i.test(stderr)
      ? failed('disk-space-low', `Cannot import ${name}: containerd's disk is full.`, {
          evidence,
          remedies: [advice('Free up space on that disk.')],
        })
      : failed('image-import-failed', `Cannot import ${name}.`, {
          evidence,
          remedies: [{ kind: 'read-log', service: 'containerd' }],
        });
  };
}
