import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

interface Manifest {
  name: string;
  version: string;
  license?: string;
  author?: string | { name: string };
}

/** The licence of every npm package that one of the bundle's input files belongs to. */
export function bundledNotices(inputs: string[], root: string): string {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const notices = [...folders].map((folder) => packageNotice(resolve(root, folder))).toSorted();
  return ['nodeboot includes the following software.\n', ...new Set(notices)].join('\n');
}

export function notice(title: string, text: string): string {
  return `${title}\n${'='.repeat(title.length)}\n\n${text.trim()}\n`;
}

function packageNotice(folder: string): string {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as Manifest;
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8'));
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, but states no licence.`);

  const by = typeof author === 'object' ? author.name : author;
  const stated = `${by ? `By ${by}. ` : ''}The package names this licence and carries no text of it.`;
  return notice(`${name} ${version}${license ? `, ${license}` : ''}`, texts.join('\n') || stated);
}
