import type { Context } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import type { NodeRegistration } from '../model/config.ts';
import { Failure } from '../model/failure.ts';
import { isError, warningFinding, type Finding } from '../model/finding.ts';
import { advice } from '../model/remedy.ts';
import type { CriClient } from './client.ts';
import { CriError } from './error.ts';
import { explainPullFailures, isRetryable, registryOf, type PullFailure } from './pull-failure.ts';
import { probeRegistry } from './registry-probe.ts';
import type { RuntimeSettings } from './types.ts';

const ATTEMPTS = 3;
const PROGRESS_MS = 250;

interface PullOptions {
  policy: NodeRegistration['imagePullPolicy'];
  serial: boolean;
}

/** Returns whether anything was pulled. A failure has one finding for each cause, under the check `ImagePull`. */
export async function pullImages(
  context: Context,
  cri: CriClient,
  images: string[],
  options: PullOptions,
): Promise<boolean> {
  const { pulled, findings } = await tryPullImages(context, cri, images, options);
  if (findings.some(isError)) throw new Failure('failed', findings);
  findings.forEach(context.report);
  return pulled;
}

export async function tryPullImages(
  context: Context,
  cri: CriClient,
  images: string[],
  { policy, serial }: PullOptions,
): Promise<{ pulled: boolean; findings: Finding[] }> {
  const unique = [...new Set(images)];
  const before = await Promise.all(unique.map(async (image) => (await cri.imageStatus(image))?.id));
  const wanted = unique.filter((_image, index) => policy === 'Always' || before[index] === undefined);
  if (wanted.length === 0) return { pulled: false, findings: [] };
  if (policy === 'Never') return { pulled: false, findings: [absentImages(wanted)] };

  const failures = await pullAll(context, cri, wanted, serial);
  const changed = await Promise.all(
    unique.map(async (image, index) => {
      if (!wanted.includes(image) || failures.some((failure) => failure.image === image)) return false;
      return before[index] === undefined || (await cri.imageStatus(image))?.id !== before[index];
    }),
  );
  return { pulled: changed.includes(true), findings: explainPullFailures(failures) };
}

/** Not an error: the policy applies only to nodeboot, and the kubelet will still try to pull. */
function absentImages(images: string[]): Finding {
  const cause = `imagePullPolicy is Never, and this host lacks ${images.join(', ')}.`;
  return warningFinding('image-absent', cause, {
    remedies: [advice('Import the images, or set nodeRegistration.imagePullPolicy to IfNotPresent.')],
    check: 'ImagePull',
  });
}

async function pullAll(context: Context, cri: CriClient, images: string[], serial: boolean): Promise<PullFailure[]> {
  const { host } = context;
  const { settings } = await cri.status();
  const pending = new Set(images);
  const failures: PullFailure[] = [];
  const probes = new Map<string, Promise<Omit<PullFailure, 'image'>>>();

  const pull = async (image: string): Promise<void> => {
    const registry = registryOf(image);
    const probe = probes.get(registry) ?? probeRegistry(host, cri, settings, registry, () => pending.size > 0);
    probes.set(registry, probe);
    const failure = await Promise.race([pullWithRetries(host, cri, image), probe]);
    if (failure) failures.push({ ...failure, image });
    pending.delete(image);
  };
  const pullEach = async (): Promise<void> => {
    if (serial) for (const image of images) await pull(image);
    else await Promise.all(images.map(pull));
  };
  const showProgress = async (): Promise<void> => {
    while (pending.size > 0) {
      const downloads = await describeDownloads(host, settings);
      if (pending.size === 0) return;
      const names = [...pending].map((image) => image.replace(/^.*\/|[:@][^/]*$/g, '')).join(', ');
      context.progress(
        `pulling images, ${images.length - pending.size} of ${images.length} done: ${names}${downloads}`,
      );
      await host.clock.sleep(PROGRESS_MS);
    }
  };

  const pulling = pullEach().finally(() => pending.clear());
  await Promise.race([pulling, showProgress()]);
  await pulling;
  return failures.toSorted((one, other) => images.indexOf(one.image) - images.indexOf(other.image));
}

async function pullWithRetries(
  host: Host,
  cri: CriClient,
  image: string,
): Promise<Omit<PullFailure, 'image'> | undefined> {
  for (let attempt = 1; ; attempt++) {
    try {
      await cri.pullImage(image);
      return undefined;
    } catch (error) {
      if (!(error instanceof CriError) || error.unreachable) throw error;
      if (attempt === ATTEMPTS || !isRetryable(error.details)) return { source: cri.socket, details: error.details };
      await host.clock.sleep(attempt * 500);
    }
  }
}

/** CRI reports no progress, but containerd keeps each layer that it is downloading in a file. */
async function describeDownloads({ files }: Host, { root }: RuntimeSettings): Promise<string> {
  if (root === undefined) return '';
  const ingest = `${root}/io.containerd.content.v1.content/ingest`;
  let received = 0;
  let total = 0;
  for (const layer of await files.list(ingest).catch(() => [])) {
    received += (await files.stat(`${ingest}/${layer}/data`))?.size ?? 0;
    total += Number(await files.tryRead(`${ingest}/${layer}/total`)) || 0;
  }
  const megabytes = (bytes: number): number => Math.round(bytes / 1e6);
  return megabytes(total) > 0 ? ` (${megabytes(received)} of ${megabytes(total)} MB)` : '';
}
