import { errorFinding, type Evidence, type Finding } from '../../model/finding.ts';
import type { FindingId } from '../../model/findings/catalog.ts';
import { advice, inspect, type Remedy } from '../../model/remedy.ts';
import { withRootCause } from '../system/root-cause.ts';
import { TITLES, type ComponentName, type DiagnosisContext } from './context.ts';
import { recognize } from './known-messages.ts';
import { locateSetting } from './locate-setting.ts';
import { withProxy } from './proxied-request.ts';

export const READ_KUBELET_LOG: Remedy = { kind: 'read-log', service: 'kubelet' };

interface ComponentFault {
  component: ComponentName;
  /** Used unless a known message gives a more specific id. */
  id: FindingId;
  /** Follows the component's name: "exits as it starts". */
  what: string;
  /** From its own log, or the kubelet's. */
  errorText?: string;
  evidence: Evidence;
  /** Used unless a known message gives remedies. */
  fallback?: Remedy[];
  /** The container's log. Without it, the finding points to the kubelet's. */
  logPath?: string;
}

const MAX_WORDS = 400;
const MAX_LINE = 1000;
const MAX_LINES = 10;

/** Builds a finding from a component's error, the setting that caused it, and the remedies. */
export async function componentFinding(context: DiagnosisContext, fault: ComponentFault): Promise<Finding> {
  const { component, what, errorText = '', evidence, fallback = [], logPath } = fault;
  const [known, place] = await Promise.all([
    recognize(context, fault.id, errorText),
    locateSetting(context, component, errorText),
  ]);
  const detail = errorText ? `: ${shorten(tidy(errorText), MAX_WORDS)}` : '';
  const lines = evidence.lines.slice(-MAX_LINES).map((line) => shorten(line, MAX_LINE));
  // The port may be right, and removing its flag would break the component.
  const settingAdvice = known.id === 'component-port-taken' ? 'The port is set by' : 'Correct or remove';
  const finding = errorFinding(known.id ?? fault.id, `${TITLES[component]} ${what}${detail}.`, {
    evidence: lines.length > 0 ? [{ ...evidence, lines }] : [],
    remedies: [
      // An expired certificate is no fault of the setting that leads to it.
      ...(place && !errorText?.includes('certificate has expired') ? [advice(`${settingAdvice} ${place}.`)] : []),
      ...(known.remedies.length > 0 ? known.remedies : fallback),
      logPath === undefined ? READ_KUBELET_LOG : inspect('tail', '-n', '50', logPath),
    ],
  });
  return withRootCause(context.host, await withProxy(context.host, component, finding));
}

/** For a problem that may resolve itself. */
export function asWarning(finding: Finding): Finding {
  return { ...finding, severity: 'warning' };
}

function tidy(errorText: string): string {
  const isBalanced = errorText.split('"').length % 2 === 1;
  return errorText
    .replaceAll(/rpc error: code = \w+ desc = /g, '')
    .replace(/^Error: /, '')
    .replace(/(: unknown)?["\s.]{0,4}$/, (end) => (isBalanced && end.includes('"') ? '"' : ''));
}

/** Keeps more of the end, where Go puts the root cause. Cuts whole words, so that no partial secret escapes masking. */
function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = text.slice(0, length / 3).replace(/\S*$/, '');
  return `${head}…${text.slice(-length * (2 / 3)).replace(/^\S*/, '')}`;
}
