import { readContainerLog } from '../../cri/container-log.ts';
import type { Container } from '../../cri/types.ts';
import type { Finding } from '../../model/finding.ts';
import { MANIFESTS_DIR, type StaticPodName } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { parseLog, textOf } from '../logs/entries.ts';
import { lastError } from '../logs/exit-message.ts';
import { componentFinding } from './component-finding.ts';
import type { DiagnosisContext } from './context.ts';
import { explainNoPeers } from './etcd-peers.ts';
import type { KubeletLog } from './kubelet-log.ts';
import type { ProbeAnswer } from './manifest.ts';

const NOT_SYNCING =
  /^(Skipping pod synchronization|Container runtime (not ready|sanity check)|Unable to read config path)/;

/** Responses that waiting will not change: the probe is unauthorized, or its path does not exist. */
export function isRefusal({ status }: ProbeAnswer): boolean {
  return status === 400 || status === 401 || status === 404;
}

/** For a container that runs and fails the kubelet's probe. */
export async function explainProbe(
  context: DiagnosisContext,
  component: StaticPodName,
  container: Container,
  answer: ProbeAnswer,
): Promise<Finding> {
  const { url } = answer;
  const logPath = (await context.cri.containerStatus(container.id))?.logPath ?? '';
  if (isRefusal(answer)) {
    const anonymous = answer.status === 401;
    const fix = anonymous
      ? 'To block other anonymous requests, allow only /livez and /readyz in an --authentication-config file.'
      : 'Use an image whose version matches the manifest, or patch the probe.';
    return componentFinding(context, {
      component,
      id: 'component-probe-refused',
      what: `answers the kubelet's probe with ${answer.detail}, so the kubelet will keep killing it`,
      errorText: anonymous ? 'probes have no credentials, and --anonymous-auth is off' : `it does not serve ${url}`,
      evidence: { source: url, lines: [answer.detail] },
      fallback: [advice(fix)],
      logPath,
    });
  }
  const noPeers = component === 'etcd' ? await explainNoPeers(context.host) : undefined;
  if (noPeers) return noPeers;
  const lastLogged = lastError(parseLog(await readContainerLog(context.host, logPath, 64 << 10)).slice(-50));
  return componentFinding(context, {
    component,
    id: 'component-unhealthy',
    what: `is running but fails the kubelet's probe of ${url} (${answer.detail})${lastLogged ? '. Its last error' : ''}`,
    errorText: lastLogged && textOf(lastLogged),
    evidence: { source: logPath, lines: lastLogged?.lines ?? [] },
    fallback: [advice('On a slow host, wait. If its address or port was changed, patch its probes to match.')],
    logPath,
  });
}

/** For a manifest with no container, when the kubelet has logged no error about that pod. */
export function explainAbsence(context: DiagnosisContext, component: StaticPodName, log: KubeletLog): Promise<Finding> {
  const blocked = log.entries.slice(-50).findLast(({ message }) => NOT_SYNCING.test(message));
  return componentFinding(context, {
    component,
    id: 'pod-not-started',
    what: 'has a manifest, but the kubelet has not started it',
    errorText: blocked && textOf(blocked),
    evidence: { source: log.source, lines: blocked?.lines ?? [] },
  });
}

/** The kubelet logs its static pod path at startup. Undefined unless that is another directory. */
export async function explainOtherDirectory(context: DiagnosisContext, log: KubeletLog): Promise<Finding | undefined> {
  const entry = log.entries.findLast(({ message }) => message === 'Adding static pod path');
  const path = entry?.fields.path;
  if (!entry || !path) return undefined;
  const [read, written] = await Promise.all([path, MANIFESTS_DIR].map((one) => context.host.files.realPath(one)));
  // Another directory may hold links to the manifests.
  if (read === written || (await context.host.files.exists(`${path}/kube-apiserver.yaml`))) return undefined;
  return componentFinding(context, {
    component: 'kubelet',
    id: 'pod-not-started',
    what: `does not see the manifests in ${MANIFESTS_DIR}`,
    errorText: `its staticPodPath is ${path}`,
    evidence: { source: log.source, lines: entry.lines },
  });
}
