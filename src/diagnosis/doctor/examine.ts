import { CriError } from '../../cri/error.ts';
import { caught, Failure, messageOf } from '../../model/failure.ts';
import { isError, warningFinding, type Finding } from '../../model/finding.ts';
import { once } from '../../model/once.ts';
import { openJournal } from '../../state/journal.ts';
import { checkBootstrapBindings } from '../cluster/bootstrap-access.ts';
import { examineJoining } from '../cluster/cluster-info.ts';
import { askKubelet, type KubeletAnswer } from '../cluster/kubelet-api.ts';
import { checkKubeletConfig } from '../cluster/kubelet-config.ts';
import { checkLease, type LeaseHolder } from '../cluster/leases.ts';
import { examineOtherNodes } from '../cluster/nodes.ts';
import { TITLES } from '../components/context.ts';
import { explainRuntime } from '../components/exit.ts';
import { examineLimits } from '../system/limits.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import { examineStorage } from '../workloads/storage.ts';
import { examinePodTraffic } from '../workloads/traffic.ts';
import { examineAdmission, reachApi, type ApiState } from './api.ts';
import { examineCertificates } from './certificates.ts';
import { NEEDS_ADMIN, type DoctorContext } from './context.ts';
import { examineKeyFile } from './encryption.ts';
import { examineEtcd } from './etcd.ts';
import { examineAddress, examineHost } from './host.ts';
import { examineKubelet, examineKubeletApi } from './kubelet.ts';
import { examineMaintenance } from './maintenance.ts';
import { examineName, examineNodeObject } from './node-object.ts';
import { examinePodNetwork } from './pod-network.ts';
import { examineRun } from './run.ts';
import { examineStaticPods } from './static-pods.ts';
import { findStrayManifests } from './stray-manifests.ts';
import { examineVirtualAddress, virtualAddressOf } from './virtual-address.ts';
import { clusterDomain, examinePodCredentials, examineServices, examineWorkloads } from './workloads.ts';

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
/** Such an area is not listed. */
const NOT_SET_UP = 'no setting asks for it';
const RUNTIME_DOWN = 'the runtime is down';
const KUBELET_DOWN = 'the kubelet is down';
/** These are about the rest of the cluster, or take longer, so `status` leaves them to `doctor`. */
const NOT_IN_STATUS = [
  'host',
  'admission',
  'pod-traffic',
  'joining',
  'other-nodes',
  'workloads',
  'storage',
  'maintenance',
];
/** What a request gets from a server that is not running, or not yet ready. */
const SERVER_DOWN = /^connection-(refused|closed|failed|no-route|silent)$|^api-refused$/;

/** Examines the areas concurrently, and lists them with the root causes first. It changes nothing. */
export async function examineNode(
  context: DoctorContext,
  { kubeconfig, forStatus }: { kubeconfig?: string; forStatus?: boolean } = {},
): Promise<Examination[]> {
  const { host, init, node } = context;
  const isControlPlane = node.role === 'control-plane';
  const virtualAddress = await virtualAddressOf(host);
  const started = new Map<string, Promise<Examination>>();
  const examine = (name: string): Promise<Examination> => {
    const examination = started.get(name) ?? attempt(context, name, areas[name]);
    started.set(name, examination);
    return examination;
  };
  const areHealthy = async (...names: string[]): Promise<boolean> =>
    !(await Promise.all(names.map(examine))).some(({ findings }) => findings.some(isError));

  const reached = reachApi(context, kubeconfig).catch((error: unknown): ApiState => {
    if (error instanceof Failure) return { findings: error.findings };
    throw error;
  });
  const withApi = async (run: (view: ClusterView) => Promise<Result>): Promise<Result> => {
    const { view } = await reached;
    return view ? run(view) : 'the API cannot be used';
  };
  const asAdmin: typeof withApi = (run) =>
    withApi(async (view) => (view.scope === 'cluster' ? run(view) : NEEDS_ADMIN));
  const withKubelet: typeof withApi = (run) =>
    withApi(async (view) =>
      (await areHealthy('kubelet', 'name')) && !(await examine('kubelet')).skipped ? run(view) : KUBELET_DOWN,
    );
  const kubeletAnswer = once(async (): Promise<KubeletAnswer> => {
    const { view } = await reached;
    return view?.scope === 'cluster' ? askKubelet(view, node.name) : {};
  });

  // To add an area, write its function and list it here, after the areas that can cause its problems.
  const areas: Record<string, () => Promise<Result> | Result> = {
    run: () => examineRun(context),
    address: () => examineAddress(context),
    ...(virtualAddress && { 'virtual-address': () => examineVirtualAddress(context, virtualAddress, { forStatus }) }),
    name: () => examineName(context),
    certificates: () => examineCertificates(context),
    async 'encryption-keys'() {
      const { settings } = (await openJournal(host.files).catch(() => undefined))?.data ?? {};
      return isControlPlane && settings?.nodeboot?.encryptSecrets ? examineKeyFile(context, settings) : NOT_SET_UP;
    },
    async runtime() {
      const answer = await context.cri.version().catch(caught(CriError));
      return answer instanceof CriError ? [await explainRuntime(context, answer)] : [];
    },
    host: () => examineHost(context),
    limits: () => examineLimits(host),
    async kubelet() {
      const findings = await examineKubelet(context);
      const isSymptom = findings.some(({ cause }) => cause.includes('validate service connection'));
      return isSymptom && !(await areHealthy('runtime')) ? RUNTIME_DOWN : findings;
    },
    async 'kubelet-config'() {
      const { pid } = await init.state('kubelet');
      if (pid === undefined || !(await areHealthy('kubelet'))) return KUBELET_DOWN;
      const { config } = await kubeletAnswer();
      const findings = await checkKubeletConfig(host, pid, config);
      return config || findings.length > 0 ? findings : 'only an admin can ask the kubelet, through the API server';
    },
    manifests: () => findStrayManifests(host),
    async 'static-pods'() {
      if (!isControlPlane) return ON_WORKER;
      return (await areHealthy('runtime'))
        ? examineStaticPods(context, await areHealthy('kubelet', 'manifests'))
        : RUNTIME_DOWN;
    },
    etcd: async () => (isControlPlane ? ((await examineEtcd(context)) ?? 'no member responds') : ON_WORKER),
    async api() {
      const { view, findings } = await reached;
      const isDown = isControlPlane && !view && findings.every(({ id }) => SERVER_DOWN.test(id));
      const isSymptom = isDown && !(await areHealthy('runtime', 'kubelet', 'manifests', 'static-pods'));
      return isSymptom ? 'it is down, for the reasons above' : findings;
    },
    leases: () =>
      withKubelet(async ({ api, scope }) => {
        const controllers = (['kube-controller-manager', 'kube-scheduler'] as const).filter(
          (name) => node.manifests[name],
        );
        const holders: LeaseHolder[] = ['kubelet', ...controllers];
        const found = await Promise.all(
          holders.map((name) => checkLease(context, name, scope === 'cluster' ? api : undefined)),
        );
        // A component that is down, or whose etcd takes no writes, renews no Lease and has its own finding.
        const down = (await examine('static-pods')).findings.filter(isError);
        const canWrite = await areHealthy('etcd');
        const isExplained = (name: LeaseHolder): boolean =>
          !canWrite || down.some(({ cause }) => cause.startsWith(TITLES[name]));
        return holders.flatMap((name, index) => {
          const finding = found[index];
          return finding && !(finding.id === 'lease-not-renewed' && isExplained(name)) ? finding : [];
        });
      }),
    admission: () => asAdmin((view) => examineAdmission(context, view)),
    node: () => withKubelet((view) => examineNodeObject(context, view)),
    'kubelet-api': () => withKubelet(async (view) => examineKubeletApi(view, (await kubeletAnswer()).problem)),
    services: () => withKubelet(async (view) => ((await areHealthy('runtime')) ? examineServices(view) : RUNTIME_DOWN)),
    'pod-network': async () =>
      (await areHealthy('runtime')) ? examinePodNetwork(context, (await reached).view) : RUNTIME_DOWN,
    'pod-traffic': () => withKubelet((view) => examinePodTraffic(view, clusterDomain(node))),
    'pod-credentials': () => withKubelet(examinePodCredentials),
    joining: () =>
      asAdmin(async (view) => [...(await examineJoining(view)), ...(await checkBootstrapBindings(view.api))]),
    'other-nodes': () => asAdmin(examineOtherNodes),
    workloads: () =>
      withApi(async (view) => {
        const { findings } = await examine('pod-network');
        return examineWorkloads(context, view, !findings.some(({ id }) => id === 'cni-not-installed'));
      }),
    storage: () => asAdmin(examineStorage),
    async maintenance() {
      if (!isControlPlane) return NOT_SET_UP;
      const { view } = await reached;
      return (await examineMaintenance(context, view?.scope === 'cluster' ? view.api : undefined)) ?? NOT_SET_UP;
    },
  };
  const names = Object.keys(areas).filter((name) => !(forStatus && NOT_IN_STATUS.includes(name)));
  return withoutRepeats((await Promise.all(names.map(examine))).filter(({ skipped }) => skipped !== NOT_SET_UP));
}

/** On a broken node, one area that cannot be read must not hide the others. */
async function attempt(
  { host }: DoctorContext,
  name: string,
  run?: () => Promise<Result> | Result,
): Promise<Examination> {
  if (!run) throw new Error(`doctor has no area "${name}"`);
  try {
    const result = await run();
    return typeof result === 'string' ? { name, findings: [], skipped: result } : { name, findings: result };
  } catch (error) {
    host.signal.throwIfAborted();
    return { name, findings: [warningFinding('doctor-incomplete', `Could not check "${name}": ${messageOf(error)}`)] };
  }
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
