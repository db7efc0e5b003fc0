import type { Context } from '../host/context.ts';
import { Failure } from '../model/failure.ts';
import { isError, type Finding } from '../model/finding.ts';
import type { FindingId } from '../model/findings/catalog.ts';
import { isIgnored, isNamed } from '../model/ignored-checks.ts';
import { changedIf, type Outcome } from '../model/outcome.ts';
import { advice } from '../model/remedy.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';
import { runChecks, type Stage } from './checks/all.ts';
import { checkContext, type CheckContext, type CheckOptions } from './checks/context.ts';
import { prepareRuntime } from './checks/images.ts';
import type { FixContext } from './fix/context.ts';
import { applyFixes, isFixable } from './fix/fixer.ts';

export interface PreflightOptions extends CheckOptions {
  command: 'init' | 'join';
  stage: Stage;
  installed: InstalledFiles;
  fix: boolean;
  /** The run has `--install`, which asks for a host that is made ready. */
  installs?: boolean;
  /** Preflight runs alone, so only --fix may change the host. */
  checksOnly?: boolean;
  /** The results of the caller's own checks, so that all errors are reported together. */
  found?: Finding[];
  /** An earlier stage that is still running. Until it has passed, this one only reads. */
  after?: Promise<unknown>;
}

const INSTALLED_AWAY: FindingId[] = ['runtime-missing', 'runtime-not-running'];

/** Checks the host, applies --fix and pulls the images. Throws one `refused` failure with all the errors. */
export async function runPreflight(caller: Context, options: PreflightOptions): Promise<Outcome> {
  const tried = new Map<string, boolean>();
  const fixed: Finding[] = [];
  let context: FixContext;
  let findings: Finding[];
  let triedBefore: number;
  // Its fixes would change what these checks find.
  if (options.fix) await options.after;
  // One fix can uncover the next problem: a runtime that was just started may have its CRI plugin disabled.
  do {
    context = {
      ...checkContext(caller, options),
      installed: options.installed,
      actor: options.fix ? '--fix' : 'Preflight',
    };
    findings = [...(await runChecks(context, options.stage)), ...(options.found ?? [])];
    triedBefore = tried.size;
    if (options.fix) fixed.push(...(await applyFixes(context, findingsToFix(context, findings), tried)));
  } while (tried.size > triedBefore);
  await options.after;
  // A preview has changed nothing, so its checks still find what it would have fixed or installed.
  const remains = ({ id, check }: Finding): boolean =>
    !fixed.some((one) => one.id === id && one.check === check) && !(options.installs && INSTALLED_AWAY.includes(id));
  const open = context.host.isPreview ? findings.filter(remains) : findings;
  const routine = options.fix || options.finished || options.checksOnly ? [] : await routineOf(context, open, options);
  enforceChecks(
    context,
    options,
    open.filter((finding) => !routine.includes(finding)),
  );

  let pulls = await prepareRuntime(context, options.stage, findings);
  const { pulled } = pulls;
  if (options.fix && (await applyFixes(context, findingsToFix(context, pulls.findings), tried)).length > 0) {
    pulls = await prepareRuntime(checkContext(caller, options), options.stage, findings);
  }
  enforceChecks(context, options, pulls.findings);

  // Last, so that a refusal leaves the host as it was.
  const done = await applyFixes(context, routine, tried);
  enforceChecks(
    context,
    { node: options.node },
    routine.filter((finding) => !done.includes(finding)),
  );
  return changedIf([...tried.values(), pulled, pulls.pulled]);
}

/** What most clusters need and the kubelet does not check, which is therefore fixed without --fix. */
async function routineOf(
  context: CheckContext,
  findings: Finding[],
  { installs }: PreflightOptions,
): Promise<Finding[]> {
  const { files } = context.host;
  const paths = ['/etc/sysctl.conf', ...(await files.list('/etc/sysctl.d')).map((name) => `/etc/sysctl.d/${name}`)];
  const texts = await Promise.all(paths.map((path) => files.tryRead(path)));
  // A host with bridged virtual machines may have turned it off on purpose.
  const isTurnedOff = /^[ \t]*-?net[./]bridge[./]bridge-nf-call-ip6?tables\s*=\s*0/m.test(texts.join('\n'));
  const ids = [
    'mounts-not-shared',
    ...(isTurnedOff ? [] : ['bridge-netfilter-off']),
    ...(installs ? ['forwarding-off'] : []),
  ];
  return findingsToFix(context, findings).filter(
    ({ id, remedies }) => ids.includes(id) && (id !== 'forwarding-off' || remedies.some(isFixable)),
  );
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
  { node, fix }: { node: Pick<CheckOptions['node'], 'ignorePreflightErrors'>; fix?: boolean },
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
