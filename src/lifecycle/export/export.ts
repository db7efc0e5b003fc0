// Turns a node's manual edits into a configuration file and patches, which can be applied to other nodes.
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
import { MISSING_CONFIG, openNode } from '../open-node.ts';
import { declaredSettings, earlierSettings, planContext, targetFor } from '../plan/earlier-settings.ts';
import { withPortNumbers } from '../plan/manifests.ts';
import { effectiveSettings, filesOf, makePlan, type Plan } from '../plan/plan.ts';
import { summaryOf, type PlanSummary } from '../plan/report.ts';
import { isUnsetInKubelet } from '../plan/unset.ts';
import { addedVolumes, clusterWithEdits, containsNodeAddress } from './cluster.ts';

/** An edited variable may be a secret. */
const [DIRECTORY_MODE, FILE_MODE] = [0o700, 0o600];

const PER_NODE_FIELDS = ['address', 'podCIDR', 'providerID'];

export interface Exported {
  role: 'control-plane' | 'worker';
  config: string;
  /** The patches directory, if there are any patches. */
  patches?: string;
  exportedEdits: PlanSummary['keptEdits'];
  /** Edits that are specific to this node, or that neither the configuration nor a patch can express. */
  keptEdits: PlanSummary['keptEdits'];
  /** The host paths that the edits mount. Other control-plane nodes need them too. */
  hostPaths: string[];
}

/** Patches for the edits that the configuration cannot express. */
function patchesFor({ target: { to }, manifests, kubelet }: Plan, present: Plan): [string, JsonObject][] {
  const patches: Record<string, JsonObject> = {};
  for (const name of STATIC_PODS.filter((one) => manifests[one])) {
    // Diff against the current pod, since an exported flag may also change its probes, which would restart it.
    const [generated, edited] = [manifests[name]?.generated, present.manifests[name]?.result];
    patches[name] = strategicDiff(withPortNumbers(generated), withPortNumbers(edited));
  }
  const kubeletconfiguration = kubelet
    ? strategicDiff(kubelet.config.generated, kubelet.config.result, isUnsetInKubelet)
    : {};
  for (const field of PER_NODE_FIELDS) delete kubeletconfiguration[field];
  const isShared = (patch: JsonObject): boolean =>
    !isControlPlane(to) || !containsNodeAddress(to, JSON.stringify(patch));
  return Object.entries({ ...patches, kubeletconfiguration }).filter(
    ([, patch]) => Object.keys(patch).length > 0 && isShared(patch),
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

/** Writes only to `directory`, which must be new or empty. */
export async function exportEdits(session: Session, directory: string): Promise<Exported> {
  const { files } = session.host;
  const found = await files.stat(directory);
  if (found && (found.type !== 'directory' || (await files.list(directory)).length > 0)) {
    throw invalid('usage', `${directory} already exists and is not an empty directory.`, {
      remedies: [advice('Pass a new or empty directory.')],
    });
  }
  const node = await openNode(session);
  refuseUnfinishedChange(node);
  if (node.unreadable) throw new Failure('refused', node.unreadable.findings);
  if (node.source !== 'cluster') throw refused('cluster-config-missing', MISSING_CONFIG);

  const { earlier, safeBase } = await earlierSettings(session, node);
  const context = await planContext(session, node, []);
  const planFor = (to: NodeSettings): Promise<Plan> => {
    const target = targetFor(node, earlier, { to, safeBase, isUpgrade: false, discardEdits: false });
    return makePlan(context, target, { forEtcd: withRunningEtcd(node.installed, to) });
  };
  const present = await planFor(declaredSettings(node));
  const effective = effectiveSettings(present);
  const settings = isControlPlane(effective)
    ? { ...effective, cluster: clusterWithEdits(effective, present) }
    : effective;

  const [config, patches] = [join(directory, 'config.yaml'), join(directory, 'patches')];
  await files.makeDirectory(directory, DIRECTORY_MODE);
  const hasPatches = await writePatches(files, patches, await planFor(settings), present);
  const exported = { ...settings, patchesDirectory: hasPatches ? patches : undefined };
  await files.write(config, configFile(exported), FILE_MODE);

  const editsOf = (plan: Plan): PlanSummary['keptEdits'] => summaryOf(filesOf(plan), [], plan.target).keptEdits;
  const keptEdits = editsOf(await planFor(exported));
  const exportedEdits = Object.entries(editsOf(present))
    .map(([name, lines]) => [name, lines.filter((line) => !keptEdits[name]?.includes(line))] as const)
    .filter(([, lines]) => lines.length > 0);
  const volumes = Object.values(present.manifests).flatMap(addedVolumes);
  return {
    role: node.installed.role,
    config,
    patches: exported.patchesDirectory,
    exportedEdits: Object.fromEntries(exportedEdits),
    keptEdits,
    hostPaths: [...new Set(volumes.map(({ hostPath }) => hostPath))],
  };
}
