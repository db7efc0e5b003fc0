import { socketPath } from '../../cri/client.ts';
import { runtimeProgram } from '../../cri/process.ts';
import type { Host } from '../../host/host.ts';
import { mountHolding, MOUNTINFO, readMounts } from '../../host/mounts.ts';
import { environmentOf } from '../../host/process-table.ts';
import { caught, codeOf } from '../../model/failure.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import type { ClusterCheckContext, CheckContext } from './context.ts';
import { kubeletGate } from './kubelet-settings.ts';
import { socketHolder, unixSocketInodes } from './sockets.ts';

/** The kernel gives its first PID namespace this fixed number. */
const FIRST_PID_NAMESPACE = 'pid:[4026531836]';
const KMSG = '/dev/kmsg';
const MARKERS = ['/.dockerenv', '/run/.containerenv', '/var/run/secrets/kubernetes.io/serviceaccount'];

/** Whether the kernel, with its modules and swap, belongs to another host. */
export async function isContainer({ files }: Host): Promise<boolean> {
  const [namespace, environment, markers] = await Promise.all([
    files.readLink('/proc/self/ns/pid').catch(() => undefined),
    environmentOf(files, 1),
    Promise.all(MARKERS.map((path) => files.exists(path).catch(() => false))),
  ]);
  const nested = namespace !== undefined && namespace !== FIRST_PID_NAMESPACE;
  return nested || environment?.['container'] !== undefined || markers.includes(true);
}

export async function checkKernelLog(context: ClusterCheckContext): Promise<Finding[]> {
  const { host } = context;
  if (host.machine.uid !== 0) return [];
  // Reading no bytes opens the device and cannot block.
  const problem = await host.files.readRange(KMSG, 0, 0).then(
    (bytes) => (bytes ? undefined : 'does not exist'),
    (error: unknown) => (/^(EPERM|EACCES)$/.test(codeOf(error) ?? '') ? 'cannot be opened' : undefined),
  );
  if (!problem || (await kubeletGate(context, 'KubeletInUserNamespace'))) return [];
  const remedies: Remedy[] = [];
  if (problem === 'does not exist')
    remedies.push(command('Create the device.', 'mknod', '-m', '644', KMSG, 'c', '1', '11'));
  if (await context.inContainer())
    remedies.push(advice(`To make this permanent, pass ${KMSG} into the container from its host.`));
  return [errorFinding('kmsg-unavailable', `${KMSG} ${problem}, and the kubelet exits without it.`, { remedies })];
}

/** An error if the runtime behind this socket runs outside the container that nodeboot is in. */
export async function outerRuntimeSocket(host: Host, criSocket: string): Promise<Finding | undefined> {
  const { files } = host;
  const socket = await files.realPath(socketPath(criSocket)).catch(() => undefined);
  if (socket === undefined || host.machine.uid !== 0 || !(await isContainer(host))) return undefined;
  const mount = mountHolding(await readMounts(files), socket);
  if (!mount || mount.point === '/') return undefined;
  if (mount.point !== socket && !(await isServedFromOutside(host, socket))) return undefined;
  const cause = `${socket} is mounted from outside this container, so the runtime and its pods belong to another host.`;
  return errorFinding('runtime-outside-host', cause, {
    evidence: [{ source: MOUNTINFO, lines: [`${mount.root} of ${mount.source} on ${mount.point}`] }],
    remedies: [advice('Run a runtime inside this container, and do not mount the socket of its host.')],
    check: 'OuterRuntime',
  });
}

/** The mount may be a volume used by a local runtime. A local one is a visible process with the same root. */
async function isServedFromOutside({ files, network }: Host, socket: string): Promise<boolean> {
  const failure = await network.connect({ path: socket }, 1000).catch(caught(Error));
  if (failure) return false;
  const holder = await socketHolder(files, await unixSocketInodes(files, socket), runtimeProgram(socket));
  if (!holder) return true;
  const [theirs, ours] = await Promise.all(
    [`/proc/${holder.pid}/root/`, '/'].map((root) => files.stat(root).catch(() => undefined)),
  );
  return theirs !== undefined && theirs.inode !== ours?.inode;
}

export async function checkOuterRuntime({ host, node }: CheckContext): Promise<Finding[]> {
  const finding = await outerRuntimeSocket(host, node.criSocket);
  return finding ? [finding] : [];
}
