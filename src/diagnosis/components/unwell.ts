import { readContainerLog } from '../../cri/container-log.ts';
import type { Container } from '../../cri/types.ts';
import type { Finding } from '../../model/finding.ts';
import { MANIFESTS_DIR, type StaticPodName } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { parseLog, wordsOf } from '../logs/entries.ts';
import { lastComplaint } from '../logs/exit-message.ts';
import { componentFinding } from './component-finding.ts';
import type { DiagnosisContext } from './context.ts';
import { READ_KUBELET_LOG, type KubeletLog } from './kubelet-log.ts';
import type { ProbeAnswer } from './manifest.ts';

/** Answers that no amount of waiting changes: the probe is not let in, or asks for what is not there. */
export function isRefusal({ status }: ProbeAnswer): boolean {
  return status === 400 || status === 401 || status === 404;
}

/** For a container that runs and fails the kubelet's probe. */
export async function explainProbe(
  scene: DiagnosisContext,
  component: StaticPodName,
  container: Container,
  probe: { url: string; answer: ProbeAnswer },
): Promise<Finding> {
  const { url, answer } = probe;
  const logPath = (await scene.cri.containerStatus(container.id))?.logPath ?? '';
  const look = { kind: 'inspect' as const, argv: ['tail', '-n', '50', logPath] };
  if (isRefusal(answer)) {
    const anonymous = answer.status === 401;
    return componentFinding(scene, {
      component,
      id: 'component-probe-refused',
      what: `answers the kubelet's probe with ${answer.detail}, so the kubelet will keep killing it`,
      words: anonymous ? 'probes carry no credentials, and --anonymous-auth is off' : `it does not serve ${url}`,
      evidence: { source: url, lines: [answer.detail] },
      fallback: [
        advice(
          anonymous
            ? 'To keep other anonymous requests out, allow only /livez and /readyz in an --authentication-config file.'
            : 'Use an image of the version that the manifest is for, or patch the probe.',
        ),
      ],
      look,
    });
  }
  const complaint = lastComplaint(parseLog(await readContainerLog(scene.host, logPath, 64 << 10)).slice(-50));
  return componentFinding(scene, {
    component,
    id: 'component-unhealthy',
    what: `runs but fails the kubelet's probe of ${url} (${answer.detail})${complaint ? '. Its last complaint' : ''}`,
    words: complaint && wordsOf(complaint),
    evidence: { source: logPath, lines: complaint?.lines ?? [] },
    fallback: [advice('On a slow host, wait. If its address or port was changed, patch its probes to match.')],
    look,
  });
}

/** For a manifest of which nothing has come, where the kubelet names no error of that pod. */
export function explainAbsence(scene: DiagnosisContext, component: StaticPodName, log: KubeletLog): Promise<Finding> {
  const blocked = log.entries
    .slice(-50)
    .findLast(({ message }) =>
      /^(Skipping pod synchronization|Container runtime (not ready|sanity check)|Unable to read config path)/.test(
        message,
      ),
    );
  return componentFinding(scene, {
    component,
    id: 'pod-not-started',
    what: 'has a manifest, but the kubelet has not started it',
    words: blocked && wordsOf(blocked),
    evidence: { source: log.source, lines: blocked?.lines ?? [] },
    look: READ_KUBELET_LOG,
  });
}

/** A kubelet says as it starts where it reads manifests. Undefined unless that is somewhere else. */
export async function explainOtherDirectory(scene: DiagnosisContext, log: KubeletLog): Promise<Finding | undefined> {
  const entry = log.entries.findLast(({ message }) => message === 'Adding static pod path');
  const path = entry?.fields.path;
  if (!entry || !path) return undefined;
  const [read, written] = await Promise.all([path, MANIFESTS_DIR].map((one) => scene.host.files.realPath(one)));
  // Another directory may hold links to the manifests.
  if (read === written || (await scene.host.files.exists(`${path}/kube-apiserver.yaml`))) {
    return undefined;
  }
  return componentFinding(scene, {
    component: 'kubelet',
    id: 'pod-not-started',
    what: `does not see the manifests in ${MANIFESTS_DIR}`,
    words: `its staticPodPath is ${path}`,
    evidence: { source: log.source, lines: entry.lines },
    look: READ_KUBELET_LOG,
  });
}
