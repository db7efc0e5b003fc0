import type { Files } from '../../host/files.ts';
import { refused } from '../../model/failure.ts';
import { KUBELET_DIR } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import type { NodeContext } from '../../node/context.ts';
import { KUBELET_FILE_MODE } from '../../node/kubelet/files.ts';
import type { ChangeInput, PlanInput } from '../input.ts';
import { changesKubeletFiles, kubeletFilesOf } from './plan.ts';
import type { MergeResult, PlannedFile } from './target.ts';

/** Call this before writing, so that a later attempt does not mistake the new content for a manual edit. */
export function recordGenerated(
  { journal, input: { change } }: NodeContext<ChangeInput>,
  documents: Pick<MergeResult<unknown>, 'name' | 'generated'>[],
): Promise<void> {
  const entries = documents.map(({ name, generated }) => [name, generated] as const);
  return journal.record(() => (change.generated = { ...change.generated, ...Object.fromEntries(entries) }));
}

/** A change takes minutes, so this is checked again before each write. */
export async function refuseIfEdited(files: Files, { name, text }: PlannedFile<unknown>): Promise<void> {
  if ((await files.read(name)) === text) return;
  throw refused('edit-conflict', `${name} was edited while this command was running.`, {
    remedies: [advice('Run the command again to include that edit.')],
  });
}

export async function writeKubeletFiles(context: NodeContext<PlanInput>): Promise<boolean> {
  const { files } = context.host;
  const planned = kubeletFilesOf(context.input.plan);
  for (const file of planned) if (file.content !== undefined) await refuseIfEdited(files, file);
  await recordGenerated(context, planned);
  await files.makeDirectory(KUBELET_DIR, 0o700);
  for (const { name, content } of planned) {
    if (content !== undefined) await files.write(name, content, (await files.stat(name))?.mode ?? KUBELET_FILE_MODE);
  }
  return changesKubeletFiles(context.input.plan);
}
