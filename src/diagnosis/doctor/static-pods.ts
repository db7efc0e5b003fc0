import type { Container } from '../../cri/types.ts';
import { podArguments } from '../../kube/manifest.ts';
import { argumentValue } from '../../model/arguments.ts';
import { errorFinding, isError, type Finding } from '../../model/finding.ts';
import { manifestPath, STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { asWarning } from '../components/component-finding.ts';
import { DEPENDENCIES, TITLES } from '../components/context.ts';
import { explainExit, readExit } from '../components/exit.ts';
import type { KubeletLog } from '../components/kubelet-log.ts';
import { askProbe, readPodManifest, type Manifest } from '../components/manifest.ts';
import { containersOf, listSystemPods, type SystemPods } from '../components/pods.ts';
import { explainStartError, startErrorsOf } from '../components/start-errors.ts';
import { explainAbsence, explainOtherDirectory, explainProbe, isRefusal } from '../components/unwell.ts';
import type { DoctorContext } from './context.ts';

interface Ailment {
  finding: Finding;
  /** Whether it would remain if all that the pod depends on were well. */
  ownFault: boolean;
}

/** A container this young may still be starting, or be about to repeat its predecessor's exit. */
const YOUNG_MS = 60_000;

/** Each static pod that is unwell, but for those that merely suffer from one that they depend on. */
export async function examineStaticPods(
  patient: DoctorContext,
  log: KubeletLog,
  kubeletRuns: boolean,
): Promise<Finding[]> {
  const pods = await listSystemPods(patient.cri);
  const ailments = await Promise.all(STATIC_PODS.map((name) => ailmentOf(patient, name, pods, log)));
  const isDown = (name: StaticPodName): boolean => {
    const ailment = ailments[STATIC_PODS.indexOf(name)];
    return ailment !== undefined && isError(ailment.finding);
  };
  return STATIC_PODS.flatMap((name, index) => {
    const ailment = ailments[index];
    const isExcused = !kubeletRuns || DEPENDENCIES[name].some(isDown);
    return ailment && (ailment.ownFault || !isExcused) ? ailment.finding : [];
  });
}

async function ailmentOf(
  patient: DoctorContext,
  name: StaticPodName,
  pods: SystemPods,
  log: KubeletLog,
): Promise<Ailment | undefined> {
  const manifest = await readPodManifest(patient.host, name);
  if (!manifest) return isExpected(patient, name) ? { finding: manifestMissing(name), ownFault: true } : undefined;

  const { current, former } = containersOf(pods, name, manifest);
  const startError = startErrorsOf(log.entries, name, patient.nodeName).at(-1);
  // A manifest that was copied or touched keeps its pod, which then merely looks older than it.
  const isRefused = startError?.id === 'pod-manifest-refused' && !patient.node.manifests[name];
  // One that was created and never started, as when the kubelet is stopped just then, tells nothing.
  const own = (current.length > 0 || isRefused ? current : former).filter(
    (container) => container.name === name && container.state !== 'created',
  );
  const [latest, previous] = own;
  if (latest?.state === 'running') return whileRunning(patient, name, manifest, latest, previous);

  const exit = latest && (await readExit(patient, latest.id));
  if (startError && (!exit || exit.nature === 'stopped' || current.length === 0)) {
    return { finding: await explainStartError(patient, name, startError, log.source), ownFault: true };
  }
  if (!exit) {
    const finding = (await explainOtherDirectory(patient, log)) ?? (await explainAbsence(patient, name, log));
    return { finding, ownFault: false };
  }
  const finding = await explainExit(patient, name, exit, exit.status.attempt + 1);
  return { finding, ownFault: exit.nature === 'configuration' };
}

async function whileRunning(
  patient: DoctorContext,
  name: StaticPodName,
  { probeUrl: url }: Manifest,
  container: Container,
  previous: Container | undefined,
): Promise<Ailment | undefined> {
  const isYoung = patient.host.clock.now() - container.createdMs < YOUNG_MS;
  const answer = url === undefined ? undefined : await askProbe(patient.host, url);
  const exit = isYoung && previous ? await readExit(patient, previous.id) : undefined;
  if (exit && exit.nature !== 'stopped' && (exit.nature !== 'passing' || !answer?.ok)) {
    // It may have been mended since, or be on its way to the same end.
    const finding = await explainExit(patient, name, exit, exit.status.attempt + 1);
    return { finding: answer?.ok || exit.status.attempt === 0 ? asWarning(finding) : finding, ownFault: false };
  }
  if (!url || !answer || answer.ok) return undefined;
  const finding = await explainProbe(patient, name, container, { url, answer });
  return { finding: isYoung && !isRefusal(answer) ? asWarning(finding) : finding, ownFault: isRefusal(answer) };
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
    remedies: [advice('Put it back, or run the init or join command of this node again, which makes what is missing.')],
  });
}
