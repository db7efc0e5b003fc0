import { API_BURST_FLAG } from '../../templates/static-pods/controllers.ts';
import type { Host } from '../host/host.ts';
import type { NodeSettings } from '../model/config.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import { digString, isObject } from '../model/json.ts';
import { KUBELET_CONFIG, manifestPath, STATIC_PODS } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import { tryFromYaml } from '../model/yaml.ts';
import type { NodeWork } from '../node/context.ts';
import { readManifest } from '../node/installed-node.ts';
import { nodeKubeletConfig } from '../node/kubelet/files.ts';
import type { ChangeContext } from './context.ts';
import { wantedPods } from './wanted-pods.ts';
import { kubeletWithoutZeros } from './zero-values.ts';

const MAX_LINES = 20;

/** A document as one line for each value, with items under their names, so that order does not count. */
function linesOf(value: unknown, path = ''): string[] {
  if (Array.isArray(value)) {
    return value.flatMap((item) => linesOf(item, isObject(item) ? `${path}[${digString(item, 'name') ?? ''}]` : path));
  }
  if (isObject(value)) {
    return Object.entries(value).flatMap(([key, item]) => linesOf(item, path ? `${path}.${key}` : key));
  }
  if (value === undefined || value === null) return [];
  return [`${path}: ${typeof value === 'string' ? value : JSON.stringify(value)}`];
}

/** How a file differs from what the old settings give, in ways that the new file does not keep. */
export function lostEdits(present: unknown, expected: unknown, next: unknown): string[] {
  const [now = [], before = [], after = []] = [present, expected, next].map((document) => linesOf(document));
  // kubeadm's manifests lack nodeboot's own flag.
  const wasRemoved = (line: string): boolean =>
    before.includes(line) && !now.includes(line) && !line.endsWith(API_BURST_FLAG);
  return [
    ...now.filter((line) => !before.includes(line) && !after.includes(line)).map((line) => `- ${line}`),
    ...after.filter(wasRemoved).map((line) => `+ ${line}`),
  ].map((line) => line.replace(/spec\.containers\[[^\]]*\]\./, ''));
}

function warnOf(path: string, present: unknown, expected: unknown, next: unknown): Finding[] {
  const lines = present && next ? lostEdits(present, expected, next) : [];
  if (lines.length === 0) return [];
  const cause = `${path} holds settings that the configuration does not give, and they will be lost.`;
  return [
    warningFinding('hand-edit-lost', cause, {
      evidence: [{ source: path, lines: lines.slice(0, MAX_LINES) }],
      remedies: [advice('To keep them, put them in the configuration, or in a patch that --patches names.')],
    }),
  ];
}

/** What an operator wrote into the manifests that `pods` will replace. */
export async function manifestEdits(host: Host, from: NodeSettings, pods: ChangeContext['pods']): Promise<Finding[]> {
  // The old patches may be gone, and then all that they added shows as an edit.
  const expected = await wantedPods(host, from).catch(() => wantedPods(host, { ...from, patchesDirectory: undefined }));
  const findings = STATIC_PODS.map(async (name) =>
    warnOf(manifestPath(name), await readManifest(host.files, name), expected[name], pods[name]),
  );
  return (await Promise.all(findings)).flat();
}

export async function kubeletEdits(work: NodeWork, from: NodeSettings): Promise<Finding[]> {
  const next = await nodeKubeletConfig(work);
  const expected = await nodeKubeletConfig({ ...work, settings: from }).catch(() => next);
  // Whether the file has this depends on the version that last wrote it, which a worker does not know.
  const { containerRuntimeEndpoint: _socket, ...comparable } = expected;
  const present = tryFromYaml(await work.host.files.read(KUBELET_CONFIG));
  if (!isObject(present)) return [];
  return warnOf(
    KUBELET_CONFIG,
    kubeletWithoutZeros(present),
    kubeletWithoutZeros(comparable),
    kubeletWithoutZeros(next),
  );
}
