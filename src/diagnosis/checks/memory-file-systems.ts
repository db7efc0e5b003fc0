import { dirname } from 'node:path';
import type { Host } from '../../host/host.ts';
import { mountHolding } from '../../host/mounts.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { KUBELET_DIR, KUBERNETES_DIR, STATE_DIR } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import type { ClusterInspection } from './check.ts';
import { etcdDirectories } from './static-pods.ts';

const check = 'DataInMemory';
const IN_MEMORY = ['tmpfs', 'ramfs', 'rootfs', 'devtmpfs'];
/** Every init keeps its services below it. */
const SERVICES_DIR = '/etc';

/** For a path that need not exist yet. */
async function nearestRealPath(host: Host, path: string): Promise<string> {
  return (await host.files.realPath(path)) ?? (path === dirname(path) ? path : nearestRealPath(host, dirname(path)));
}

/** The type of the file system that takes writes to a path, if that is one in memory. */
async function memoryHolding(inspection: ClusterInspection, path: string): Promise<string | undefined> {
  const mounts = await inspection.mounts();
  const mount = mountHolding(mounts, await nearestRealPath(inspection.host, path));
  // A live image is an overlay on a tmpfs. In a container, the overlay's directories are paths of the outer host.
  const upper = mount?.superOptions.find((option) => option.startsWith('upperdir='))?.slice('upperdir='.length);
  const holder = upper && !(await inspection.inContainer()) ? mountHolding(mounts, upper) : mount;
  return IN_MEMORY.find((type) => type === holder?.type);
}

export async function checkDataIsOnDisk(inspection: ClusterInspection): Promise<Finding[]> {
  const inMemory = async (paths: string[]): Promise<string> => {
    const types = await Promise.all(paths.map((path) => memoryHolding(inspection, path)));
    return paths.flatMap((path, index) => (types[index] ? `${path} (${types[index]})` : [])).join(', ');
  };
  const { certificatesDir } = inspection.cluster.cluster;
  const [data, files] = await Promise.all([
    inMemory(etcdDirectories(inspection)),
    inMemory([...new Set([certificatesDir, KUBERNETES_DIR, KUBELET_DIR, STATE_DIR, SERVICES_DIR])]),
  ]);
  const findings: Finding[] = [];
  if (data) {
    const cause = `etcd's data is in memory, at ${data}, so a reboot erases it.`;
    const fix = `Mount a disk there, or choose another etcd.local.dataDir. For a cluster to throw away, add --ignore-preflight-errors=${check}.`;
    // On a node that is made, somebody has accepted it.
    const finding = inspection.finished ? warningFinding : errorFinding;
    findings.push(finding('data-in-memory', cause, { remedies: [advice(fix)], check }));
  }
  if (files) {
    const cause = `A reboot erases this node's keys, settings or service, since these are in memory: ${files}.`;
    const remedies = [advice('Keep them on a disk, or have the host save and restore them.')];
    findings.push(warningFinding('data-in-memory', cause, { remedies, check }));
  }
  return findings;
}
