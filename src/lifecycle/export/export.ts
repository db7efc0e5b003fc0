// Turns a node's edits into a configuration file and patches, so that other nodes can be given them.
import { join, relative } from 'node:path';
import { withHeader } from '../../config/schema/kinds.ts';
import { asKubeadmWrites, clusterDocument } from '../../config/stored.ts';
import type { Files } from '../../host/files.ts';
import { strategicDiff } from '../../merge/strategic-diff.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { Failure, invalid, refused } from '../../model/failure.ts';
import { toJson, type JsonObject } from '../../model/json.ts';
import { STATIC_PODS } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { toYaml } from '../../model/yaml.ts';
import { refuseUnfinishedChange } from '../../node/set-up/unfinished.ts';
import { readPatches } from '../../patches/read.ts';
import type { Session } from '../../state/session.ts';
import { withRunningEtcd } from '../etcd-version.ts';
import { openNode, type OpenNode } from '../open-node.ts';
import { targetFor, declaredSettings, earlierSettings, type Earlier } from '../plan/earlier-settings.ts';
import { withPortNumbers } from '../plan/manifests.ts';
import { effectiveSettings, filesOf, makePlan, type Plan } from '../plan/plan.ts';
import { summaryOf, type PlanSummary } from '../plan/report.ts';
import { isUnsetInKubelet } from '../plan/unset.ts';
import { addedVolumes, clusterWithEdits, namesThisNode } from './cluster.ts';

/** An edited variable may be a secret. */
const [DIRECTORY_MODE, FILE_MODE] = [0o700, 0o600];

const OF_ONE_KUBELET = ['address', 'podCIDR', 'providerID'];

export interface Exported {
  role: 'control-plane' | 'worker';
  config: string;
  /** The directory, where there are any. */
  patches?: string;
  exportedEdits: PlanSummary['keptEdits'];
  /** Those that fit this node alone, or that neither the configuration nor a patch can say. */
  keptEdits: PlanSummary['keptEdits'];
  /** What the edits mount, which other control planes need too. */
  hostPaths: string[];
}

async function planFor(
  session: Session,
  node: OpenNode,
  { earlier, certain }: Earlier,
  to: NodeSettings,
): Promise<Plan> {
  const context = { host: session.host, init: await session.initSystem(node.journal.data.initSystem), origins: [] };
  const target = targetFor(node, earlier, { to, certain, isUpgrade: false, discardEdits: false });
  return makePlan(context, target, { forEtcd: withRunningEtcd(node.installed, to) });
}

/** What is left of the edits, once the configuration has taken its share. */
function patchesFor(
  { target: { to }, manifests, kubelet }: Plan,
  present: Plan,
): [target: string, patch: JsonObject][] {
  // To the pod as it is, since an exported flag may move its probes too, and that would restart it.
  const ofPods = STATIC_PODS.filter((name) => manifests[name]).map((name): [string, JsonObject] => [
    name,
    strategicDiff(withPortNumbers(manifests[name]?.generated), withPortNumbers(present.manifests[name]?.result)),
  ]);
  const ofKubelet = kubelet ? strategicDiff(kubelet.config.generated, kubelet.config.result, isUnsetInKubelet) : {};
  for (const field of OF_ONE_KUBELET) delete ofKubelet[field];
  const fitsOthers = (patch: JsonObject): boolean => !isControlPlane(to) || !namesThisNode(to, JSON.stringify(patch));
  return [...ofPods, ['kubeletconfiguration', ofKubelet] satisfies [string, JsonObject]].filter(
    ([, patch]) => Object.keys(patch).length > 0 && fitsOthers(patch),
  );
}

async function writePatches(files: Files, directory: string, plan: Plan, unexported: Plan): Promise<boolean> {
  const { patchesDirectory: present } = plan.target.to;
  const own = present === undefined ? [] : (await readPatches(files, present)).patches.map(({ path }) => path);
  for (const path of new Set(own)) await files.copy(path, join(directory, relative(present ?? '', path)));
  const patches = patchesFor(plan, unexported);
  for (const [target, patch] of patches) {
    // Patches apply in the order of their names, and these come after the usual ones.
    let path = join(directory, `${target}_edits+strategic.yaml`);
    for (let number = 2; await files.exists(path); number++)
      path = join(directory, `${target}_edits${number}+strategic.yaml`);
    await files.write(path, toYaml(patch), FILE_MODE);
  }
  return own.length + patches.length > 0;
}

function configFile(settings: NodeSettings): string {
  const { node, cluster, patchesDirectory: directory } = settings;
  const own = asKubeadmWrites(
    toJson({ nodeRegistration: { kubeletExtraArgs: node.kubeletExtraArgs }, patches: directory && { directory } }),
  );
  const documents = isControlPlane(settings)
    ? [clusterDocument(cluster), withHeader('InitConfiguration', own)]
    : [withHeader('JoinConfiguration', own)];
  return documents.map(toYaml).join('---\n');
}

/** It changes nothing but `directory`, which must be new or empty. */
export async function exportEdits(session: Session, directory: string): Promise<Exported> {
  const { files } = session.host;
  const found = await files.stat(directory);
  if (found && (found.type !== 'directory' || (await files.list(directory)).length > 0)) {
    throw invalid('usage', `${directory} exists already, and is not an empty directory.`, {
      remedies: [advice('Name a new one.')],
    });
  }
  const node = await openNode(session);
  refuseUnfinishedChange(node);
  if (node.unreadable) throw new Failure('refused', node.unreadable.findings);
  if (node.source !== 'cluster')
    throw refused('cluster-config-missing', 'The cluster stores no configuration to start from.');

  const earlier = await earlierSettings(session, node);
  const present = await planFor(session, node, earlier, declaredSettings(node));
  const effective = effectiveSettings(present);
  const settings = isControlPlane(effective)
    ? { ...effective, cluster: clusterWithEdits(effective, present) }
    : effective;

  const [config, patches] = [join(directory, 'config.yaml'), join(directory, 'patches')];
  await files.makeDirectory(directory, DIRECTORY_MODE);
  const hasPatches = await writePatches(files, patches, await planFor(session, node, earlier, settings), present);
  const exported = { ...settings, patchesDirectory: hasPatches ? patches : undefined };
  await files.write(config, configFile(exported), FILE_MODE);

  const editsOf = (plan: Plan): PlanSummary['keptEdits'] => summaryOf(filesOf(plan), [], plan.target).keptEdits;
  const keptEdits = editsOf(await planFor(session, node, earlier, exported));
  const exportedEdits = Object.entries(editsOf(present))
    .map(([name, lines]) => [name, lines.filter((line) => !keptEdits[name]?.includes(line))] as const)
    .filter(([, lines]) => lines.length > 0);
  return {
    role: node.installed.role,
    config,
    patches: exported.patchesDirectory,
    exportedEdits: Object.fromEntries(exportedEdits),
    keptEdits,
    hostPaths: [
      ...new Set(
        Object.values(present.manifests)
          .flatMap(addedVolumes)
          .map(({ hostPath }) => hostPath),
      ),
    ],
  };
}
