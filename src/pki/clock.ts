// A certificate that is signed while the clock is behind may expire as soon as the clock is corrected.
import type { Host } from '../host/host.ts';
import { BUILD_DATE } from '../model/build-date.ts';
import type { NodeSettings } from '../model/config.ts';
import { timestamp } from '../model/duration.ts';
import { errorFinding, type Finding } from '../model/finding.ts';
import { isIgnored } from '../model/ignored-checks.ts';
import { advice, inspect, type Remedy } from '../model/remedy.ts';
import { readCredentials } from './credentials.ts';

const CLOCK_CHECK = 'Clock';
export const SET_CLOCK: Remedy[] = [advice('Set the clock, and keep it synchronized with NTP.'), inspect('date', '-u')];

/** A hardware clock that keeps local time is off by hours, which is harmless here. */
const BUILD_DATE_SLACK_MS = 24 * 3600_000;

export interface Lifetime {
  now: number;
  validForMs: number;
  /** By default, a little before `now`. */
  notBefore?: number;
  /** Set when the user has chosen to ignore the clock check. */
  trustClock?: boolean;
}

/** The certificate that a new one replaces. */
interface Predecessor {
  name: string;
  notBefore: number;
}

export function lifetimeFromNow(host: Host, { node }: Pick<NodeSettings, 'node'>, validForMs: number): Lifetime {
  return { now: host.clock.now(), validForMs, trustClock: isIgnored(node, CLOCK_CHECK) };
}

/** An error if `now` is known to be in the past. */
export function checkClock(now: number, predecessor?: Predecessor): Finding[] {
  const behind = (what: string, ...remedies: Remedy[]): Finding[] => {
    const cause = `The clock says ${timestamp(now)}, which is before ${what}. Certificates signed now would expire early.`;
    return [errorFinding('clock-skew', cause, { remedies: [...SET_CLOCK, ...remedies], check: CLOCK_CHECK })];
  };
  if (now < BUILD_DATE - BUILD_DATE_SLACK_MS) return behind(`this nodeboot was built (${timestamp(BUILD_DATE)})`);
  if (!predecessor || now >= predecessor.notBefore) return [];
  return behind(
    `${predecessor.name} became valid (${timestamp(predecessor.notBefore)})`,
    advice(
      'If the clock is right and that date is wrong, remove the file and run `nodeboot reconfigure` to regenerate it.',
    ),
  );
}

/** The preflight check of commands that may sign. It compares the clock with the node's newest certificate. */
export async function checkClockForSigning(
  { files, clock }: Host,
  { cluster }: Pick<NodeSettings, 'cluster'>,
  kubeconfigDir?: string,
): Promise<Finding[]> {
  const newest = (await readCredentials(files, cluster, kubeconfigDir))
    .flatMap(({ kind, path, certificate }) =>
      certificate && kind !== 'authority' ? { name: path, notBefore: certificate.notBefore } : [],
    )
    .toSorted((one, other) => one.notBefore - other.notBefore)
    .at(-1);
  return checkClock(clock.now(), newest);
}
