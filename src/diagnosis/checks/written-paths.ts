import { resolve } from 'node:path';
import type { Container, Pod } from 'kubernetes-types/core/v1';
import { argumentValue } from '../../model/arguments.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { mountedPath, type MountedPath } from '../../model/pod-mounts.ts';
import { advice } from '../../model/remedy.ts';
import type { ClusterCheckContext } from './context.ts';
import { componentContainer, effectiveFlags } from './pod-command.ts';

const check = 'WrittenPaths';
const STREAM = /^(-|default|stdout|stderr|systemd\/journal|\/dev\/.*|\/proc\/.*)$/;

interface WrittenPath {
  flag: string;
  /** As the container sees it. */
  path: string;
  kind: 'data' | 'log';
  volume?: MountedPath;
}

/** Where a static pod's component keeps what it writes. */
export function writtenPaths(pod: Pod): WrittenPath[] {
  const container = componentContainer(pod);
  if (!container) return [];
  const flags = effectiveFlags(container);
  const valueOf = (flag: string): string => argumentValue(flags, flag) ?? '';
  const written = (flag: string, kind: WrittenPath['kind'], values = [valueOf(flag)]): WrittenPath[] =>
    values
      .filter((value) => value !== '' && (kind === 'data' || !STREAM.test(value)))
      .map((value) => resolve('/', container.workingDir ?? '', value))
      .map((path) => ({ flag, kind, path, volume: mountedPath(pod, path, container) }));
  if (container.name !== 'etcd') return written('audit-log-path', 'log');
  return [
    ...written('data-dir', 'data', [valueOf('data-dir') || `${valueOf('name') || 'default'}.etcd`]),
    ...written('wal-dir', 'data'),
    ...written('log-outputs', 'log', valueOf('log-outputs').split(',')),
  ];
}

/** A log may go to a volume of the pod's own, for a sidecar to ship. Data must outlive the pod. */
function problemWith({ kind, volume }: WrittenPath): string | undefined {
  if (!volume) return 'which is not on a volume, so it would be lost whenever the container restarts';
  if (volume.readOnly) return 'which is mounted read-only';
  if (kind === 'data' && volume.hostPath === undefined) {
    return 'whose volume is not a hostPath, so it would be lost whenever the pod is replaced';
  }
  return undefined;
}

function fixFor({ name }: Container, { flag }: WrittenPath): string {
  if (name !== 'etcd') return 'Add its directory to apiServer.extraVolumes, without readOnly.';
  const patch = 'a writable hostPath volume there with a patch';
  return flag === 'data-dir' ? `Set etcd.local.dataDir instead of the flag, or mount ${patch}.` : `Mount ${patch}.`;
}

/** Checks the final pod, so that neither a patch nor an extra argument bypasses the check. */
export function checkWrittenPaths(pod: Pod): Finding[] {
  const container = componentContainer(pod);
  if (!container) return [];
  const configFile = container.name === 'etcd' && argumentValue(effectiveFlags(container), 'config-file');
  if (configFile) {
    const cause = `etcd would read all its settings from ${configFile}, so nodeboot cannot check that its data is on a volume.`;
    const fix = `Give the settings as flags. Or make sure that its data-dir is on a hostPath volume, and add --ignore-preflight-errors=${check}.`;
    return [errorFinding('written-path-not-kept', cause, { remedies: [advice(fix)], check })];
  }
  return writtenPaths(pod).flatMap((written) => {
    const problem = problemWith(written);
    if (!problem) return [];
    const cause = `${container.name} would write to ${written.path} (--${written.flag}), ${problem}.`;
    return errorFinding('written-path-not-kept', cause, { remedies: [advice(fixFor(container, written))], check });
  });
}

export async function checkPodsKeepData({ pods = [] }: ClusterCheckContext): Promise<Finding[]> {
  return pods.flatMap(checkWrittenPaths);
}

/** Where on this host etcd is to keep its data, and its log if that has a directory of its own. */
export function etcdDirectories({ cluster, localAPIEndpoint, pods }: ClusterCheckContext): string[] {
  const { local } = cluster.cluster.etcd;
  if (!localAPIEndpoint || !local) return [];
  if (!pods) return [local.dataDir];
  return pods.flatMap(writtenPaths).flatMap(({ kind, volume }) => (kind === 'data' && volume?.hostPath) || []);
}
