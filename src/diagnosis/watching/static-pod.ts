import type { Container } from '../../cri/types.ts';
import type { Finding } from '../../model/finding.ts';
import type { StaticPodName } from '../../model/paths.ts';
import { checkLease } from '../cluster/leases.ts';
import { asWarning } from '../components/component-finding.ts';
import type { DiagnosisContext } from '../components/context.ts';
import { explainNoPeers } from '../components/etcd-peers.ts';
import { explainExit, readExit, type Exit } from '../components/exit.ts';
import { askProbe, readPodManifest, type Manifest, type ProbeAnswer } from '../components/manifest.ts';
import { containersOf, type StaticPodContainers, type SystemPods } from '../components/pods.ts';
import { explainStartError, startErrorsOf } from '../components/start-errors.ts';
import { explainAbsence, explainOtherDirectory, explainProbe, isRefusal } from '../components/unhealthy.ts';
import { recentTimeOf } from '../logs/entries.ts';
import { problem, type Health, type Problem } from './health.ts';
import type { KubeletWatcher } from './kubelet.ts';

/** The kubelet restarts a container at once the first time, and 10 s later the second. */
const EXIT_LIMIT = { configuration: 1, unknown: 2, stopped: 3, transient: Infinity };
/** The kubelet's own probes take longer than this to kill, and do it to slow hosts too. */
const STOPPED_EARLY_MS = 60_000;
const REFUSAL_LIMIT = 3;
/** A pod usually has a container by then, so a healthy start never reads the kubelet's log. */
const START_GRACE_MS = 2000;
const FIRST_PROBE_MS = 1000;
const LEADER_GRACE_MS = 6000;
const SLOW_MS = 30_000;

type Poll = (pods: SystemPods, dependenciesAreHealthy: boolean) => Promise<Health | undefined>;

/** Watches one static pod during one run, from now on. */
export function watchStaticPod(context: DiagnosisContext, name: StaticPodName, kubelet: KubeletWatcher): Poll {
  const { host } = context;
  const sinceMs = host.clock.now();
  /** By container, since the kubelet soon removes all but the last one and its log. */
  const exits = new Map<string, Exit & { ignored: boolean }>();
  let lease: { finding?: Finding; checkedMs: number } | undefined;
  let lastManifest: Manifest | undefined;
  let probe: { containerId: string; answer: ProbeAnswer; refusals: number } | undefined;

  /** Undefined while the pod has no manifest. */
  async function poll(pods: SystemPods, dependenciesAreHealthy: boolean): Promise<Health | undefined> {
    const manifest = await readPodManifest(host, name, lastManifest);
    if (manifest !== lastManifest) exits.clear();
    lastManifest = manifest;
    if (!manifest) return undefined;

    const containers = containersOf(pods, name, manifest);
    // The pod of a former manifest holds the ports until it has exited.
    const oldPodRuns = containers.former.some(({ state }) => state === 'running');
    await recordExits(containers.current, oldPodRuns || !dependenciesAreHealthy);
    const main = containers.current.find((container) => container.name === name);
    const state =
      main?.state === 'running'
        ? await whileRunning(main, manifest)
        : await whileDown(containers, manifest, oldPodRuns);
    const { failure, reason } = await checkExits(state.healthy);
    return { ...state, failure: failure ?? state.failure, reason: state.reason ?? reason };
  }

  async function recordExits(containers: Container[], ignored: boolean): Promise<void> {
    const hasStarted = containers.some((container) => container.name === name);
    for (const { id, name: containerName, state, createdMs } of containers.toReversed()) {
      if (state !== 'exited' || createdMs < sinceMs || exits.has(id)) continue;
      if (containerName !== name && hasStarted) continue;
      const exit = await readExit(context, id);
      if (!exit || (containerName !== name && exit.status.exitCode === 0)) continue;
      const livedLong = exit.kind === 'stopped' && exit.status.finishedMs - createdMs > STOPPED_EARLY_MS;
      exits.set(id, { ...exit, ignored: (ignored || livedLong) && exit.kind !== 'configuration' });
    }
  }

  async function checkExits(healthy: boolean): Promise<Problem> {
    const all = [...exits.values()];
    const last = all.at(-1);
    if (!last) return {};
    const conclusive =
      all.filter(({ kind, ignored }) => kind === last.kind && !ignored).length >= EXIT_LIMIT[last.kind];
    // Passing its probes between exits does not make it healthy.
    if (!conclusive && healthy && all.length < 2) return {};
    return problem(await explainExit(context, name, last, all.length), conclusive);
  }

  async function whileRunning(container: Container, { probeUrl: url }: Manifest): Promise<Health> {
    const known = probe?.containerId === container.id ? probe : undefined;
    const ageMs = host.clock.now() - container.createdMs;
    if (url === undefined || known?.answer.ok)
      return { healthy: true, progress: `${name} is up`, reason: await whyNoLeader(ageMs) };
    const starting = { healthy: false, progress: `${name} is starting` };
    if (ageMs >= 0 && ageMs < FIRST_PROBE_MS) return starting;

    const answer = await askProbe(host, url);
    const refusals = isRefusal(answer) ? (known?.refusals ?? 0) + 1 : 0;
    probe = { containerId: container.id, answer, refusals };
    if (answer.ok) return { healthy: true, progress: `${name} is up` };
    const explain = (): Promise<Finding> => explainProbe(context, name, container, answer);
    if (refusals >= REFUSAL_LIMIT) return { ...starting, failure: await explain() };
    const blocked = name === 'etcd' && ageMs >= LEADER_GRACE_MS ? await explainNoPeers(host) : undefined;
    if (blocked) return { ...starting, reason: asWarning(blocked) };
    // On a busy host, the API server's start-up hooks alone take that long.
    const isInHooks = /failing( poststarthook\/\S+)+$/.test(answer.detail);
    const isSlow = ageMs >= SLOW_MS * (isInHooks ? 3 : 1) && exits.size === 0;
    return isSlow ? { ...starting, reason: asWarning(await explain()) } : { ...starting, onTimeout: explain };
  }

  /** A controller passes its probe whether or not it can get its Lease, and without that it does nothing. */
  async function whyNoLeader(ageMs: number): Promise<Finding | undefined> {
    if (name === 'etcd' || name === 'kube-apiserver' || ageMs < LEADER_GRACE_MS) return undefined;
    if (!lease || host.clock.elapsed() - lease.checkedMs >= LEADER_GRACE_MS) {
      const finding = await checkLease(context, name);
      lease = { finding: finding && asWarning(finding), checkedMs: host.clock.elapsed() };
    }
    return lease.finding;
  }

  async function whileDown(containers: StaticPodContainers, manifest: Manifest, oldPodRuns: boolean): Promise<Health> {
    const now = host.clock.now();
    const doing = oldPodRuns ? 'is being replaced' : exits.size > 0 ? 'has exited' : 'is not running yet';
    const down = { healthy: false, progress: `${name} ${doing}` };
    const overdueMs = Math.min(kubelet.upMs(), now - manifest.modifiedMs);
    if (overdueMs < START_GRACE_MS) return down;

    const log = await kubelet.readLog();
    const fromMs = Math.max(manifest.modifiedMs, containers.current[0]?.createdMs ?? 0) - 1;
    const errors = startErrorsOf(log.entries, name, context.nodeName).filter(
      ({ entry, podUid = '' }) =>
        (recentTimeOf(entry, now) ?? now) >= fromMs && !containers.formerUids.includes(podUid),
    );
    const last = errors.at(-1);
    if (last) {
      const finding = await explainStartError(context, name, last, log.source);
      const conclusive = errors.filter(({ id }) => id === last.id).length >= last.conclusiveAfter;
      return { ...down, ...problem(finding, conclusive) };
    }
    if (oldPodRuns || exits.size > 0) return down;
    const unseen = containers.started ? undefined : await explainOtherDirectory(context, log);
    if (unseen) return { ...down, failure: unseen };
    const explain = async (): Promise<Finding> => {
      // An exit from before this run is still the reason while the kubelet waits out its back-off.
      const exit = containers.current[0] && (await readExit(context, containers.current[0].id));
      return exit ? explainExit(context, name, exit) : explainAbsence(context, name, log);
    };
    return overdueMs >= SLOW_MS ? { ...down, reason: asWarning(await explain()) } : { ...down, onTimeout: explain };
  }

  return poll;
}
