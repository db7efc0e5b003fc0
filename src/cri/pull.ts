import type { Context } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import { ConnectionError } from '../host/network.ts';
import { splitHostPort } from '../model/addresses.ts';
import type { NodeRegistration } from '../model/config.ts';
import { caught, Failure } from '../model/failure.ts';
import { isError, warningFinding, type Finding } from '../model/finding.ts';
import { advice } from '../model/remedy.ts';
import type { CriClient } from './client.ts';
import { CriError } from './error.ts';
import { completeSettings, findRuntimeProcess } from './process.ts';
import { explainPullFailures, isRetryable, registryOf, type PullFailure } from './pull-failure.ts';
import type { RuntimeSettings } from './types.ts';

const ATTEMPTS = 3;
const PROGRESS_MS = 250;
const HEAD_START_MS = 1000;
const CONNECT_TIMEOUT_MS = 8000;

type PullError = Omit<PullFailure, 'image'>;

export interface PullOptions {
  policy: NodeRegistration['imagePullPolicy'];
  serial: boolean;
  /** Called while layers are arriving, if the runtime shows that and was downloading nothing else. */
  onDownload?(this: void): void;
}

export interface Pulls {
  pulled: boolean;
  findings: Finding[];
}

interface Downloads {
  received: number;
  total: number;
  /** Whether a part of a layer has arrived for CRI. */
  hasLayers: boolean;
}

export const NO_PULLS: Pulls = { pulled: false, findings: [] };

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
  options: PullOptions,
): Promise<Pulls> {
  const { policy } = options;
  const unique = [...new Set(images)];
  const before = await Promise.all(unique.map(async (image) => (await cri.imageStatus(image))?.id));
  const wanted = unique.filter((_image, index) => policy === 'Always' || before[index] === undefined);
  if (wanted.length === 0) return NO_PULLS;
  if (policy === 'Never') return { pulled: false, findings: [absentImages(wanted)] };

  const failures = await pullAll(context, cri, wanted, options);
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

async function pullAll(
  context: Context,
  cri: CriClient,
  images: string[],
  { serial, onDownload }: PullOptions,
): Promise<PullFailure[]> {
  const { host } = context;
  const { settings } = await cri.status();
  const wasIdle = onDownload && (await ingests(host, settings)).length === 0;
  const pending = new Set(images);
  const failures: PullFailure[] = [];
  const probes = new Map<string, Promise<PullError>>();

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
      const { received, total, hasLayers } = await downloadedBytes(host, settings);
      if (pending.size === 0) return;
      if (wasIdle && hasLayers) onDownload?.();
      const downloads = megabytes(total) > 0 ? ` (${megabytes(received)} of ${megabytes(total)} MB)` : '';
      const names = [...pending].map((image) => image.replace(/^.*\/|[:@][^/]*$/g, '')).join(', ');
      const done = images.length - pending.size;
      context.progress(`pulling images, ${done} of ${images.length} done: ${names}${downloads}`);
      await host.clock.sleep(PROGRESS_MS);
    }
  };

  const pulling = pullEach().finally(() => pending.clear());
  await Promise.race([pulling, showProgress()]);
  await pulling;
  return failures.toSorted((one, other) => images.indexOf(one.image) - images.indexOf(other.image));
}

async function pullWithRetries(host: Host, cri: CriClient, image: string): Promise<PullError | undefined> {
  for (let attempt = 1; ; attempt++) {
    const error = await cri.pullImage(image).catch(caught(CriError));
    if (!error) return undefined;
    if (error.unreachable) throw error;
    if (attempt === ATTEMPTS || !isRetryable(error.details)) return { source: cri.socket, details: error.details };
    await host.clock.sleep(attempt * 500);
  }
}

/** CRI reports no progress, but containerd has a folder for each download, finished or not, until it is stored. */
async function ingests({ files }: Host, { root }: RuntimeSettings): Promise<string[]> {
  const parent = `${root}/io.containerd.content.v1.content/ingest`;
  return root === undefined ? [] : (await files.list(parent).catch(() => [])).map((name) => `${parent}/${name}`);
}

async function downloadedBytes(host: Host, settings: RuntimeSettings): Promise<Downloads> {
  const { files } = host;
  const downloads = { received: 0, total: 0, hasLayers: false };
  for (const folder of await ingests(host, settings)) {
    const size = (await files.stat(`${folder}/data`))?.size ?? 0;
    downloads.received += size;
    downloads.total += Number(await files.tryRead(`${folder}/total`)) || 0;
    downloads.hasLayers ||= size > 0 && /^k8s\.io\/.*\/layer-/.test((await files.tryRead(`${folder}/ref`)) ?? '');
  }
  return downloads;
}

function megabytes(bytes: number): number {
  return Math.round(bytes / 1e6);
}

/**
 * A runtime spends half a minute or more on a registry that drops packets. If it uses no mirror and no proxy, a
 * direct connection shows the problem sooner. Settles only if that connection fails.
 */
function probeRegistry(
  host: Host,
  cri: CriClient,
  settings: RuntimeSettings,
  registry: string,
  stillPulling: () => boolean,
): Promise<PullError> {
  const probe = async (): Promise<void> => {
    if (settings.root === undefined || registry === 'docker.io') return;
    await host.clock.sleep(HEAD_START_MS);
    if (!stillPulling()) return;
    const process = await findRuntimeProcess(host, cri.socket);
    const { registryDirs } = await completeSettings(host, settings, process);
    const environment = process?.environment;
    if (!registryDirs || !environment || Object.keys(environment).some((name) => /^https?_proxy$/i.test(name))) return;
    const { host: name, port = 443 } = splitHostPort(registry);
    const configured = await Promise.all(registryDirs.map((directory) => host.files.list(directory)));
    if (configured.flat().some((folder) => folder === '_default' || folder.startsWith(name))) return;
    await host.network.connect({ host: name, port }, CONNECT_TIMEOUT_MS);
  };
  return new Promise((resolve) => {
    probe().catch((error: unknown) => {
      if (!(error instanceof ConnectionError)) return;
      const step = error.stage === 'dns' ? `lookup ${registry}` : 'connect';
      resolve({ source: `a connection to ${error.target}`, details: `${step}: ${error.code}` });
    });
  });
}
