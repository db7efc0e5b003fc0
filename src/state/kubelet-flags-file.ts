// Reads and edits kubeadm-flags.env, tolerating manual edits: comments, other variables, quoting and line breaks.
import { parseArguments } from '../model/arguments.ts';
import type { Argument } from '../model/config.ts';

const ASSIGNMENT = /^([ \t]*(?:export[ \t]+)?KUBELET_KUBEADM_ARGS=)("(?:[^"\\]|\\[^])*"|'[^']*'|(?!["']).*)/gm;

/** The words of the variable, escaped as within double quotes. Undefined where the text does not set it. */
export function flagWords(text: string): string[] | undefined {
  const value = [...text.matchAll(ASSIGNMENT)].at(-1)?.[2];
  if (value === undefined) return undefined;
  const inner = /^["']/.test(value) ? value.slice(1, -1) : value;
  const escaped = value.startsWith("'") ? inner.replace(/["$\\`]/g, '\\$&') : inner.replace(/\\\r?\n/g, '');
  return escaped.split(/\s+/).filter((word) => word !== '');
}

export function argumentsOfWords(words: string[]): Argument[] {
  return parseArguments(words.map((word) => word.replace(/\\(["$\\`])/g, '$1')));
}

/** Replaces the variable's words, and preserves the rest of the text. */
export function withFlagWords(text: string, words: string[]): string {
  const last = [...text.matchAll(ASSIGNMENT)].at(-1);
  if (!last) throw new Error('the text does not set KUBELET_KUBEADM_ARGS');
  const [whole, lead = ''] = last;
  return `${text.slice(0, last.index)}${lead}"${words.join(' ')}"${text.slice(last.index + whole.length)}`;
}
