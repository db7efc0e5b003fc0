import { posix } from 'node:path';
import type { PersistentVolume, PersistentVolumeClaim, Pod } from 'kubernetes-types/core/v1';
import type { StorageClass } from 'kubernetes-types/storage/v1';
import { warningFinding, type Finding } from '../../model/finding.ts';
import type { FindingId } from '../../model/findings/catalog.ts';
import { advice } from '../../model/remedy.ts';
import { groupBy, nameOf, ownerOf, type ClusterView } from './cluster-view.ts';
import { isOverdue, notDeleted } from './not-deleted.ts';

/** The part of a volume that matters here, so that thousands fit in memory. */
interface Volume {
  name: string;
  className: string;
  phase?: string;
  /** Equal for volumes that are the same directory on the same nodes. */
  place?: string;
  path?: string;
}

interface PendingReason {
  why: string;
  fix?: string;
  id?: FindingId;
}

const MAX_LISTED = 20_000;
const MAX_FINDINGS = 10;
const MAX_NAMES = 5;
const PROVISIONING_MS = 15_000;
const NO_PROVISIONER = 'kubernetes.io/no-provisioner';
const MAKE_A_VOLUME =
  'Create a PersistentVolume of that class, with the access modes and at least the size that the claim asks for.';
/** Agents share these on purpose. */
const SYSTEM_PATH =
  /^\/($|(dev|proc|sys|run|etc|lib|usr|boot|opt\/cni|var\/(run|log|lib\/(kubelet|cni|containerd|docker)))(\/|$))/;

export async function examineStorage({ api, host }: ClusterView): Promise<Finding[]> {
  const pending: PersistentVolumeClaim[] = [];
  const volumes: Volume[] = [];
  const undeleted: Finding[] = [];
  const each = async <T>(kind: string, keep: (item: T) => void): Promise<void> => {
    for await (const item of api.each<T>({ apiVersion: 'v1', kind }, { limit: MAX_LISTED })) keep(item);
  };
  const [classes] = await Promise.all([
    api.list<StorageClass>({ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' }),
    each<PersistentVolumeClaim>('PersistentVolumeClaim', (one) => {
      if (one.status?.phase === 'Pending') pending.push(one);
      if (isOverdue({ host }, one)) undeleted.push(notDeleted('claim', one));
    }),
    each<PersistentVolume>('PersistentVolume', (volume) => volumes.push(volumeOf(volume))),
  ]);
  const reasons = pending.flatMap((claim) => {
    const reason = pendingReason(claim, classes, volumes, host.clock.now());
    return reason ? { name: nameOf(claim), reason } : [];
  });
  const claims = groupBy(reasons, ({ reason }) => reason.why).map((alike) => {
    const { id = 'claim-no-volume', why, fix = MAKE_A_VOLUME } = alike[0].reason;
    const subject = alike.length > 1 ? `The claims ${listed(alike)} are` : `The claim ${listed(alike)} is`;
    return warningFinding(id, `${subject} Pending: ${why}.`, { remedies: [advice(fix)] });
  });
  const shared = groupBy(volumes, ({ place }) => place)
    .filter((alike) => alike.length > 1)
    .map((alike) => sharedPath('PersistentVolumes', alike));
  return [claims, shared, undeleted].flatMap((findings) => findings.slice(0, MAX_FINDINGS));
}

/** The same problem, where the pods of this node name the path themselves. */
export function examineHostPaths({ nodeName }: ClusterView, pods: Pod[]): Finding[] {
  const isWorkloadHere = ({ metadata, spec, status }: Pod): boolean =>
    spec?.nodeName === nodeName &&
    !['Succeeded', 'Failed'].includes(status?.phase ?? '') &&
    !metadata?.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node');
  const uses = pods.filter(isWorkloadHere).flatMap((pod) => {
    const mounts = (pod.spec?.containers ?? []).flatMap(({ volumeMounts = [] }) => volumeMounts);
    const written = mounts.filter((mount) => !mount.readOnly && !mount.subPath && !mount.subPathExpr);
    return (pod.spec?.volumes ?? []).flatMap(({ name, hostPath }) => {
      const path = hostPath && normalized(hostPath.path);
      if (!path || SYSTEM_PATH.test(path) || !written.some((mount) => mount.name === name)) return [];
      return { name: `${name} of ${nameOf(pod)}`, path, use: `${ownerOf(pod)} ${name}` };
    });
  });
  return groupBy(uses, ({ path }) => path)
    .filter((alike) => new Set(alike.map(({ use }) => use)).size > 1)
    .slice(0, MAX_FINDINGS)
    .map((alike) => sharedPath('volumes', alike));
}

function volumeOf({ metadata, spec, status }: PersistentVolume): Volume {
  const path = spec?.hostPath && normalized(spec.hostPath.path);
  return {
    name: metadata?.name ?? '',
    className: spec?.storageClassName ?? '',
    phase: status?.phase,
    path,
    place: path && JSON.stringify([path, spec.nodeAffinity]),
  };
}

/** Undefined for a claim that is waiting as it should. */
function pendingReason(
  { metadata, spec }: PersistentVolumeClaim,
  classes: StorageClass[],
  volumes: Volume[],
  now: number,
): PendingReason | undefined {
  const className = spec?.storageClassName;
  const storageClass = classes.find((candidate) => candidate.metadata?.name === className);
  const inPhase = (phase: string): Volume[] =>
    volumes.filter((volume) => volume.phase === phase && volume.className === (className ?? ''));
  const [free, released] = [inPhase('Available'), inPhase('Released')];
  const kept = released.length > 0 ? ` (${listed(released)} is Released, and keeps its former claim's claimRef)` : '';
  const noFit =
    free.length > 0
      ? `no available volume (${listed(free)}) matches its size, access modes and selector`
      : `no volume is available${kept}`;
  if (spec?.volumeName) {
    const phase = volumes.find(({ name }) => name === spec.volumeName)?.phase;
    const state = phase === 'Available' ? 'does not match it' : `is ${phase ?? 'missing'}`;
    return {
      why: `its volume ${spec.volumeName} ${state}${phase === 'Released' ? ", and keeps its former claim's claimRef" : ''}`,
    };
  }
  if (className === undefined && !classes.some(isDefault)) {
    return {
      id: 'claim-no-default-class',
      why: `no class is set, the cluster has no default StorageClass, and ${noFit}`,
      fix: 'Install a provisioner and annotate its class storageclass.kubernetes.io/is-default-class=true, or create a PersistentVolume with no class.',
    };
  }
  if (!className) return { why: `it accepts only a volume without a class, and ${noFit}` };
  if (!storageClass) {
    return {
      why: `there is no StorageClass ${className}, and ${noFit}`,
      fix: `Create the StorageClass, or correct its name. Or: ${MAKE_A_VOLUME}`,
    };
  }
  const awaitsPod =
    storageClass.volumeBindingMode === 'WaitForFirstConsumer' &&
    !metadata?.annotations?.['volume.kubernetes.io/selected-node'];
  if (storageClass.provisioner === NO_PROVISIONER) {
    if (awaitsPod && free.length > 0) return undefined;
    return { why: `the class ${className} has no provisioner, and ${noFit}` };
  }
  if (awaitsPod || now - Date.parse(metadata?.creationTimestamp ?? '') < PROVISIONING_MS) return undefined;
  return {
    why: `the provisioner ${storageClass.provisioner} has not created a volume`,
    fix: 'Check that the provisioner is running, and read its log.',
  };
}

function isDefault({ metadata }: StorageClass): boolean {
  return Object.entries(metadata?.annotations ?? {}).some(
    ([key, value]) => key.endsWith('/is-default-class') && value === 'true',
  );
}

function sharedPath(kind: string, alike: { name: string; path?: string }[]): Finding {
  const cause = `The hostPath ${kind} ${listed(alike)} share the path ${alike[0]?.path}, so their pods overwrite each other's files.`;
  return warningFinding('volume-path-shared', cause, { remedies: [advice('Give each volume its own directory.')] });
}

function normalized(path: string): string {
  return posix.normalize(path).replace(/(.)\/$/, '$1');
}

function listed(items: { name: string }[]): string {
  const names = items.slice(0, MAX_NAMES).map(({ name }) => name);
  return `${names.join(', ')}${items.length > MAX_NAMES ? ` and ${items.length - MAX_NAMES} more` : ''}`;
}
