import type { Files } from '../../host/files.ts';
import { editYaml } from '../../merge/edit-yaml.ts';
import { isObject, sameMeaning, type JsonObject } from '../../model/json.ts';
import { SECRET_MODE } from '../../pki/inventory.ts';
import { inspectKubeconfig, type StoredKubeconfig } from '../../pki/kubeconfig.ts';

export function entriesOf(document: JsonObject, list: 'clusters' | 'contexts'): JsonObject[] {
  const entries = document[list];
  return Array.isArray(entries) ? entries.filter(isObject) : [];
}

/** `cluster` is that of the current context. */
export type KubeconfigEdit = (kubeconfig: StoredKubeconfig, cluster: JsonObject) => void;

/** The file's text with the edit applied and everything else preserved. Undefined if nothing changes. */
export async function editedKubeconfig(files: Files, path: string, edit: KubeconfigEdit): Promise<string | undefined> {
  const [text, stored] = [await files.read(path), await inspectKubeconfig(files, path)];
  if (text === undefined || !stored) return undefined;
  const { document, cluster } = stored;
  const before = structuredClone(document);
  edit(stored, cluster);
  return sameMeaning(before, document) ? undefined : editYaml(text, document);
}

export async function editKubeconfig(files: Files, path: string, edit: KubeconfigEdit): Promise<boolean> {
  const text = await editedKubeconfig(files, path, edit);
  if (text !== undefined) await files.write(path, text, (await files.stat(path))?.mode ?? SECRET_MODE);
  return text !== undefined;
}
