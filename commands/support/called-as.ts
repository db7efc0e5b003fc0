// Through a link named `kubeadm`, nodeboot answers as kubeadm in what scripts read.
import { basename } from 'node:path';
import { isSea } from 'node:sea';
import type { WordedRemedy } from '../../src/model/remedy.ts';

export const IS_KUBEADM = basename((isSea() ? process.argv0 : process.argv[1]) ?? '') === 'kubeadm';

/** The first word of each command that is printed, since a host may have only the link. */
export const PROGRAM = IS_KUBEADM ? 'kubeadm' : 'nodeboot';

export function withProgram(remedy: WordedRemedy): WordedRemedy {
  return { ...remedy, commands: remedy.commands.map((line) => line.replace(/(?<=^|^sh -c ')nodeboot(?= )/, PROGRAM)) };
}

/** What `kubeadm version` prints without `-o`: a Go struct, which some scripts search for `GitVersion:"…"`. */
export function kubeadmVersionLine(info: Record<string, string>): string {
  const fields = Object.entries(info).map(([name, value]) => `${name[0]?.toUpperCase()}${name.slice(1)}:"${value}"`);
  return `kubeadm version: &version.Info{${fields.join(', ')}}`;
}
