import { milliseconds } from '../../model/duration.ts';
import { failed } from '../../model/failure.ts';
import { listNames } from '../../model/names.ts';
import { STATIC_PODS } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { inspect } from '../../model/remedy.ts';
import type { Credential } from '../../pki/credentials.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';
import { requireHealthyPeers } from '../peer-health.ts';
import { credentialsOf, hasExpired, isKubeletCredential, KUBELET_CLIENT } from '../renew/due.ts';
import { selfSignedPath } from '../renew/kubelet.ts';
import type { Renewed } from '../renew/prepare.ts';
import { runNodeboot, type Duty, type MaintainContext } from './duty.ts';

/** A kubelet that works has replaced its client certificate by the time that a tenth of its life is left. */
const KUBELET_SHARE = 1 / 20;
/** Certificates that were issued together are renewed together. */
const SLACK_MS = 60_000;

/** How long before it expires a certificate is renewed. */
function marginOf(credential: Credential, validity: string): number {
  const { notBefore = 0, notAfter = 0 } = credential.certificate ?? {};
  return isKubeletCredential(credential) ? (notAfter - notBefore) * KUBELET_SHARE : milliseconds(validity) / 2;
}

async function findDue(context: MaintainContext): Promise<{ due: Credential[]; withinMs: number }> {
  const { host, settings, installed } = context;
  const all = await credentialsOf(host, settings, selfSignedPath(settings, installed.kubeletConfig));
  const dueFor = (validity: string): Credential[] =>
    all.filter((one) => (one.certificate?.notAfter ?? Infinity) - host.clock.now() < marginOf(one, validity));
  let validity = settings.cluster.certificateValidityPeriod;
  // A renewal uses the stored period, which another control plane may have changed.
  if (dueFor(validity).length > 0) {
    const stored = await attemptRead(async () => readStoredSettings(await context.api()));
    validity = stored.value?.cluster.certificateValidityPeriod ?? validity;
  }
  const due = dueFor(validity);
  return { due, withinMs: Math.max(0, ...due.map((one) => marginOf(one, validity))) + SLACK_MS };
}

/** The node is then down already, and the others may be waiting for it. */
async function isLockedOut(context: MaintainContext): Promise<boolean> {
  return hasExpired(
    context.host,
    (await findDue(context)).due.filter((one) => !isKubeletCredential(one)),
  );
}

export const certificatesDuty: Duty = {
  subject: 'CertificateRenewal',
  resumes: 'certs renew',
  isWanted: ({ nodeboot }) => nodeboot?.renewCertificates === true,
  isDue: async (context) => (await findDue(context)).due.length > 0,
  isUrgent: isLockedOut,
  longestRetryMs: ({ cluster }) => milliseconds(cluster.certificateValidityPeriod) / 20,
  async run(context) {
    const { settings, resumes } = context;
    const { due, withinMs } = await findDue(context);
    if (!resumes && !(await isLockedOut(context)))
      await requireHealthyPeers(context, await context.api(), settings, [...STATIC_PODS]);
    const args = ['certs', 'renew', 'all', `--if-expiring-within=${Math.ceil(withinMs / 1000)}s`];
    const { renewed } = await runNodeboot<{ renewed: Renewed[] }>(context, args);
    const left = due.filter(({ name }) => !renewed.some((one) => one.name === name) && name !== KUBELET_CLIENT);
    if (left.length > 0) {
      throw failed('certificate-expiring', `${listNames(left.map(({ name }) => name))} could not be renewed.`, {
        remedies: [inspect('nodeboot', 'certs', 'check-expiration')],
      });
    }
    return renewed.length > 0 ? `Renewed ${renewed.map(({ name }) => name).join(', ')}.` : 'Finished the last renewal.';
  },
};
