import type { Finding } from '../../model/finding.ts';
import { componentFindings } from '../../model/findings/components.ts';
import { manifestPath, type StaticPodName } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { textOf, unquote, type LogEntry } from '../logs/entries.ts';
import { errorKindOf } from '../logs/exit-message.ts';
import { componentFinding } from './component-finding.ts';
import type { DiagnosisContext } from './context.ts';

interface Kind {
  id: keyof typeof componentFindings;
  what: string;
  /** How many such attempts show that it will not resolve itself. */
  conclusiveAfter: number;
}

/** An attempt to start a pod that failed before any container ran. Only the kubelet's log records these. */
interface StartError extends Kind {
  errorText: string;
  podUid?: string;
  entry: LogEntry;
}

const MANIFEST: Kind = {
  id: 'pod-manifest-refused',
  what: 'has a manifest that the kubelet rejects',
  conclusiveAfter: 1,
};
const ADMISSION: Kind = { id: 'pod-not-admitted', what: 'is not admitted by the kubelet', conclusiveAfter: 1 };
const VOLUME: Kind = { id: 'pod-volume-fails', what: 'has a volume that cannot be mounted', conclusiveAfter: 3 };
const IMAGE: Kind = { id: 'pod-image-unavailable', what: 'cannot get its image', conclusiveAfter: 2 };
const SANDBOX: Kind = { id: 'pod-sandbox-fails', what: 'cannot get a pod sandbox', conclusiveAfter: 2 };
const OTHER: Kind = { id: 'pod-not-started', what: 'cannot be started by the kubelet', conclusiveAfter: 3 };

const BY_REASON: Record<string, Kind | undefined> = {
  ErrImagePull: IMAGE,
  ErrImageNeverPull: { ...IMAGE, conclusiveAfter: 1 },
  InvalidImageName: { ...IMAGE, conclusiveAfter: 1 },
  CreatePodSandboxError: SANDBOX,
  CreateContainerError: { ...OTHER, conclusiveAfter: 2 },
  CreateContainerConfigError: { ...OTHER, conclusiveAfter: 1 },
};
// A back-off is not an attempt, and a container that failed to run has its own status.
const NOT_AN_ATTEMPT = /BackOff$|^RunContainerError$|^KillContainerError$|^KillPodSandboxError$/;
export const SLOW_HOST =
  /timed out|timeout|deadline exceeded|context canceled|is reserved|too many requests|(?<!temporarily )unavailable/i;
// Files that the runtime itself creates and removes.
const RUNTIME_FILES = /\/(sys|proc)\/|\/(containerd|crio|containers)\/|\.sock/;

export function startErrorsOf(entries: LogEntry[], component: StaticPodName, nodeName: string): StartError[] {
  const pod = `${component}-${nodeName}`;
  return entries.flatMap((entry) => {
    const found = recognize(entry, pod, manifestPath(component));
    if (!found) return [];
    const [kind, errorText] = found;
    const podUid = entry.fields.podUID ?? /\(UID: "(\w+)"\)/.exec(entry.message)?.[1];
    return { ...kind, conclusiveAfter: attemptsToConclude(kind, errorText), errorText, podUid, entry };
  });
}

function attemptsToConclude(kind: Kind, errorText: string): number {
  if (kind.conclusiveAfter === 1) return 1;
  if (SLOW_HOST.test(errorText)) return Infinity;
  const isSetting = kind === SANDBOX && errorKindOf(errorText) === 'configuration' && !RUNTIME_FILES.test(errorText);
  return isSetting ? 1 : kind.conclusiveAfter;
}

function recognize(entry: LogEntry, pod: string, manifest: string): [Kind, string] | undefined {
  const { message, fields } = entry;
  const { err = '' } = fields;
  if (entry.level === 'error' && (fields.path === manifest || err.includes(`config file "${manifest}"`))) {
    return [MANIFEST, err.replace(/^can't process config file "[^"]*": /, '')];
  }
  const mount = `${message} ${err}`.indexOf('MountVolume.');
  if (entry.level === 'error' && mount >= 0 && textOf(entry).includes(`pod "${pod}"`)) {
    return [VOLUME, textOf(entry).replace(/^.*?MountVolume\.\w+ failed for (volume "[^"]*").*? : /, '$1: ')];
  }
  if (fields.pod !== `kube-system/${pod}`) return undefined;
  if (/^(Pod admission denied|Failed to admit pod)/.test(message)) {
    return [ADMISSION, fields.message ?? fields.err ?? message];
  }
  if (!message.startsWith('Error syncing pod')) return undefined;
  const [, reason = '', detail] = /^failed to "\w+" for "[^"]*" with (\w+): (".*")$/s.exec(err) ?? [];
  if (NOT_AN_ATTEMPT.test(reason)) return undefined;
  const errorText = detail ? unquote(detail).replace(/^Failed to create sandbox for pod "[^"]*": /, '') : err;
  return [BY_REASON[reason] ?? OTHER, errorText];
}

export function explainStartError(
  context: DiagnosisContext,
  component: StaticPodName,
  { id, what, errorText, entry }: StartError,
  source: string,
): Promise<Finding> {
  const fallback = [advice(componentFindings[id].fix)];
  const evidence = { source, lines: entry.lines };
  return componentFinding(context, { component, id, what, errorText, evidence, fallback });
}
