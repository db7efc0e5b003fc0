import { errorFinding, type Evidence, type Finding } from '../../model/finding.ts';
import type { FindingId } from '../../model/findings/catalog.ts';
import { advice, type Remedy } from '../../model/remedy.ts';
import { recognise } from '../rules/known-messages.ts';
import { TITLES, type ComponentName, type DiagnosisContext } from './context.ts';
import { locateSetting } from './locate-setting.ts';

export interface ComponentFault {
  component: ComponentName;
  /** Unless a rule knows the words. */
  id: FindingId;
  /** Follows the component's name: "exits as it starts". */
  what: string;
  /** Its own account, or the kubelet's. */
  words?: string;
  evidence: Evidence;
  /** Unless a rule knows the words. */
  fallback?: Remedy[];
  look: Remedy;
}

const MAX_WORDS = 400;
const MAX_LINE = 1000;
const MAX_LINES = 10;

/** The one shape of a finding about a component: its own words, the line that caused them, and what to do. */
export async function componentFinding(scene: DiagnosisContext, fault: ComponentFault): Promise<Finding> {
  const { component, what, words = '', evidence, fallback = [], look } = fault;
  const [known, place] = await Promise.all([recognise(scene, fault.id, words), locateSetting(scene, component, words)]);
  const account = words ? `: ${shorten(tidy(words), MAX_WORDS)}` : '';
  const lines = evidence.lines.slice(-MAX_LINES).map((line) => shorten(line, MAX_LINE));
  return errorFinding(known.id ?? fault.id, `${TITLES[component]} ${what}${account}.`, {
    evidence: lines.length > 0 ? [{ source: evidence.source, lines }] : [],
    remedies: [
      ...(place ? [advice(`Correct or remove ${place}.`)] : []),
      ...(known.remedies.length > 0 ? known.remedies : fallback),
      look,
    ],
  });
}

/** For a cause that may yet heal. */
export function asWarning(finding: Finding): Finding {
  return { ...finding, severity: 'warning' };
}

function tidy(words: string): string {
  return words
    .replaceAll(/rpc error: code = \w+ desc = /g, '')
    .replace(/^Error: /, '')
    .replace(/(: unknown)?["\s.]{0,4}$/, (end) => (isBalanced(words) && end.includes('"') ? '"' : ''));
}

function isBalanced(words: string): boolean {
  return words.split('"').length % 2 === 1;
}

/** Go wraps errors from the outside in, so the end says the most. Whole words go, lest half a secret escape its mask. */
function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = text.slice(0, length / 3).replace(/\S*$/, '');
  return `${head}…${text.slice(-length * (2 / 3)).replace(/^\S*/, '')}`;
}
