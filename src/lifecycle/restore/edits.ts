import { editYaml } from '../../merge/edit-yaml.ts';
import { toJson } from '../../model/json.ts';
import { KUBELET_FLAGS_ENV, manifestPath, STATIC_PODS } from '../../model/paths.ts';
import type { ControlPlaneContext } from '../../node/context.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { withFlagWords } from '../../state/kubelet-flags-file.ts';
import { targetFor } from '../plan/earlier-settings.ts';
import { wordsIn } from '../plan/kubelet-files.ts';
import { filesOf, makePlan } from '../plan/plan.ts';
import type { Merged } from '../plan/report.ts';
import { asSingleMember } from './contents.ts';

/** Merges the edits made on this host since the backup into `contents`, which takes the place of generated files. */
export async function withNewerEdits(
  context: Pick<ControlPlaneContext, 'host' | 'init' | 'origins' | 'journal' | 'settings'>,
  installed: InstalledNode,
  contents: Map<string, string>,
  discardEdits: boolean,
): Promise<{ contents: Map<string, string>; merged: Merged[] }> {
  const { journal, settings: to } = context;
  const [old, next] = [installed, to].map((one) => one.localAPIEndpoint?.advertiseAddress);
  const move = old && next && old !== next ? ([old, next] as [string, string]) : undefined;
  const earlier = [...(journal.data.settings ? [journal.data.settings] : []), to];
  const target = {
    ...targetFor(context, earlier, { to, move, discardEdits, isUpgrade: false }),
    replacements: contents,
  };
  const pods = STATIC_PODS.filter((name) => contents.has(manifestPath(name)));
  const merged = filesOf(await makePlan(context, target, { pods })).filter(
    ({ name, current }) => current && contents.has(name),
  );

  const result = new Map(contents);
  for (const { name, edits, result: document } of target.discardEdits ? [] : merged) {
    const text = contents.get(name) ?? '';
    if (edits.length === 0) continue;
    const edited =
      name === KUBELET_FLAGS_ENV ? withFlagWords(text, wordsIn(document)) : editYaml(text, toJson(document ?? {}));
    const isEtcd = name === manifestPath('etcd');
    result.set(name, isEtcd ? asSingleMember(edited, { from: installed.name, to: to.node.name }) : edited);
  }
  return { contents: result, merged };
}
