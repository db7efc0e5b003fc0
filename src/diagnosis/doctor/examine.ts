import { CriError } from '../../cri/error.ts';
import type { Context } from '../../host/context.ts';
import { Failure, messageOf } from '../../model/failure.ts';
import { isError, warningFinding, type Finding } from '../../model/finding.ts';
import { digString } from '../../model/json.ts';
import { readKubeletLog } from '../components/kubelet-log.ts';
import { explainRuntime } from '../components/runtime.ts';
import { suspectPods, type ClusterView } from '../workloads/cluster-view.ts';
import { explainCrashLoops } from '../workloads/crash-loops.ts';
import { examineDns } from '../workloads/dns.ts';
import { explainStuckInInit } from '../workloads/init-containers.ts';
import { examineHostPaths, examineStorage } from '../workloads/storage.ts';
import { examineAddress } from './address.ts';
import { examineNodeObject, reachApi, type ApiState } from './api.ts';
import { examineCertificates } from './certificates.ts';
import type { DoctorContext } from './context.ts';
import { examineEtcd } from './etcd.ts';
import { examineHost } from './host.ts';
import { examineKubelet } from './kubelet.ts';
import { examinePodNetwork } from './pod-network.ts';
import { examineStaticPods } from './static-pods.ts';
import { findStrayManifests } from './stray-manifests.ts';

/** One area of a node. Its `name` is part of what `--json` promises. */
export interface Examination {
  name: string;
  findings: Finding[];
  /** Why it was not looked at. */
  skipped?: string;
}

/** Findings, or the reason for having none. */
type Look = () => Promise<Finding[] | string> | Finding[] | string;

/** Looks at all areas side by side, and lists them from the root causes up. It changes nothing. */
export async function examineNode(
  context: Context,
  patient: DoctorContext,
  kubeconfig?: string,
): Promise<Examination[]> {
  const examine = (name: string, look: Look): Promise<Examination> => attempt(context, name, look);
  const isWell = async (area: Promise<Examination>): Promise<boolean> => !(await area).findings.some(isError);
  const isControlPlane = patient.node.role === 'control-plane';
  const log = await readKubeletLog(patient);

  const runtime = examine('runtime', () => examineRuntime(patient));
  const withRuntime =
    (look: Look): Look =>
    async () =>
      (await isWell(runtime)) ? look() : 'the runtime is down';
  const kubelet = examine('kubelet', () => examineKubelet(patient, log));
  const staticPods = examine(
    'static-pods',
    isControlPlane
      ? withRuntime(async () => examineStaticPods(patient, log, await isWell(kubelet)))
      : () => 'a worker has none',
  );

  const reached = reachApi(context, patient, kubeconfig).catch((error: unknown): ApiState => {
    if (error instanceof Failure) return { findings: error.findings };
    throw error;
  });
  const withApi =
    (look: (view: ClusterView) => ReturnType<Look>): Look =>
    async () => {
      const { view } = await reached;
      return view ? look(view) : 'the API is down';
    };
  const api = examine('api', async () => {
    const { view, findings } = await reached;
    const causes = await Promise.all([runtime, kubelet, staticPods].map(isWell));
    const isSymptom = isControlPlane && !view && causes.includes(false);
    return isSymptom ? 'it is down, for the reasons above' : findings;
  });

  return withoutRepeats(
    await Promise.all([
      examine('address', () => examineAddress(patient)),
      examine('certificates', () => examineCertificates(patient)),
      runtime,
      examine('host', () => examineHost(context, patient)),
      kubelet,
      examine('manifests', () => findStrayManifests(patient.host)),
      staticPods,
      examine('etcd', async () =>
        isControlPlane ? ((await examineEtcd(patient)) ?? 'no member answers') : 'a worker has none',
      ),
      api,
      examine(
        'node',
        withApi(async (view) =>
          (await isWell(kubelet)) ? examineNodeObject(patient, view, log) : 'the kubelet is down',
        ),
      ),
      examine(
        'pod-network',
        withRuntime(() => examinePodNetwork(patient, log)),
      ),
      examine(
        'workloads',
        withApi((view) => examineWorkloads(patient, view)),
      ),
      examine(
        'storage',
        withApi((view) => (view.scope === 'cluster' ? examineStorage(view) : 'it takes --kubeconfig')),
      ),
    ]),
  );
}

async function examineRuntime(patient: DoctorContext): Promise<Finding[]> {
  try {
    await patient.cri.version();
    return [];
  } catch (error) {
    if (error instanceof CriError) return [await explainRuntime(patient, error)];
    throw error;
  }
}

async function examineWorkloads({ node }: DoctorContext, view: ClusterView): Promise<Finding[]> {
  const domain = digString(node.kubeletConfig, 'clusterDomain') ?? 'cluster.local';
  const [pods, dns] = await Promise.all([suspectPods(view), examineDns(view, domain)]);
  const [stuck, crashing] = await Promise.all([explainStuckInInit(view, pods, dns), explainCrashLoops(view, pods)]);
  return [...(dns.finding ? [dns.finding] : []), ...stuck, ...crashing, ...examineHostPaths(view, pods)];
}

/** A doctor is called to broken nodes, so one area that cannot be read must not hide the others. */
async function attempt({ host }: Context, name: string, look: Look): Promise<Examination> {
  try {
    const result = await look();
    return typeof result === 'string' ? { name, findings: [], skipped: result } : { name, findings: result };
  } catch (error) {
    host.signal.throwIfAborted();
    return {
      name,
      findings: [warningFinding('doctor-incomplete', `Could not examine "${name}": ${messageOf(error)}`)],
    };
  }
}

/** The host's checks meet some of the same troubles, such as a runtime that is down. */
function withoutRepeats(examinations: Examination[]): Examination[] {
  const told = new Set(
    examinations.filter(({ name }) => name !== 'host').flatMap(({ findings }) => findings.map(({ id }) => id)),
  );
  return examinations.map((area) =>
    area.name === 'host' ? { ...area, findings: area.findings.filter(({ id }) => !told.has(id)) } : area,
  );
}
