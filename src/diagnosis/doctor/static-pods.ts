import type { Container } from '../../cri/types.ts';
import { podArguments } from '../../kube/manifest.ts';
import { argumentValue } from '../../model/arguments.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { manifestPath, MANIFESTS_DIR, STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { asWarning } from '../components/component-finding.ts';
import { DEPENDENCIES, TITLES } from '../components/context.ts';
import { AT_START_MS, explainExit, MEMBER_REMOVED, readExit, type Exit } from '../components/exit.ts';
import { askProbe, readPodManifest, type Manifest } from '../components/manifest.ts';
import { containersOf, listSystemPods, type SystemPods } from '../components/pods.ts';
import { explainStartError, startErrorsOf } from '../components/start-errors.ts';
import { explainAbsence, explainOtherDirectory, explainProbe, isRefusal } from '../components/unhealthy.ts';
import { entriesSince } from '../logs/entries.ts';
import type { DoctorContext } from './context.ts';

interface PodProblem {
  finding: Finding;
  /** Whether it would remain if the pod's dependencies were healthy. */
  isRootCause: boolean;
}

/** A container this young may still be starting, or be about to repeat its predecessor's exit. */
const YOUNG_MS = 60_000;
/** The kubelet's longest wait between two attempts, and a little more. */
const BACK_OFF_MS = 6 * 60_000;

/** Reports each unhealthy static pod, unless an unhealthy dependency explains it. */
export async function examineStaticPods(context: DoctorContext, canStartPods: boolean): Promise<Finding[]> {
  const pods = await listSystemPods(context.cri);
  const problems = await Promise.all(STATIC_PODS.map((name) => problemOf(context, name, pods)));
  const down = STATIC_PODS.filter((_name, index) => problems[index]?.finding.severity === 'error');
  return STATIC_PODS.flatMap((name, index) => {
    const problem = problems[index];
    const isExplained = !canStartPods || DEPENDENCIES[name].some((other) => down.includes(other));
    return problem && (problem.isRootCause || !isExplained) ? problem.finding : [];
  });
}

async function problemOf(
  context: DoctorContext,
  name: StaticPodName,
  pods: SystemPods,
): Promise<PodProblem | undefined> {
  const { host, log } = context;
  const manifest = await readPodManifest(host, name);
  if (!manifest) return isExpected(context, name) ? { finding: manifestMissing(name), isRootCause: true } : undefined;

  const { current, former } = containersOf(pods, name, manifest);
  // A file that was moved into place keeps its own time, but changes its directory's.
  const changedMs = Math.max(manifest.modifiedMs, (await host.files.stat(MANIFESTS_DIR))?.modifiedMs ?? 0);
  const now = host.clock.now();
  const recent = entriesSince(log.entries, Math.max(changedMs, now - BACK_OFF_MS), now);
  const startError = startErrorsOf(recent, name, context.nodeName).at(-1);
  // A manifest that was copied or touched keeps its pod, which then merely looks older than it.
  const isRefused = startError?.id === 'pod-manifest-refused' && !context.node.manifests[name];
  // Skip containers that were created but never started, as happens if the kubelet stops at that moment.
  const own = (current.length > 0 || isRefused ? current : former).filter(
    (container) => container.name === name && container.state !== 'created',
  );
  const [latest, previous] = own;
  if (latest?.state === 'running') return whileRunning(context, name, manifest, latest, previous);

  const exit = latest && (await readExit(context, latest.id));
  if (startError && (!exit || exit.kind === 'stopped' || current.length === 0)) {
    return { finding: await explainStartError(context, name, startError, log.source), isRootCause: true };
  }
  if (!exit) {
    const finding = (await explainOtherDirectory(context, log)) ?? (await explainAbsence(context, name, log));
    return { finding, isRootCause: false };
  }
  const finding = await explainExit(context, name, exit);
  return { finding, isRootCause: exit.kind === 'configuration' || exit.errorText === MEMBER_REMOVED };
}

async function whileRunning(
  context: DoctorContext,
  name: StaticPodName,
  { probeUrl: url }: Manifest,
  container: Container,
  previous: Container | undefined,
): Promise<PodProblem | undefined> {
  const isYoung = context.host.clock.now() - container.createdMs < YOUNG_MS;
  const answer = url === undefined ? undefined : await askProbe(context.host, url);
  const exit = isYoung && previous ? await readExit(context, previous.id) : undefined;
  if (exit && answer?.ok && hasOutlived(context, container, exit)) return undefined;
  if (exit && exit.kind !== 'stopped' && (exit.kind !== 'transient' || !answer?.ok)) {
    // It may have been fixed since, or be about to exit again.
    const finding = await explainExit(context, name, exit);
    return { finding: answer?.ok || exit.status.attempt === 0 ? asWarning(finding) : finding, isRootCause: false };
  }
  if (!answer || answer.ok) return undefined;
  const finding = await explainProbe(context, name, container, answer);
  return { finding: isYoung && !isRefusal(answer) ? asWarning(finding) : finding, isRootCause: isRefusal(answer) };
}

/** Whatever stopped the last container as it started would have stopped this one by now. */
function hasOutlived({ host }: DoctorContext, { createdMs }: Container, { status }: Exit): boolean {
  const livedMs = status.finishedMs - (status.startedMs || status.finishedMs);
  return livedMs < AT_START_MS && host.clock.now() - createdMs > livedMs + AT_START_MS;
}

function isExpected({ node }: DoctorContext, name: StaticPodName): boolean {
  const apiServer = podArguments(node.manifests['kube-apiserver']);
  // A host may be for etcd alone, and etcd may be elsewhere.
  if (name !== 'etcd') return STATIC_PODS.slice(1).some((other) => node.manifests[other]) || !node.manifests.etcd;
  const isLocal = /\/\/(127\.0\.0\.1|\[::1\]):2379$/.test(argumentValue(apiServer, 'etcd-servers') ?? '');
  return isLocal && argumentValue(apiServer, 'etcd-cafile') === `${node.certificatesDir}/etcd/ca.crt`;
}

function manifestMissing(name: StaticPodName): Finding {
  return errorFinding('manifest-missing', `${TITLES[name]} has no manifest: ${manifestPath(name)} is missing.`, {
    remedies: [advice('Restore it, or run the init or join command again to recreate it.')],
  });
}
