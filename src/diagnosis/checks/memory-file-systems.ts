import { mountHolding } from '../../host/mounts.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { KUBELET_DIR, KUBERNETES_DIR, STATE_DIR } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { nearestRealPath } from '../system/disks.ts';
import type { ClusterCheckContext } from './context.ts';
import { etcdDirectories } from './written-paths.ts';

const IN_MEMORY = ['tmpfs', 'ramfs', 'rootfs', 'devtmpfs'];
/** Every init keeps its services below it. */
const SERVICES_DIR = '/etc';

/** The type of the file system that takes writes to a path, if that is one in memory. */
async function memoryHolding(context: ClusterCheckContext, path: string): Promise<string | undefined> {
  const mounts = await context.mounts();
  const mount = mountHolding(mounts, await nearestRealPath(context.host, path));
  // A live image is an overlay on a tmpfs. In a container, the overlay's directories are paths of the outer host.
  const upper = mount?.superOptions.find((option) => option.startsWith('upperdir='))?.slice('upperdir='.length);
  const holder = upper && !(await context.inContainer()) ? mountHolding(mounts, upper) : mount;
  return IN_MEMORY.find((type) => type === holder?.type);
}

export async function checkDataIsOnDisk(context: ClusterCheckContext): Promise<Finding[]> {
  const inMemory = async (paths: string[]): Promise<string> => {
    const types = await Promise.all(paths.map((path) => memoryHolding(context, path)));
    return paths.flatMap((path, index) => (types[index] ? `${path} (${types[index]})` : [])).join(', ');
  };
  const { certificatesDir } = context.cluster.cluster;
  const [data, files] = await Promise.all([
    inMemory(etcdDirectories(context)),
    inMemory([...new Set([certificatesDir, KUBERNETES_DIR, KUBELET_DIR, STATE_DIR, SERVICES_DIR])]),
  ]);
  const findings: Finding[] = [];
  if (data) {
    const cause = `etcd's data is in memory, at ${data}, so a reboot erases it.`;
    const fix = `Mount a disk there, or choose another etcd.local.dataDir. For a disposable cluster, add --ignore-preflight-errors=DataInMemory.`;
    // On a node that is already set up, someone has accepted this.
    const finding = context.finished ? warningFinding : errorFinding;
    findings.push(finding('data-in-memory', cause, { remedies: [advice(fix)] }));
  }
  if (files) {
    const cause = `A reboot erases this node's keys, settings or service, because these paths are in memory: ${files}.`;
    const remedies = [advice('Keep them on a disk, or have the host save and restore them.')];
    findings.push(warningFinding('data-in-memory', cause, { remedies }));
  }
  return findings;
}
