import { UNIMPLEMENTED, type CriError } from '../../cri/error.ts';
import { containerdConfigFile, runtimeName, runtimeProgram, type RuntimeFacts } from '../../cri/process.ts';
import { mountHolding } from '../../host/mounts.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { advice, type Remedy } from '../../model/remedy.ts';
import { withRuntimeExit } from '../components/runtime-exit.ts';
import type { CheckContext } from './context.ts';
import { installRemedy } from './packages.ts';
import { checkRuntimeAtBoot } from './reboot.ts';

const CRI_DISABLED =
  /^[ \t]*disabled_plugins\s*=\s*\[[^\]]*["'](?:io\.containerd\.(?:grpc\.v1\.cri|cri\.v1\.\w+)|cri)["'][^\]]*\]/m;

export async function checkRuntime(context: CheckContext): Promise<Finding[]> {
  const { cri, init } = context;
  const service = runtimeName(cri.socket);
  // Check the runtime even if the init system cannot report on its service.
  const [facts, state] = await Promise.all([context.runtime(), init.state(service).catch(() => undefined)]);
  const managed = state !== undefined && state.status !== 'absent';
  const logHint: Remedy[] = managed ? [{ kind: 'read-log', service }] : [];
  const findings: Finding[] = [];

  if (facts.error?.status === UNIMPLEMENTED && service === 'containerd') {
    findings.push(await explainCriDisabled(context, facts, logHint));
  } else if (facts.error) {
    const found = await explainNoResponse(context, facts, facts.error, logHint);
    return managed ? Promise.all(found.map((finding) => withRuntimeExit(init, service, finding))) : found;
  } else if (facts.status?.runtimeReady?.status === false) {
    const { reason, message } = facts.status.runtimeReady;
    const evidence = [{ source: cri.socket, lines: [`RuntimeReady=false ${reason} ${message}`.trim()] }];
    findings.push(
      errorFinding('runtime-not-ready', `${service} reports that it is not ready.`, { evidence, remedies: logHint }),
    );
  }
  return [...findings, ...(await checkRuntimeAtBoot(context, state))];
}

async function explainNoResponse(
  { host, cri, init }: CheckContext,
  { process }: RuntimeFacts,
  error: CriError,
  logHint: Remedy[],
): Promise<Finding[]> {
  // Only root may open the socket, and another check says so.
  if (error.unreachable === 'EACCES' && host.machine.uid !== 0) return [];
  const service = runtimeName(cri.socket);
  const evidence = [{ source: cri.socket, lines: [error.details] }];
  const managed = logHint.length > 0;
  const notRunning = (cause: string, ...remedies: Remedy[]): Finding[] => [
    errorFinding('runtime-not-running', cause, { evidence, remedies: [...remedies, ...logHint] }),
  ];

  if (process && error.unreachable === 'ENOENT') {
    const cause = `${service} is running, but there is no socket at ${cri.socket}.`;
    return notRunning(cause, advice('Give its socket with --cri-socket or nodeRegistration.criSocket.'));
  }
  if (process || !error.unreachable) {
    const cause = `The container runtime at ${cri.socket} does not respond to CRI calls.`;
    return notRunning(cause, managed ? { kind: 'restart-service', service } : advice(`Restart ${service}.`));
  }
  const stopped = `The container runtime ${service} is not running: nothing listens at ${cri.socket}.`;
  if (managed) return notRunning(stopped, { kind: 'enable-service', service });
  if (await host.processes.find(runtimeProgram(cri.socket))) {
    const start = advice(`Start ${service}, and have it start at boot: ${init.title} has no service for it.`);
    return notRunning(stopped, start);
  }
  const cause = `No container runtime is installed: there is no ${service}, and nothing listens at ${cri.socket}.`;
  return [errorFinding('runtime-missing', cause, { remedies: [await installRemedy(host, service)] })];
}

async function explainCriDisabled(
  { host, init, cri }: CheckContext,
  facts: RuntimeFacts,
  logHint: Remedy[],
): Promise<Finding> {
  const configFile = containerdConfigFile(facts);
  const listing = CRI_DISABLED.exec((await host.files.tryRead(configFile))?.replace(/#.*/g, '') ?? '')?.[0];
  if (listing) {
    return errorFinding('cri-plugin-disabled', `containerd's CRI plugin is disabled in ${configFile}.`, {
      evidence: [{ source: configFile, lines: listing.trim().split('\n') }],
      remedies: [{ kind: 'enable-cri-plugin', configFile }],
    });
  }
  const log = logHint.length > 0 ? await init.readLog('containerd', { maxLines: 400 }) : undefined;
  const lastLogged = log?.lines.findLast((line) => /failed to load plugin.*\bcri\b/.test(line));
  const evidence =
    log && lastLogged
      ? { source: log.source, lines: [lastLogged] }
      : { source: cri.socket, lines: [facts.error?.details ?? ''] };
  const cause = lastLogged
    ? "containerd's CRI plugin failed to load."
    : `containerd's CRI plugin is not running, although ${configFile} does not disable it: it failed to load, an imported file disables it, or containerd has not been restarted since an edit.`;
  const remedies: Remedy[] = [
    advice(`Correct ${configFile} and restart containerd.`),
    ...(logHint.length > 0 ? [{ kind: 'restart-service', service: 'containerd' } as const] : []),
    ...logHint,
  ];
  return errorFinding('cri-plugin-disabled', cause, { evidence: [evidence], remedies });
}

export async function checkRuntimeRoot(context: CheckContext): Promise<Finding[]> {
  const { root, snapshotter } = (await context.runtime()).status?.settings ?? {};
  if (root === undefined || snapshotter !== 'overlayfs') return [];
  const { files } = context.host;
  const snapshots =
    (await files.realPath(`${root}/io.containerd.snapshotter.v1.overlayfs`)) ?? (await files.realPath(root));
  const mount = mountHolding(await context.mounts(), snapshots ?? root);
  if (!mount || !/^(overlay|nfs4?)$/.test(mount.type)) return [];
  const cause = `containerd's root, ${root}, is on ${mount.type === 'overlay' ? 'overlayfs' : 'NFS'}, where its overlayfs snapshotter cannot create containers.`;
  return [
    errorFinding('runtime-on-overlayfs', cause, {
      remedies: [advice(`Mount a volume with ext4 or XFS at ${root}, or set containerd's snapshotter to "native".`)],
    }),
  ];
}
