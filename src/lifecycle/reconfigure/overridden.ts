import type { Host } from '../../host/host.ts';
import { changes } from '../../merge/changes.ts';
import { type NodeSettings } from '../../model/config.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { toJson, type JsonObject } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import { nodeKubeletConfig } from '../../node/kubelet/files.ts';
import { plannedPods } from '../../node/static-pod.ts';

/** By the name of their patch target. */
async function documentsOf(host: Host, settings: NodeSettings): Promise<Record<string, JsonObject>> {
  const pods = (await plannedPods(host, settings)).map((pod) => [pod.metadata?.name ?? '', toJson(pod)] as const);
  const kubeletconfiguration = await nodeKubeletConfig({ host, origins: [], settings }, '');
  return { ...Object.fromEntries(pods), kubeletconfiguration };
}

/** A patch wins over a setting, which is what it is for. But a user who changes that setting expects an effect. */
export async function findOverridden(host: Host, from: NodeSettings, to: NodeSettings): Promise<Finding[]> {
  const { patchesDirectory } = to;
  if (patchesDirectory === undefined) return [];
  const unpatched = (settings: NodeSettings): NodeSettings => ({ ...settings, patchesDirectory: undefined });
  const [before, wanted, result] = await Promise.all(
    [unpatched(from), unpatched(to), to].map((one) => documentsOf(host, one)),
  );
  return Object.keys(wanted ?? {}).flatMap((target) => {
    const changed = changes(before?.[target], wanted?.[target]).map(({ field }) => field);
    const fields = changes(wanted?.[target], result?.[target]).flatMap(({ field }) =>
      changed.includes(field) ? field : [],
    );
    if (fields.length === 0) return [];
    const cause = `The new value of ${fields.join(', ')} has no effect on this node: a patch for ${target} in ${patchesDirectory} overrides it.`;
    return warningFinding('setting-overridden', cause, {
      remedies: [advice('To use the new value here too, remove that field from the patch.')],
    });
  });
}
