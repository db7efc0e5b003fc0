// A patch directory, under kubeadm's naming: target[suffix][+type].extension
import { basename, join } from 'node:path';
import type { Files } from '../host/files.ts';
import { failed, messageOf, type Failure } from '../model/failure.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import { isObject, type Json } from '../model/json.ts';
import { STATIC_PODS } from '../model/paths.ts';
import { fromYaml } from '../model/yaml.ts';

const TARGETS = [...STATIC_PODS, 'kubeletconfiguration', 'corednsdeployment', 'kubeproxydaemonset'] as const;
export type PatchTarget = (typeof TARGETS)[number];

const TYPES = ['strategic', 'merge', 'json'] as const;

export interface Patch {
  path: string;
  target: PatchTarget;
  type: (typeof TYPES)[number];
  body: Json;
}

export function badPatch(path: string, problem: string): Failure {
  return failed('patch-invalid', `The patch ${path} ${problem}.`);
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
  if (!type) throw badPatch(path, `has "${written}" after the + in its name, and not one of ${TYPES.join(', ')}`);
  return type;
}

function bodiesOf(path: string, text: string, type: Patch['type']): Json[] {
  const documents = text.replace(/^\uFEFF/, '').split(/^(?=---(?:\s|$))/m);
  return documents.flatMap((document, index) => {
    let body: unknown;
    try {
      // The blank lines stand for the documents before this one, so that an error gives the file's own line.
      body = fromYaml(documents.slice(0, index).join('').replace(/[^\n]/g, '') + document);
    } catch (error) {
      throw badPatch(path, `is not valid YAML or JSON: ${messageOf(error).split(/:?\n/)[0]}`);
    }
    if (body === null || body === undefined) return [];
    if (type === 'json' ? Array.isArray(body) : isObject(body)) return [body as Json];
    if (type === 'json') throw badPatch(path, 'is not a list of operations, as +json in its name says');
    throw badPatch(path, 'is not a mapping. A list of operations needs +json in the name of its file');
  });
}

/** The patches in the order in which they apply, and a warning for each file that is none. */
export async function readPatches(files: Files, directory: string): Promise<{ patches: Patch[]; ignored: Finding[] }> {
  if ((await files.stat(directory))?.type !== 'directory') {
    throw failed('patch-invalid', `The patch directory ${directory} does not exist, or is not a directory.`);
  }
  const patches: Patch[] = [];
  const ignored: Finding[] = [];
  for (const path of await filesBelow(files, directory)) {
    const target = TARGETS.find((known) => basename(path).startsWith(known));
    if (target && /\.(yaml|json)$/.test(path)) {
      const type = typeOf(path);
      const bodies = bodiesOf(path, (await files.read(path)) ?? '', type);
      patches.push(...bodies.map((body) => ({ path, target, type, body })));
    } else {
      const why = target ? 'does not end in .yaml or .json' : `begins with none of ${TARGETS.join(', ')}`;
      ignored.push(warningFinding('patch-ignored', `${path} is not applied: its name ${why}.`));
    }
  }
  return { patches, ignored };
}
