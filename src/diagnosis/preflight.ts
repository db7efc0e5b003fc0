import type { Context } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import type { InitSystem } from '../init-systems/contract.ts';
import type { NodeSettings } from '../model/config.ts';
import { Failure } from '../model/failure.ts';
import { isError, type Finding } from '../model/finding.ts';
import { isIgnored, isNamed } from '../model/ignored-checks.ts';
import { changedIf, type Outcome } from '../model/outcome.ts';
import { advice } from '../model/remedy.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';
import { inspect, knowsCluster, runChecks, type Stage } from './checks/all.ts';
import type { Inspection, Subject } from './checks/check.ts';
import { NO_PULLS, pullClusterImages, pullSandboxImage, type Pulls } from './checks/images.ts';
import { probeSandbox } from './checks/sandbox.ts';
import { Fixer, isFixable } from './fix/fixer.ts';

export interface PreflightSubject extends Subject {
  command: 'init' | 'join';
  stage: Stage;
  installed: InstalledFiles;
  fix: boolean;
  /** What the caller's own checks have found, so that all errors come together. */
  found?: Finding[];
}

/** Checks the host, mends it if asked to, and gets the images. Throws one `refused` failure with all that is wrong. */
export async function runPreflight(context: Context, subject: PreflightSubject): Promise<Outcome> {
  const fixer = new Fixer(context, subject.installed);
  let inspection: Inspection;
  let findings: Finding[];
  // One mended fault can uncover the next: a runtime that is started at last may have its CRI plugin off.
  do {
    inspection = inspect(context.host, subject);
    findings = [...(await runChecks(inspection, subject.stage)), ...(subject.found ?? [])];
  } while (mayFix(context, subject, findings) && (await fixer.mend(inspection, toFix(subject, findings))));
  // A preview has changed nothing, so there its checks still find what it would have mended.
  enforceChecks(
    context,
    subject,
    context.host.isPreview ? findings.filter((finding) => !fixer.hasFixed(finding)) : findings,
  );

  const pulls = await prepareRuntime(context, inspection, subject, findings);
  enforceChecks(context, subject, pulls.findings);
  return changedIf([fixer.changed, pulls.pulled]);
}

/** The checks that still apply to a node that is made. It changes nothing. */
export function inspectHost(host: Host, init: InitSystem, settings: NodeSettings): Promise<Finding[]> {
  const { node, localAPIEndpoint } = settings;
  const subject = { node, localAPIEndpoint, cluster: settings, init, origins: [], resuming: true, finished: true };
  return runChecks(inspect(host, { command: 'doctor', ...subject }), 'all');
}

function isOuterRuntime({ id }: Finding): boolean {
  return id === 'runtime-outside-host';
}

function mayFix({ host }: Context, { fix }: PreflightSubject, findings: Finding[]): boolean {
  return fix && (host.isPreview || !findings.some(({ id }) => id === 'not-root'));
}

/** Whoever names a check to ignore wants that thing left as it is. */
function toFix(subject: Subject, findings: Finding[]): Finding[] {
  return findings.filter(({ check }) => !isNamed(subject.node, check));
}

/**
 * Reports warnings and ignored errors, and refuses with the rest. A preview reports those too and goes on, to exit with
 * status 2 at its end. `fix` is false where --fix could be added.
 */
export function enforceChecks(
  { host, report }: Context,
  subject: Pick<PreflightSubject, 'node'> & { fix?: boolean },
  findings: Finding[],
): void {
  const errors: Finding[] = [];
  for (const found of findings) {
    const hint =
      subject.fix === false && found.remedies.some(isFixable) ? [advice('Or add --fix, which does this for you.')] : [];
    const finding = { ...found, remedies: [...found.remedies, ...hint] };
    if (!isError(finding)) report(finding);
    else if (isIgnored(subject.node, finding.check)) report({ ...finding, severity: 'warning' });
    else if (host.isPreview) report(finding);
    else errors.push(finding);
  }
  if (errors.length > 0) throw new Failure('refused', errors);
}

async function prepareRuntime(
  context: Context,
  inspection: Inspection,
  { stage, finished }: PreflightSubject,
  findings: Finding[],
): Promise<Pulls> {
  if (finished || findings.some(isOuterRuntime) || !(await inspection.runtime()).status) return NO_PULLS;
  const sandbox = stage === 'cluster' ? Promise.resolve(NO_PULLS) : prepareSandbox(context, inspection);
  if (inspection.node.imagePullSerial) await sandbox;
  const images = stage !== 'host' && knowsCluster(inspection) ? pullClusterImages(context, inspection) : NO_PULLS;
  const results = await Promise.all([images, sandbox]);
  return { pulled: results.some(({ pulled }) => pulled), findings: results.flatMap((result) => result.findings) };
}

async function prepareSandbox(context: Context, inspection: Inspection): Promise<Pulls> {
  const { pulled, findings } = await pullSandboxImage(context, inspection);
  // A worker would look well without ever running a pod. A control plane's static pods prove the runtime soon enough,
  // so there the probe is only the way to get a sandbox image that the runtime does not name.
  const imageIsUnknown = (await inspection.runtime()).status?.settings.sandboxImage === undefined;
  if ((!inspection.localAPIEndpoint || imageIsUnknown) && !findings.some(isError)) {
    await context.host.settle(async () => void findings.push(...(await probeSandbox(inspection))));
  }
  return { pulled, findings };
}
