import { CriError } from '../../cri/error.ts';
import { caught, Failure, messageOf } from '../../model/failure.ts';
import { isError, warningFinding, type Finding } from '../../model/finding.ts';
import { digString } from '../../model/json.ts';
import { explainRuntime } from '../components/exit.ts';
import { suspectPods, type ClusterView } from '../workloads/cluster-view.ts';
import { explainCrashLoops, explainStuckInInit } from '../workloads/containers.ts';
import { examineDns } from '../workloads/dns.ts';
import { examineHostPaths, examineStorage } from '../workloads/storage.ts';
import { reachApi, type ApiState } from './api.ts';
import { examineCertificates } from './certificates.ts';
import type { DoctorContext } from './context.ts';
import { examineEtcd } from './etcd.ts';
import { examineAddress, examineHost } from './host.ts';
import { examineKubelet, examineNodeObject } from './kubelet.ts';
import { examinePodNetwork } from './pod-network.ts';
import { examineStaticPods } from './static-pods.ts';
import { findStrayManifests } from './stray-manifests.ts';

/** One area of a node. Its `name` is a stable value in `--json`. */
export interface Examination {
  name: string;
  findings: Finding[];
  /** Why it was skipped. */
  skipped?: string;
}

/** Findings, or the reason for skipping. */
type Result = Finding[] | string;

const ON_WORKER = 'this is a worker';
const RUNTIME_DOWN = 'the runtime is down';

/** Examines all areas concurrently, and lists them with the root causes first. It changes nothing. */
export async function examineNode(context: DoctorContext, kubeconfig?: string): Promise<Examination[]> {
  // On a broken node, one area that cannot be read must not hide the others.
  const examine = async (name: string, run: () => Promise<Result> | Result): Promise<Examination> => {
    try {
      const result = await run();
      return typeof result === 'string' ? { name, findings: [], skipped: result } : { name, findings: result };
    } catch (error) {
      context.host.signal.throwIfAborted();
      return {
        name,
        findings: [warningFinding('doctor-incomplete', `Could not check "${name}": ${messageOf(error)}`)],
      };
    }
  };
  const isHealthy = async (area: Promise<Examination>): Promise<boolean> => !(await area).findings.some(isError);
  const isControlPlane = context.node.role === 'control-plane';

  const runtime = examine('runtime', () => examineRuntime(context));
  const kubelet = examine('kubelet', () => examineKubelet(context));
  const staticPods = examine('static-pods', async () => {
    if (!isControlPlane) return ON_WORKER;
    return (await isHealthy(runtime)) ? examineStaticPods(context, await isHealthy(kubelet)) : RUNTIME_DOWN;
  });

  const reached = reachApi(context, kubeconfig).catch((error: unknown): ApiState => {
    if (error instanceof Failure) return { findings: error.findings };
    throw error;
  });
  const examineApi = async (): Promise<Result> => {
    const { view, findings } = await reached;
    const causes = await Promise.all([runtime, kubelet, staticPods].map(isHealthy));
    const isSymptom = isControlPlane && !view && causes.includes(false);
    return isSymptom ? 'it is down, for the reasons above' : findings;
  };
  const withApi = (name: string, run: (view: ClusterView) => Promise<Result>): Promise<Examination> =>
    examine(name, async () => {
      const { view } = await reached;
      return view ? run(view) : 'the API is down';
    });

  // To add an area, write its function and list it here, after the areas that can cause its problems.
  const examinations = await Promise.all([
    examine('address', () => examineAddress(context)),
    examine('certificates', () => examineCertificates(context)),
    runtime,
    examine('host', () => examineHost(context)),
    kubelet,
    examine('manifests', () => findStrayManifests(context.host)),
    staticPods,
    examine('etcd', async () => (isControlPlane ? ((await examineEtcd(context)) ?? 'no member responds') : ON_WORKER)),
    examine('api', examineApi),
    withApi('node', async (view) =>
      (await isHealthy(kubelet)) ? examineNodeObject(context, view) : 'the kubelet is down',
    ),
    examine('pod-network', async () => ((await isHealthy(runtime)) ? examinePodNetwork(context) : RUNTIME_DOWN)),
    withApi('workloads', (view) => examineWorkloads(context, view)),
    withApi('storage', async (view) =>
      view.scope === 'cluster' ? examineStorage(view) : 'needs --kubeconfig with admin credentials',
    ),
  ]);
  return withoutRepeats(examinations);
}

async function examineRuntime(context: DoctorContext): Promise<Finding[]> {
  const answer = await context.cri.version().catch(caught(CriError));
  return answer instanceof CriError ? [await explainRuntime(context, answer)] : [];
}

async function examineWorkloads({ node }: DoctorContext, view: ClusterView): Promise<Finding[]> {
  const domain = digString(node.kubeletConfig, 'clusterDomain') ?? 'cluster.local';
  const [pods, dns] = await Promise.all([suspectPods(view), examineDns(view, domain)]);
  const [stuck, crashing] = await Promise.all([explainStuckInInit(view, pods, dns), explainCrashLoops(view, pods)]);
  return [...(dns.finding ? [dns.finding] : []), ...stuck, ...crashing, ...examineHostPaths(view, pods)];
}

/** The host checks find some of the same problems, such as a runtime that is down. */
function withoutRepeats(examinations: Examination[]): Examination[] {
  const reported = new Set(
    examinations.filter(({ name }) => name !== 'host').flatMap(({ findings }) => findings.map(({ id }) => id)),
  );
  return examinations.map((area) =>
    area.name === 'host' ? { ...area, findings: area.findings.filter(({ id }) => !reported.has(id)) } : area,
  );
}
