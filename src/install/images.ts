// Decides which of a bundle's images to import, pin and unpin.
import pLimit from 'p-limit';
import { imageOf, imagesFor } from '../../templates/images.ts';
import { waitFor } from '../host/wait.ts';
import { warningFinding } from '../model/finding.ts';
import { attemptRead } from '../model/read.ts';
import { advice } from '../model/remedy.ts';
import { compareVersions, parseVersion } from '../model/version.ts';
import { fullName, layoutEntries } from './bundle/oci.ts';
import { entryOf, type Bundle, type BundledImage } from './bundle/read.ts';
import { recordInstall, type InstallContext } from './context.ts';
import { importer, presentImages, setPinned, type PresentImages } from './ctr.ts';

const MAX_IMPORTS = 4;
const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;

const NONE: PresentImages = new Map();

/** Those of the bundle that this node can use, and that the host lacks or has from an earlier bundle. */
function sortImages(
  { input, journal }: InstallContext,
  bundle: Bundle,
  present: PresentImages,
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
  const { toImport } = sortImages(context, bundle, (await presentImages(context)) ?? NONE);
  const blobs = new Set(toImport.flatMap((image) => image.blobs));
  return [...blobs].reduce((sum, name) => sum + (bundle.entries.get(name)?.size ?? 0), 0);
}

function warnOfMissing({ input, report }: InstallContext, bundle: Bundle, present: PresentImages): void {
  const { cluster, isWorker } = input;
  const needed = imagesFor(cluster).filter((image) =>
    isWorker ? image === imageOf(cluster, 'kube-proxy') : image !== imageOf(cluster, 'pause'),
  );
  const missing = needed
    .map(fullName)
    .filter((name) => !present.has(name) && !bundle.images.some((image) => image.name === name));
  if (missing.length === 0) return;
  const remedies = [advice('On a host with no network, give this command the same --config as `bundle create`.')];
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
  // In a dry run, containerd has not been started.
  const present = (await presentImages(context)) ?? NONE;
  warnOfMissing(context, bundle, present);
  const { wanted, toImport } = sortImages(context, bundle, present);
  const due = wanted.filter((image) => toImport.includes(image) || !present.get(image.name)?.isPinned);
  if (due.length === 0) return 0;
  await recordInstall(context, ({ images }) => {
    for (const image of due) images[image.name] = { imported: toImport.includes(image) };
  });
  const importImage = await importer(context);
  let done = 0;
  await pLimit(Math.min(host.machine.cpus, MAX_IMPORTS)).map(due, async (image) => {
    context.progress(`importing images, ${done} of ${due.length} done`);
    const entries = [...layoutEntries([image]), ...image.blobs.map((name) => entryOf(host, bundle, name))];
    if (toImport.includes(image)) await importImage(image.name, entries);
    await setPinned(context, image.name, true);
    done++;
  });
  // A CRI plugin that is disabled is preflight's to report, or to fix.
  if (!(await attemptRead(() => cri.version())).value) return due.length;
  await waitFor(context, {
    what: 'the runtime to list the images',
    timeoutMs: 30_000,
    until: async () => (await Promise.all(due.map(({ name }) => cri.imageStatus(name)))).every(Boolean),
  });
  return due.length;
}

/** Lets the kubelet collect these again. They stay until it needs the space. */
export async function unpinImages(context: InstallContext<unknown>, names: string[]): Promise<boolean> {
  const { journal, report } = context;
  if (names.length === 0) return false;
  const present = await presentImages(context);
  if (!present) {
    const remedies = [
      advice('Once it runs, remove the label io.cri-containerd.pinned from each with `ctr images label`.'),
    ];
    const evidence = [{ source: 'pinned images', lines: names }];
    report(
      warningFinding('runtime-not-running', "containerd is not running, so the bundle's images stay pinned.", {
        evidence,
        remedies,
      }),
    );
    return false;
  }
  for (const name of names.filter((one) => present.get(one)?.isPinned)) await setPinned(context, name, false);
  await journal.record(({ install }) => names.forEach((name) => delete install?.images[name]));
  return true;
}

/** After an upgrade. The runtime's configuration still names the old sandbox image, so that stays. */
export function unpinOlderVersions(context: InstallContext): Promise<boolean> {
  const { cluster } = context.input;
  const current = imagesFor(cluster).flatMap((image) => (image === imageOf(cluster, 'pause') ? [] : fullName(image)));
  const isOlder = (name: string, than: string): boolean => {
    const [one, other] = [name, than].map((image) => /^(.*):([^:/]+)$/.exec(image) ?? []);
    const [version, wanted] = [one, other].map((parts) => parseVersion(parts?.[2] ?? ''));
    return one?.[1] === other?.[1] && !!version && !!wanted && compareVersions(version, wanted) < 0;
  };
  const pinned = Object.keys(context.journal.data.install?.images ?? {});
  return unpinImages(
    context,
    pinned.filter((name) => current.some((image) => isOlder(name, image))),
  );
}
