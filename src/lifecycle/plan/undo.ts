// The content to which a rollback restores a merged file: the previous content, plus manual edits made since.
import { INTERIM_ANNOTATION } from '../../diagnosis/components/manifest.ts';
import { changes } from '../../merge/changes.ts';
import { editYaml } from '../../merge/edit-yaml.ts';
import { mergeThreeWay } from '../../merge/three-way.ts';
import { dig, isObject, type JsonObject } from '../../model/json.ts';
import * as paths from '../../model/paths.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { NodeContext } from '../../node/context.ts';
import { flagsDocument } from '../../node/kubelet/files.ts';
import { withFlagWords } from '../../state/kubelet-flags-file.ts';
import type { ChangeInput } from '../input.ts';
import { previousPath } from '../previous-files.ts';
import { wordsIn } from './kubelet-files.ts';
import { filesOf } from './plan.ts';
import { atNewAddress } from './target.ts';

function parse(path: string, text: string): JsonObject | undefined {
  const document = path === paths.KUBELET_FLAGS_ENV ? flagsDocument(text) : tryFromYaml(text);
  const annotations = dig(document, 'metadata', 'annotations');
  if (isObject(annotations)) Reflect.deleteProperty(annotations, INTERIM_ANNOTATION);
  return isObject(document) ? document : undefined;
}

/** Undefined if the file should not exist. */
export async function rolledBackText(
  { host, input: { change, plan } }: NodeContext<ChangeInput>,
  path: string,
): Promise<string | undefined> {
  const [present, previous] = await Promise.all([path, previousPath(path)].map((one) => host.files.read(one)));
  const planned = plan && filesOf(plan).find(({ name }) => name === path)?.generated;
  const written = [change.generated?.[path], plan?.target.pending[path], planned].filter((one) => one !== undefined);
  if (written.length === 0) return present;
  if (present === undefined || previous === undefined) return previous;

  const [current, next] = [parse(path, present), parse(path, previous)];
  if (!current || !next) return previous;
  const otherBases = [...written, atNewAddress(next, plan?.target.move)];
  const { value } = mergeThreeWay({ base: written[0], otherBases, current, next });
  if (changes(next, value).length === 0) return previous;
  return path === paths.KUBELET_FLAGS_ENV
    ? withFlagWords(previous, wordsIn(value))
    : editYaml(previous, value as JsonObject);
}
