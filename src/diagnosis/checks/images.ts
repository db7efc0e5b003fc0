import { imageOf, imagesFor } from '../../../templates/images.ts';
import { CriError } from '../../cri/error.ts';
import { containerdConfigFile, runtimeName } from '../../cri/process.ts';
import { NO_PULLS, tryPullImages, type PullOptions, type Pulls } from '../../cri/pull.ts';
import { removeJobs } from '../../cri/run-once.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, isError, type Finding } from '../../model/finding.ts';
import { dig } from '../../model/json.ts';
import { tryParseToml } from '../../model/toml.ts';
import { registryOf } from '../../cri/pull-failure.ts';
import { advice, type Remedy } from '../../model/remedy.ts';
import { withRootCause } from '../system/root-cause.ts';
import type { Stage } from './all.ts';
import { knowsCluster, type Background, type CheckContext, type ClusterCheckContext } from './context.ts';

const PROBE_NAME = 'nodeboot-probe';
const PROBE_LABEL = 'nodeboot.probe';
const PROBE_LABELS = { [PROBE_LABEL]: 'true' };

/** Pulls the node's images, and tests that the runtime can start a pod. */
export async function prepareRuntime(context: CheckContext, stage: Stage, findings: Finding[]): Promise<Pulls> {
  const isOutside = findings.some(({ id }) => id === 'runtime-outside-host');
  if (context.finished || isOutside || !(await context.runtime()).status) return NO_PULLS;
  const sandbox = stage === 'cluster' ? Promise.resolve(NO_PULLS) : prepareSandbox(context);
  if (context.node.imagePullSerial) await sandbox;
  const images = stage !== 'host' && knowsCluster(context) ? pullClusterImages(context) : NO_PULLS;
  const results = await Promise.all([images, sandbox]);
  const found = results.flatMap((result) => result.findings).map((one) => withRootCause(context.host, one));
  return { pulled: results.some(({ pulled }) => pulled), findings: await Promise.all(found) };
}

async function prepareSandbox(context: CheckContext): Promise<Pulls> {
  const pulls = await pullSandboxImage(context);
  const findings = [...pulls.findings];
  // A worker would look healthy without ever running a pod. A control plane's static pods test the runtime anyway, so
  // there the probe only serves to pull a sandbox image that the running runtime does not name.
  const { sandboxImage, isFromFiles } = (await context.runtime()).status?.settings ?? {};
  const imageIsUnknown = sandboxImage === undefined || isFromFiles;
  if ((!context.localAPIEndpoint || imageIsUnknown) && !findings.some(isError)) {
    await context.host.settle(async () => void findings.push(...(await probeSandbox(context))));
  }
  return { ...pulls, findings };
}

/** The pause image that the runtime's own configuration names, whatever `imageRepository` says. */
async function pullSandboxImage(context: CheckContext): Promise<Pulls> {
  const { cri, node, runtime } = context;
  const facts = await runtime();
  const image = facts.status?.settings.sandboxImage;
  if (image === undefined) return NO_PULLS;
  const policy = node.imagePullPolicy === 'Never' ? 'Never' : 'IfNotPresent';
  const { pulled, findings } = await tryPullImages(context, cri, [image], { policy, serial: false });
  if (!findings.some(isError)) return { pulled, findings };
  const configFile = containerdConfigFile(facts);
  const isVersion3 = Number(dig(tryParseToml((await context.host.files.tryRead(configFile)) ?? ''), 'version')) >= 3;
  const isContainerd = facts.status?.settings.root;
  const where = isContainerd
    ? `${isVersion3 ? 'pinned_images.sandbox' : 'sandbox_image'} in ${configFile}`
    : "the runtime's pause image";
  const other = isContainerd && (await availablePauseImage(context, image));
  const remedies: Remedy[] = [
    advice(`Import it, or set ${where} to an available image and restart the runtime.`),
    ...(other ? [{ kind: 'set-sandbox-image', configFile, image: other } as const] : []),
  ];
  const asSandboxImage = (finding: Finding): Finding => ({
    ...finding,
    id: 'sandbox-image-unavailable',
    cause: `No pod can start: the runtime's sandbox image is not on this host. ${finding.cause}`,
    remedies,
    check: 'SandboxImage',
  });
  return { pulled, findings: findings.map((finding) => (isError(finding) ? asSandboxImage(finding) : finding)) };
}

/** The cluster's pause image if it is here or in another registry, or else the newest one that is here. */
async function availablePauseImage(context: CheckContext, unavailable: string): Promise<string | undefined> {
  const { cri, cluster } = context;
  const ofCluster = cluster && imageOf(cluster.cluster, 'pause');
  if (ofCluster && registryOf(ofCluster) !== registryOf(unavailable)) {
    await tryPullImages(context, cri, [ofCluster], { policy: 'IfNotPresent', serial: false });
  }
  const present = (await cri.imageNames()).filter((name) => /\/pause:[\d.]+$/.test(name));
  const [newest] = present.toSorted((one, other) => other.localeCompare(one, 'en', { numeric: true }));
  return present.find((name) => name === ofCluster) ?? newest;
}

async function pullClusterImages(context: ClusterCheckContext): Promise<Pulls> {
  const { cri, node, localAPIEndpoint, background } = context;
  const { cluster } = context.cluster;
  // Pods use the runtime's pause image, never the cluster's.
  const images = imagesFor(cluster).filter((image) =>
    localAPIEndpoint ? image !== imageOf(cluster, 'pause') : image === imageOf(cluster, 'kube-proxy'),
  );
  const options = { policy: node.imagePullPolicy, serial: node.imagePullSerial };
  return background ? startPull(context, images, options, background) : tryPullImages(context, cri, images, options);
}

/** Returns as soon as the image's layers are arriving, which shows that the registry has it and gives it out. */
function startPull(
  context: CheckContext,
  images: string[],
  options: PullOptions,
  background: Background,
): Promise<Pulls> {
  const progress = (text: string): void => (background.pull ? background.progress : context.progress)?.(text);
  return new Promise((resolve, reject) => {
    const onDownload = (): void => {
      background.pull ??= pulling.then(({ findings }) =>
        Promise.all(findings.map((one) => withRootCause(context.host, one))),
      );
      background.pull.catch(() => {});
      resolve({ pulled: true, findings: [] });
    };
    const pulling = tryPullImages({ ...context, progress }, context.cri, images, { ...options, onDownload });
    pulling.then(resolve, reject);
  });
}

/** Starts an empty pod and removes it again. Unlike a check, it changes the host and needs the sandbox image. */
async function probeSandbox({ cri, host, runtime, background }: CheckContext): Promise<Finding[]> {
  // The kubelet removes any leftover probe, so a failure here is not fatal.
  const removeProbes = (): Promise<unknown> => removeJobs(cri, PROBE_LABELS).catch(caught(CriError));
  const sandboxes = await cri.listSandboxes();
  if (sandboxes.some(({ labels }) => PROBE_LABEL in labels)) await removeProbes();
  // A running pod is proof enough, and its kubelet would remove the probe as an orphan.
  if (sandboxes.some(({ ready, labels }) => ready && !(PROBE_LABEL in labels))) return [];

  try {
    // The runtime keeps the name of a sandbox that a killed run left half created.
    const uid = `${PROBE_NAME}-${host.clock.now()}`;
    const cgroupDriver = (await runtime()).driver;
    await cri.runSandbox({ name: PROBE_NAME, namespace: 'kube-system', uid, labels: PROBE_LABELS, cgroupDriver });
    // Only an interrupted run makes it fail, and its own error is the one to report.
    if (background) background.removal = removeProbes().catch(() => {});
    else await removeProbes();
    return [];
  } catch (error) {
    await removeProbes();
    if (!(error instanceof CriError)) throw error;
    const service = runtimeName(cri.socket);
    const noImage = /sandbox image|pull(ing)? image/i.test(error.details);
    const cause = `${service} cannot start a pod: ${noImage ? 'it cannot get its sandbox image' : error.details.split('\n')[0]}.`;
    return [
      errorFinding(noImage ? 'sandbox-image-unavailable' : 'sandbox-cannot-start', cause, {
        evidence: [{ source: cri.socket, lines: [error.details] }],
        remedies: [{ kind: 'read-log', service }],
        check: noImage ? 'SandboxImage' : 'Sandbox',
      }),
    ];
  }
}
