import { applyPatch, type Operation } from 'rfc6902';
import type { Host } from '../host/host.ts';
import { messageOf } from '../model/failure.ts';
import { dig, digString, toJson, type Json } from '../model/json.ts';
import { conformKubeletPatch, type KubeletCheck } from './kubelet.ts';
import { mergePatch, strategicPatch } from './merge.ts';
import { podSpecProblem } from './pod-shape.ts';
import { badPatch, readPatches, type Patch, type PatchTarget } from './read.ts';

const OPERATIONS = ['add', 'remove', 'replace', 'move', 'copy', 'test'];

function jsonPatch(document: Json, operations: Json[]): Json {
  const patched = structuredClone(document);
  for (const [index, operation] of operations.entries()) {
    const [op = '', path] = [digString(operation, 'op'), digString(operation, 'path')];
    if (!OPERATIONS.includes(op) || path === undefined) {
      throw new Error(`operation ${index + 1} needs a "path", and an "op" among ${OPERATIONS.join(', ')}`);
    }
    if (['add', 'replace'].includes(op) && dig(operation, 'value') === undefined) {
      throw new Error(`operation ${index + 1} (${op} ${path}) has no "value"`);
    }
    // The library returns its errors.
    const [error] = applyPatch(patched, [operation as unknown as Operation]);
    if (error) throw new Error(`operation ${index + 1} (${op} ${path}) fails: ${error.message}`);
  }
  return patched;
}

function applyOne(document: Json, { path, target, type, body }: Patch): Json {
  try {
    if (Array.isArray(body)) return jsonPatch(document, body);
    return type === 'merge' ? mergePatch(document, body) : strategicPatch(document, body);
  } catch (error) {
    throw badPatch(path, `does not apply to ${target}: ${messageOf(error)}`);
  }
}

/** The document after the directory's patches for this target. Without a directory, it is the document itself. */
export async function applyPatches<Document extends object>(
  host: Pick<Host, 'files'>,
  directory: string | undefined,
  target: PatchTarget,
  document: Document,
  check?: KubeletCheck,
): Promise<Document> {
  if (directory === undefined) return document;
  const patches = (await readPatches(host.files, directory)).patches.filter((patch) => patch.target === target);
  // Through JSON, so that a field that is undefined is absent for a patch too.
  let patched: Json = toJson(document);
  for (const patch of patches) {
    const before = patched;
    patched = applyOne(before, patch);
    if (target === 'kubeletconfiguration') {
      patched = conformKubeletPatch(patch, before, patched, check);
      continue;
    }
    const spec = dig(patched, 'spec', 'template', 'spec') ?? dig(patched, 'spec');
    const problem = podSpecProblem(spec);
    if (problem) throw badPatch(patch.path, `makes ${target} invalid: ${problem}`);
  }
  return patched as Document;
}
