import type { Context } from '../host/context.ts';
import { Failure } from '../model/failure.ts';
import { isError, type Finding } from '../model/finding.ts';
import { isIgnored, isNamed } from '../model/ignored-checks.ts';
import { changedIf, type Outcome } from '../model/outcome.ts';
import { advice } from '../model/remedy.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';
import { runChecks, type Stage } from './checks/all.ts';
import { checkContext, knowsCluster, type CheckContext, type CheckOptions } from './checks/context.ts';
import { NO_PULLS, pullClusterImages, pullSandboxImage, type Pulls } from './checks/images.ts';
import { probeSandbox } from './checks/sandbox.ts';
import { Fixer, isFixable } from './fix/fixer.ts';

export interface PreflightOptions extends CheckOptions {
  command: 'init' | 'join';
  stage: Stage;
  installed: InstalledFiles;
  fix: boolean;
  /** The results of the caller's own checks, so that all errors are reported together. */
  found?: Finding[];
}

/** Checks the host, applies --fix and pulls the images. Throws one `refused` failure with all the errors. */
export async function runPreflight(caller: Context, options: PreflightOptions): Promise<Outcome> {
  const fixer = new Fixer(options.installed);
  let context: CheckContext;
  let findings: Finding[];
  // One fix can uncover the next problem: a runtime that was just started may have its CRI plugin disabled.
  do {
    context = checkContext(caller, options);
    findings = [...(await runChecks(context, options.stage)), ...(options.found ?? [])];
  } while (options.fix && (await fixer.fix(context, findingsToFix(context, findings))));
  // A preview has changed nothing, so its checks still find what it would have fixed.
  const remaining = context.host.isPreview ? findings.filter((finding) => !fixer.hasFixed(finding)) : findings;
  enforceChecks(context, options, remaining);

  const pulls = await prepareRuntime(context, options.stage, findings);
  enforceChecks(context, options, pulls.findings);
  return changedIf([fixer.changed, pulls.pulled]);
}

/** Nothing can be fixed without root. A check that is ignored by name is not fixed either. */
function findingsToFix({ host, node }: CheckContext, findings: Finding[]): Finding[] {
  if (!host.isPreview && findings.some(({ id }) => id === 'not-root')) return [];
  return findings.filter(({ check }) => !isNamed(node, check));
}

/**
 * Reports warnings and ignored errors, and refuses with the rest. A preview reports those too and continues, to exit
 * with status 2 at its end. `fix` is false where --fix could be added.
 */
export function enforceChecks(
  { host, report }: Context,
  { node, fix }: Pick<CheckOptions, 'node'> & { fix?: boolean },
  findings: Finding[],
): void {
  const errors: Finding[] = [];
  for (const found of findings) {
    const hint =
      fix === false && found.remedies.some(isFixable) ? [advice('Or add --fix, which does this for you.')] : [];
    const finding = { ...found, remedies: [...found.remedies, ...hint] };
    if (!isError(finding)) report(finding);
    else if (isIgnored(node, finding.check)) report({ ...finding, severity: 'warning' });
    else if (host.isPreview) report(finding);
    else errors.push(finding);
  }
  if (errors.length > 0) throw new Failure('refused', errors);
}

async function prepareRuntime(context: CheckContext, stage: Stage, findings: Finding[]): Promise<Pulls> {
  const isOutside = findings.some(({ id }) => id === 'runtime-outside-host');
  if (context.finished || isOutside || !(await context.runtime()).status) return NO_PULLS;
  const sandbox = stage === 'cluster' ? Promise.resolve(NO_PULLS) : prepareSandbox(context);
  if (context.node.imagePullSerial) await sandbox;
  const images = stage !== 'host' && knowsCluster(context) ? pullClusterImages(context) : NO_PULLS;
  const results = await Promise.all([images, sandbox]);
  return { pulled: results.some(({ pulled }) => pulled), findings: results.flatMap((result) => result.findings) };
}

async function prepareSandbox(context: CheckContext): Promise<Pulls> {
  const { pulled, findings } = await pullSandboxImage(context);
  // A worker would look healthy without ever running a pod. A control plane's static pods test the runtime anyway, so
  // there the probe only serves to pull a sandbox image that the runtime does not name.
  const imageIsUnknown = (await context.runtime()).status?.settings.sandboxImage === undefined;
  if ((!context.localAPIEndpoint || imageIsUnknown) && !findings.some(isError)) {
    await context.host.settle(async () => void findings.push(...(await probeSandbox(context))));
  }
  return { pulled, findings };
}
