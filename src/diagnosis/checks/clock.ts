import { describeDuration, timestamp } from '../../model/duration.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { readCertificates, validityAt } from '../../pki/certificate.ts';
import { checkClock, SET_CLOCK } from '../../pki/clock.ts';
import type { CheckContext, ClusterCheckContext } from './context.ts';

const TOLERATED_SKEW_MS = 30_000;

/** A board without a clock battery boots in the past. That is an error only on a control plane, which signs. */
export async function checkClockIsSet({ host, localAPIEndpoint }: CheckContext): Promise<Finding[]> {
  return checkClock(host.clock.now()).map((found) => (localAPIEndpoint ? found : { ...found, severity: 'warning' }));
}

export async function checkClockAgainstCa({ host, cluster, clusterCa }: ClusterCheckContext): Promise<Finding[]> {
  const path = `${cluster.cluster.certificatesDir}/ca.crt`;
  const authorities = readCertificates(clusterCa ?? (await host.files.read(path)));
  const now = host.clock.now();
  const [first] = authorities;
  if (!first || authorities.some((authority) => validityAt(authority, now) === 'valid')) return [];
  const ca = `The cluster's CA${clusterCa === undefined ? ` (${path})` : ''}`;
  if (now < first.notBefore) {
    const cause = `${ca} is not valid until ${timestamp(first.notBefore)}, and this host's clock says ${timestamp(now)}.`;
    return [errorFinding('clock-skew', cause, { remedies: SET_CLOCK })];
  }
  const cause = `${ca} expired on ${timestamp(first.notAfter)}, and this host's clock says ${timestamp(now)}.`;
  const remedies = [advice('Check the clock. If it is right, the cluster needs a new CA.')];
  return [errorFinding('ca-out-of-date', cause, { remedies })];
}

/** Every response has a Date header, so this needs no credentials and trusts nothing else in it. */
export async function checkClockAgainstApi({ host, apiServerEndpoint }: ClusterCheckContext): Promise<Finding[]> {
  if (apiServerEndpoint === undefined) return [];
  const url = `https://${apiServerEndpoint}/version`;
  const { headers } = await host.network.request({ url, tls: { insecure: true }, timeoutMs: 1000 });
  const ahead = host.clock.now() - Date.parse(headers['date'] ?? '');
  if (!(Math.abs(ahead) > TOLERATED_SKEW_MS)) return [];
  const by = describeDuration(Math.round(Math.abs(ahead) / 1000) * 1000);
  const cause = `This host's clock is ${by} ${ahead > 0 ? 'ahead of' : 'behind'} the API server's, so new certificates and tokens may be rejected.`;
  return [warningFinding('clock-skew', cause, { remedies: SET_CLOCK })];
}
