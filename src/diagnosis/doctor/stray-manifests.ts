import type { Host } from '../../host/host.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { digString, sameMeaning } from '../../model/json.ts';
import { KUBERNETES_DIR, MANIFESTS_DIR } from '../../model/paths.ts';
import { command } from '../../model/remedy.ts';
import { tryFromYaml } from '../../model/yaml.ts';

const MAX_MANIFEST_BYTES = 1 << 20;

/** The kubelet reads every file there whose name has no leading dot, so a backup competes with its original. */
export async function findStrayManifests({ files }: Host, only?: readonly string[]): Promise<Finding[]> {
  const byPod = new Map<string, { path: string; document: unknown }[]>();
  for (const file of await files.list(MANIFESTS_DIR)) {
    const path = `${MANIFESTS_DIR}/${file}`;
    const info = await files.stat(path);
    if (file.startsWith('.') || info?.type !== 'file' || info.size > MAX_MANIFEST_BYTES) continue;
    const document = tryFromYaml(await files.read(path));
    const name = digString(document, 'metadata', 'name');
    if (!name || only?.includes(name) === false) continue;
    const pod = `${digString(document, 'metadata', 'namespace') ?? 'default'}/${name}`;
    const copies = byPod.get(pod) ?? [];
    byPod.set(pod, file === `${name}.yaml` ? [{ path, document }, ...copies] : [...copies, { path, document }]);
  }
  return [...byPod].flatMap(([pod, [original, ...copies]]) =>
    copies.map(({ path, document }) => {
      const same = sameMeaning(document, original?.document);
      const effect = same
        ? 'It can override the next change to that file'
        : 'They differ, and the kubelet may run either';
      const cause = `${path} is a second manifest for the pod ${pod}, in addition to ${original?.path}. ${effect}.`;
      return (same ? warningFinding : errorFinding)('manifest-stray-copy', cause, {
        remedies: [command('Move it out of that directory:', 'mv', '-n', path, `${KUBERNETES_DIR}/`)],
      });
    }),
  );
}
