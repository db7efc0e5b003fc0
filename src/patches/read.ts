// A patch directory, under kubeadm's naming: target[suffix][+type].extension
import { basename, join, relative } from 'node:path';
import type { Files } from '../host/files.ts';
import { failed, messageOf, type Failure } from '../model/failure.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import { isObject, type Json } from '../model/json.ts';
import { STATIC_PODS } from '../model/paths.ts';
import { advice, type Remedy } from '../model/remedy.ts';
import { fromYaml } from '../model/yaml.ts';

const TARGETS = [...STATIC_PODS, 'kubeletconfiguration', 'corednsdeployment', 'kubeproxydaemonset'] as const;
export type PatchTarget = (typeof TARGETS)[number];

const TYPES = ['strategic', 'merge', 'json'] as const;

export interface Patch {
  path: string;
  target: PatchTarget;
  type: (typeof TYPES)[number];
  body: Json;
  /** The body as it is written, and how many lines of its file come before it. */
  text: string;
  linesBefore: number;
}

export function badPatch(path: string, problem: string, ...remedies: Remedy[]): Failure {
  return failed('patch-invalid', `The patch ${path} ${problem}.`, { remedies });
}

/** In lexical order, through subdirectories. Links to directories are not followed, so there can be no loop. */
async function filesBelow(files: Files, directory: string): Promise<string[]> {
  const found: string[] = [];
  for (const name of await files.list(directory)) {
    const path = join(directory, name);
    if ((await files.lstat(path))?.type === 'directory') found.push(...(await filesBelow(files, path)));
    else if ((await files.stat(path))?.type === 'file') found.push(path);
  }
  return found;
}

function typeOf(path: string): Patch['type'] {
  const written = /\+(.*)\.\w+$/.exec(basename(path))?.[1] ?? 'strategic';
  const type = TYPES.find((known) => written.startsWith(known));
  if (!type) throw badPatch(path, `has "${written}" after the + in its name, which must be one of ${TYPES.join(', ')}`);
  return type;
}

function bodiesOf(path: string, text: string, type: Patch['type']): Pick<Patch, 'body' | 'text' | 'linesBefore'>[] {
  const documents = text.replace(/^\uFEFF/, '').split(/^(?=---(?:\s|$))/m);
  let nextLine = 0;
  return documents.flatMap((document) => {
    const linesBefore = nextLine;
    nextLine += document.split('\n').length - 1;
    if (/^---\s*$/.test(document)) return [];
    let body: unknown;
    try {
      body = fromYaml(document);
    } catch (error) {
      const [problem = ''] = messageOf(error).split(/:?\n/);
      const placed = problem.replace(/(?<=at line )\d+/, (line) => String(linesBefore + Number(line)));
      throw badPatch(path, `is not valid YAML or JSON: ${placed}`);
    }
    if (body === null || body === undefined) return [];
    if (type === 'json' ? Array.isArray(body) : isObject(body))
      return [{ body: body as Json, text: document, linesBefore }];
    if (type === 'json') throw badPatch(path, 'has +json in its name, but is not a list of operations');
    throw badPatch(path, 'is not a mapping. A list of operations needs +json in the name of its file');
  });
}

/** Hidden files, such as an editor's swap file or a repository's settings, are not meant as patches. */
function looksLikePatch(path: string): boolean {
  return /\.(ya?ml|json)$/i.test(path) && !/(^|\/)\./.test(path);
}

function suggestedName(name: string): string {
  const [, stem = '', type = '', extension] = /^([^+]*)(\+.*)?\.(\w+)$/.exec(name.toLowerCase()) ?? [];
  const letters = (text: string): string => text.replace(/[^a-z]/g, '');
  const meant = TARGETS.find((known) =>
    letters(stem).includes(letters(known.replace(/^kube-|configuration|deployment|daemonset/, ''))),
  );
  const start = TARGETS.some((known) => stem.startsWith(known)) ? stem : (meant ?? `TARGET-${stem}`);
  return `${start}${type}.${extension === 'json' ? 'json' : 'yaml'}`;
}

function targetOf(path: string): PatchTarget | undefined {
  return TARGETS.find((known) => basename(path).startsWith(known));
}

function isPatch(path: string): boolean {
  return targetOf(path) !== undefined && /\.(yaml|json)$/.test(path);
}

/** The files that apply, by their names alone. */
export async function patchFiles(files: Files, directory: string): Promise<string[]> {
  return (await filesBelow(files, directory)).filter(isPatch);
}

/** The patches in the order in which they apply, and a warning for each other file. */
export async function readPatches(files: Files, directory: string): Promise<{ patches: Patch[]; ignored: Finding[] }> {
  if ((await files.stat(directory))?.type !== 'directory') {
    throw failed('patch-invalid', `The patch directory ${directory} does not exist, or is not a directory.`, {
      remedies: [
        advice(
          'Correct the path, or restore the directory. A node remembers its patches: to replace them, run nodeboot reconfigure --patches with another directory, which may be empty.',
        ),
      ],
    });
  }
  const patches: Patch[] = [];
  const ignored: Finding[] = [];
  for (const path of await filesBelow(files, directory)) {
    const target = targetOf(path);
    if (target && isPatch(path)) {
      const type = typeOf(path);
      const bodies = bodiesOf(path, (await files.read(path)) ?? '', type);
      patches.push(...bodies.map((body) => ({ path, target, type, ...body })));
      continue;
    }
    const why = target ? 'does not end in .yaml or .json' : `does not begin with one of ${TARGETS.join(', ')}`;
    if (looksLikePatch(relative(directory, path))) {
      const fix = `Rename it, for example to ${suggestedName(basename(path))}, or move it out of ${directory}.`;
      throw badPatch(path, `would not be applied: its name ${why}`, advice(fix));
    }
    ignored.push(warningFinding('patch-ignored', `${path} is not applied: its name ${why}.`));
  }
  return { patches, ignored };
}
