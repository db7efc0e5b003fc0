// Below a hard eviction threshold the kubelet registers a Ready Node, and ten seconds later turns all pods away.
import type { Host } from '../../host/host.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { isObject } from '../../model/json.ts';
import { KUBELET_DIR } from '../../model/paths.ts';
import { describeBytes, parseBytes } from '../../model/quantity.ts';
import { advice } from '../../model/remedy.ts';
import { spaceAt } from '../system/disks.ts';
import type { ClusterCheckContext } from './context.ts';
import { kubeletArgument, kubeletSetting } from './kubelet-settings.ts';
import { readMeminfo } from './resources.ts';

interface Signal {
  name: string;
  /** The Node's condition that it sets. */
  condition: string;
  /** Undefined if it has none. */
  threshold?: string;
  isCrossed: boolean;
  /** What there is, in words. */
  state: string;
}

const DEFAULTS: Record<string, string | undefined> = {
  'imagefs.available': '15%',
  'imagefs.inodesFree': '5%',
  'nodefs.available': '10%',
  'nodefs.inodesFree': '5%',
  'memory.available': '100Mi',
};

/** `evictionHard` is the field's map or the flag's text. Either replaces all of the defaults. */
function thresholdsOf(evictionHard: unknown): Record<string, unknown> {
  if (typeof evictionHard !== 'string') return isObject(evictionHard) ? evictionHard : DEFAULTS;
  return Object.fromEntries(evictionHard.split(',').map((rule) => rule.split('<') as [string, string]));
}

/** Measures what the kubelet measures. A signal that cannot be read is left out. */
export async function evictionSignals(
  host: Host,
  evictionHard: unknown,
  paths: { nodefs: string; imagefs?: string },
): Promise<Signal[]> {
  const thresholds = thresholdsOf(evictionHard);
  const signal = (name: string, subject: string, free = NaN, total = 0): Signal[] => {
    const given = thresholds[name];
    // The kubelet takes these two to mean "off".
    const threshold = typeof given === 'string' && !['0%', '100%'].includes(given) ? given : undefined;
    const least = threshold?.endsWith('%') ? (total * parseFloat(threshold)) / 100 : parseBytes(threshold ?? '');
    const amount = name.endsWith('inodesFree')
      ? `${free} of ${total} inodes`
      : `${describeBytes(free)} of ${describeBytes(total)}`;
    const condition = name.startsWith('memory') ? 'MemoryPressure' : 'DiskPressure';
    const state = `${subject} has ${amount} free`;
    return total > 0 && free >= 0 ? [{ name, condition, threshold, isCrossed: free < least, state }] : [];
  };
  const disks = (['imagefs', 'nodefs'] as const).map(async (name) => {
    const path = paths[name] ?? paths.nodefs;
    const space = await spaceAt(host, path);
    return [
      ...signal(`${name}.available`, `The disk of ${path}`, space?.freeBytes, space?.totalBytes),
      ...signal(`${name}.inodesFree`, `The disk of ${path}`, space?.freeInodes, space?.totalInodes),
    ];
  });
  const [available, total] = await Promise.all(['MemAvailable', 'MemTotal'].map((name) => readMeminfo(host, name)));
  return [...(await Promise.all(disks)).flat(), ...signal('memory.available', "This host's memory", available, total)];
}

export async function checkEviction(context: ClusterCheckContext): Promise<Finding[]> {
  const [{ value }, rootDir, { status }] = await Promise.all([
    kubeletSetting(context, 'evictionHard', 'eviction-hard'),
    kubeletArgument(context, 'root-dir'),
    context.runtime(),
  ]);
  const paths = { nodefs: rootDir?.value ?? KUBELET_DIR, imagefs: status?.settings.root };
  const crossed = (await evictionSignals(context.host, value, paths)).find(({ isCrossed }) => isCrossed);
  if (!crossed) return [];
  const { name, condition, threshold, state } = crossed;
  const isDisk = condition === 'DiskPressure';
  const cause = `${state}. Below evictionHard's ${name} of ${threshold}, the node has ${condition}: the kubelet evicts pods and admits no new ones.`;
  const fix = `${isDisk ? 'Free up space on that disk' : 'Add memory'}, or lower evictionHard in the KubeletConfiguration.`;
  // On a node that is already set up, doctor reads the Node's own condition.
  const finding = context.finished ? warningFinding : errorFinding;
  const details = { remedies: [advice(fix)], check: isDisk ? 'DiskSpace' : 'Mem' };
  return [finding(isDisk ? 'disk-space-low' : 'host-too-small', cause, details)];
}
