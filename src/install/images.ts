// Imports a bundle's images with containerd's own `ctr`, since CRI can only pull.
import pLimit from 'p-limit';
import { imageOf, imagesFor } from '../../templates/images.ts';
import { packEntries } from '../host/archive.ts';
import { waitFor } from '../host/wait.ts';
import { failed } from '../model/failure.ts';
import { warningFinding } from '../model/finding.ts';
import { attemptRead } from '../model/read.ts';
import { advice } from '../model/remedy.ts';
import { fullName, layoutEntries } from './bundle/oci.ts';
import { entryOf, type Bundle, type BundledImage } from './bundle/read.ts';
import { recordInstall, type InstallContext } from './context.ts';

/** The kubelet does not collect an image that has this label. */
const PINNED = 'io.cri-containerd.pinned';
const IMPORT_TIMEOUT_MS = 3_600_000;
const MAX_IMPORTS = 4;
const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;

type Present = Map<string, { digest: string; isPinned: boolean }>;

export function ctr(socket: string, ...words: string[]): string[] {
  return ['ctr', '--address', socket, '--namespace', 'k8s.io', 'images', ...words];
}

/** Empty while containerd is not running, as in a dry run. */
async function presentImages({ host, cri }: InstallContext<unknown>): Promise<Present> {
  if (!(await attemptRead(() => cri.version())).value) return new Map();
  const argv = ctr(cri.socket, 'list');
  const { status, stdout, stderr } = await host.processes.query(argv);
  if (status !== 0)
    throw failed('command-failed', "ctr cannot list containerd's images.", {
      evidence: [{ source: argv.join(' '), lines: [stderr] }],
    });
  const rows = stdout.split('\n').map((line) => line.split(/\s+/));
  return new Map(
    rows.map(([name = '', , digest = '', ...rest]) => [
      name,
      { digest, isPinned: rest.join().includes(`${PINNED}=pinned`) },
    ]),
  );
}

/** Those of the bundle that this node can use, and that the host lacks or has from an earlier bundle. */
function sortImages(
  { input, journal }: InstallContext,
  bundle: Bundle,
  present: Present,
): Record<'wanted' | 'toImport', BundledImage[]> {
  const unused = input.isWorker ? CONTROL_PLANE.map((name) => fullName(imageOf(input.cluster, name))) : [];
  const wanted = bundle.images.filter(({ name }) => !unused.includes(name));
  const toImport = wanted.filter(({ name, descriptor }) => {
    const found = present.get(name);
    // The label comes last, so an image of ours without it may not be unpacked.
    return (
      !found ||
      (journal.data.install?.images[name]?.imported && (found.digest !== descriptor.digest || !found.isPinned))
    );
  });
  return { wanted, toImport };
}

export async function bytesToImport(context: InstallContext, bundle: Bundle): Promise<number> {
  const { toImport } = sortImages(context, bundle, await presentImages(context));
  const blobs = new Set(toImport.flatMap((image) => image.blobs));
  return [...blobs].reduce((sum, name) => sum + (bundle.entries.get(name)?.size ?? 0), 0);
}

async function importImage(
  { host, cri }: InstallContext,
  bundle: Bundle,
  image: BundledImage,
  flags: string[],
): Promise<void> {
  const input = packEntries([...layoutEntries([image]), ...image.blobs.map((name) => entryOf(host, bundle, name))]);
  const options = { input, timeoutMs: IMPORT_TIMEOUT_MS, mayFail: true };
  const { status, stderr } = await host.processes
    .change(ctr(cri.socket, 'import', ...flags, '-'), options)
    .finally(() => input.destroy());
  if (status === 0) return;
  const isFull = /no space left/i.test(stderr);
  throw failed(
    isFull ? 'disk-space-low' : 'image-import-failed',
    `Cannot import ${image.name}${isFull ? ": containerd's disk is full" : ''}.`,
    {
      evidence: [{ source: 'ctr images import', lines: stderr.trim().split('\n').slice(-3) }],
      remedies: [isFull ? advice('Free up space on that disk.') : { kind: 'read-log', service: 'containerd' }],
    },
  );
}

async function importFlags({ cri }: InstallContext): Promise<string[]> {
  const { value } = await attemptRead(() => Promise.all([cri.version(), cri.status()]));
  const { snapshotter } = value?.[1].settings ?? {};
  // containerd 1 does the same without the flag, which its older releases lack.
  return [
    ...(/^v?1\./.test(value?.[0].version ?? '') ? [] : ['--local']),
    ...(snapshotter ? ['--snapshotter', snapshotter] : []),
  ];
}

function warnOfMissing({ input, report }: InstallContext, bundle: Bundle, present: Present): void {
  const { cluster, isWorker } = input;
  const needed = imagesFor(cluster).filter((image) =>
    isWorker ? image === imageOf(cluster, 'kube-proxy') : image !== imageOf(cluster, 'pause'),
  );
  const missing = needed
    .map(fullName)
    .filter((name) => !present.has(name) && !bundle.images.some((image) => image.name === name));
  if (missing.length === 0) return;
  const remedies = [advice("On a host with no network, use a bundle that was created with this cluster's --config.")];
  report(
    warningFinding(
      'bundle-lacks-image',
      `${bundle.name} lacks ${missing.join(', ')}, which must therefore be pulled.`,
      { remedies },
    ),
  );
}

/** Returns how many images it imported or pinned. */
export async function importImages(context: InstallContext, bundle: Bundle): Promise<number> {
  const { host, cri } = context;
  const present = await presentImages(context);
  warnOfMissing(context, bundle, present);
  const { wanted, toImport } = sortImages(context, bundle, present);
  const due = wanted.filter((image) => toImport.includes(image) || !present.get(image.name)?.isPinned);
  if (due.length === 0) return 0;
  await recordInstall(context, ({ images }) => {
    for (const image of due) images[image.name] = { imported: toImport.includes(image) };
  });
  const flags = await importFlags(context);
  let done = 0;
  await pLimit(Math.min(host.machine.cpus, MAX_IMPORTS)).map(due, async (image) => {
    context.progress(`importing images, ${done} of ${due.length} done`);
    if (toImport.includes(image)) await importImage(context, bundle, image, flags);
    await host.processes.change(ctr(cri.socket, 'label', image.name, `${PINNED}=pinned`));
    done++;
  });
  await waitFor(context, {
    what: 'the runtime to list the images',
    timeoutMs: 30_000,
    until: async () => (await Promise.all(due.map(({ name }) => cri.imageStatus(name)))).every(Boolean),
  });
  return due.length;
}

/** Lets the kubelet collect these again. They stay until it needs the space. */
export async function unpinImages(context: InstallContext<unknown>, names: string[]): Promise<boolean> {
  const { host, cri, journal } = context;
  if (names.length === 0) return false;
  const present = await presentImages(context);
  for (const name of names.filter((one) => present.get(one)?.isPinned)) {
    await host.processes.change(ctr(cri.socket, 'label', name, `${PINNED}=`));
  }
  await journal.record(({ install }) => names.forEach((name) => delete install?.images[name]));
  return true;
}

/** After an upgrade, nothing runs the components' images of other versions. */
export function unpinOtherVersions(context: InstallContext): Promise<boolean> {
  const current = [...CONTROL_PLANE.slice(1), 'kube-proxy' as const].map((name) =>
    fullName(imageOf(context.input.cluster, name)),
  );
  const repositoryOf = (name: string): string => name.replace(/:[^:/]*$/, '');
  const isOld = (name: string): boolean =>
    !current.includes(name) && current.map(repositoryOf).includes(repositoryOf(name));
  return unpinImages(context, Object.keys(context.journal.data.install?.images ?? {}).filter(isOld));
}
