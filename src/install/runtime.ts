// Configures the containerd that nodeboot installed, and has any containerd run.
import { dirname } from 'node:path';
import { containerdConfig, containerdService } from '../../templates/containerd.ts';
import { imageOf } from '../../templates/images.ts';
import { servicePaths } from '../../templates/services/paths.ts';
import { queryRuntime } from '../cri/client.ts';
import { withRuntimeExit } from '../diagnosis/components/runtime-exit.ts';
import { waitForRuntime } from '../diagnosis/fix/runtime.ts';
import type { Host } from '../host/host.ts';
import { Failure } from '../model/failure.ts';
import { CNI_BIN_DIR, CNI_BIN_DIRS, CNI_CONF_DIR, CONTAINERD_CONFIG, PREVIOUS_PROGRAMS_DIR } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import { versionOf } from '../model/version.ts';
import type { InstallRecord } from '../state/journal.ts';
import { recordInstall, recordNewDirectories, type InstallContext } from './context.ts';
import { ownProgram } from './plan.ts';

export const CONTAINERD = 'containerd';
/** containerd creates these as it starts. */
const DIRECTORIES = [dirname(CONTAINERD_CONFIG), CNI_CONF_DIR, '/opt/containerd/bin', '/opt/containerd/lib'];
const CAP_SYS_RESOURCE = 24n;

async function mayLowerOomScore({ files }: Host): Promise<boolean> {
  const bounding = /^CapBnd:\s*([0-9a-f]+)$/m.exec((await files.tryRead('/proc/self/status')) ?? '')?.[1];
  // A capability in a user namespace does not count for this.
  const isHostUser = /^\s*0\s+0\s+4294967295\s*$/.test((await files.tryRead('/proc/self/uid_map')) ?? '0 0 4294967295');
  return isHostUser && (bounding === undefined || ((BigInt(`0x${bounding}`) >> CAP_SYS_RESOURCE) & 1n) === 1n);
}

async function configure(context: InstallContext, version: string): Promise<boolean> {
  const { host, init, cri, installed, input } = context;
  if (await host.files.lstat(CONTAINERD_CONFIG)) return false;
  await recordNewDirectories(context, DIRECTORIES);
  const config = containerdConfig({
    version: versionOf(version),
    socket: cri.socket.replace(/^\/var\/run\//, '/run/'),
    cgroupDriver: init.cgroupDriver,
    sandboxImage: imageOf(input.cluster, 'pause'),
    cniBinDirs: [...new Set([CNI_BIN_DIR, ...(await host.files.existing(CNI_BIN_DIRS))])],
    mayLowerOomScore: await mayLowerOomScore(host),
  });
  return (await installed.install(CONTAINERD_CONFIG, config, 0o644)).changed;
}

function noteService(context: InstallContext, done: InstallRecord['service']): Promise<void> {
  return recordInstall(context, (record) => (record.service = { ...record.service, ...done }));
}

async function defineService(context: InstallContext): Promise<boolean> {
  const { host, init, installed, input } = context;
  await noteService(context, { defined: true });
  const program = (await host.processes.find(CONTAINERD)) ?? CONTAINERD;
  const { changed, findings } = await init.install(
    containerdService({ program, environment: input.proxyEnvironment ?? {} }),
    installed,
  );
  findings.forEach(context.report);
  return changed;
}

async function runsReplacedProgram({ files }: Host, pid: number | undefined): Promise<boolean> {
  return pid !== undefined && (await files.readLink(`/proc/${pid}/exe`))?.endsWith(' (deleted)') === true;
}

/** As after a run that was killed before its restart. containerd creates its socket as it starts. */
async function hasUnreadFiles({ host, cri }: InstallContext): Promise<boolean> {
  const paths = [cri.socket, CONTAINERD_CONFIG, servicePaths(CONTAINERD).environment];
  const [socket, ...files] = await Promise.all(paths.map((path) => host.files.stat(path)));
  return files.some((file) => socket && file && file.modifiedMs > socket.modifiedMs);
}

async function explainNoStart({ host, init }: InstallContext, { findings }: Failure): Promise<Failure> {
  const hasPrevious = await host.files.exists(`${PREVIOUS_PROGRAMS_DIR}/${CONTAINERD}`);
  const back = hasPrevious ? [advice(`The containerd that it replaced is in ${PREVIOUS_PROGRAMS_DIR}.`)] : [];
  const explained = await Promise.all(findings.map((finding) => withRuntimeExit(init, CONTAINERD, finding)));
  return new Failure(
    'failed',
    explained.map((finding) => ({ ...finding, remedies: [...finding.remedies, ...back] })),
  );
}

/** A restart leaves containers running. */
export async function runContainerd(context: InstallContext): Promise<boolean> {
  const { host, init, cri, journal, input } = context;
  const own = await ownProgram(context, CONTAINERD);
  const [before, { status: answer }] = await Promise.all([init.state(CONTAINERD), queryRuntime(cri)]);
  const isDefined = journal.data.install?.service?.defined === true;
  if (!own && (!isDefined || journal.data.install?.programs.containerd) && (answer ?? before.status === 'running'))
    return false;

  const hasNewConfig = own?.version !== undefined && (await configure(context, own.version));
  // On a running node, the service is its operator's.
  const isToDefine = before.status === 'absent' || ((own !== undefined || isDefined) && input.occasion === 'set-up');
  const hasNewService = isToDefine && (await defineService(context));
  const wasActive = before.status === 'running' || before.status === 'exiting';
  if (!before.enabled || !wasActive)
    await noteService(context, { ...(!before.enabled && { enabled: true }), ...(!wasActive && { started: true }) });
  const isStale =
    hasNewConfig ||
    hasNewService ||
    (isToDefine && (await hasUnreadFiles(context))) ||
    (await runsReplacedProgram(host, before.pid));
  try {
    const isEnabled = await init.enable(CONTAINERD);
    const restarts = wasActive && (isStale || before.status === 'exiting');
    const isStarted = restarts ? await init.restart(CONTAINERD).then(() => true) : await init.start(CONTAINERD);
    await waitForRuntime(context, CONTAINERD);
    return isStale || isEnabled || isStarted;
  } catch (error) {
    throw error instanceof Failure ? await explainNoStart(context, error) : error;
  }
}
