import type { Context } from '../../host/context.ts';
import { codeOf, Failure, messageOf } from '../../model/failure.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import type { Remedy } from '../../model/remedy.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { Inspection } from '../checks/check.ts';
import { withCgroupDriver, withCriPlugin } from './containerd-config.ts';
import { Declined, type FixContext } from './fix.ts';
import { disableSwap, loadModule, setSysctl, shareMounts } from './kernel.ts';
import { enableRuntime, reconfigureContainerd } from './runtime.ts';

interface Fix {
  /** Follows "did not". */
  aim: string;
  touchesRuntime?: boolean;
  run(context: FixContext): Promise<void>;
}

/** The remedies that are safe to carry out unasked. */
function fixFor(remedy: Remedy): Fix | undefined {
  switch (remedy.kind) {
    case 'load-module':
      return { aim: `load ${remedy.module}`, run: (context) => loadModule(context, remedy) };
    case 'persist-sysctl':
      return { aim: `set ${remedy.key}`, run: (context) => setSysctl(context, remedy) };
    case 'share-mounts':
      return { aim: 'make the mounts shared', run: shareMounts };
    case 'disable-swap':
      return { aim: 'turn off swap', run: disableSwap };
    case 'enable-service':
      return {
        aim: `start ${remedy.service}`,
        touchesRuntime: true,
        run: (context) => enableRuntime(context, remedy.service),
      };
    case 'enable-cri-plugin':
      return {
        aim: "turn on containerd's CRI plugin",
        touchesRuntime: true,
        run: (context) => reconfigureContainerd(context, remedy.configFile, withCriPlugin),
      };
    case 'set-cgroup-driver':
      return {
        aim: `give containerd the ${remedy.driver} cgroup driver`,
        touchesRuntime: true,
        async run(context) {
          const handler = (await context.runtime()).status?.settings.handler;
          const edit = (config: string): string | undefined => withCgroupDriver(config, remedy.driver, handler);
          await reconfigureContainerd(context, remedy.configFile, edit);
        },
      };
    default:
      return undefined;
  }
}

export function isFixable(remedy: Remedy): boolean {
  return fixFor(remedy) !== undefined;
}

/** Carries out `--fix`. It tries each remedy once, so checking and mending in turn comes to an end. */
export class Fixer {
  readonly #context: Context;
  readonly #installed: InstalledFiles;
  /** By aim: whether it worked. */
  readonly #tried = new Map<string, boolean>();
  readonly #mended: Finding[] = [];

  constructor(context: Context, installed: InstalledFiles) {
    this.#context = context;
    this.#installed = installed;
  }

  get changed(): boolean {
    return [...this.#tried.values()].includes(true);
  }

  hasFixed({ id, check }: Finding): boolean {
    return this.#mended.some((finding) => finding.id === id && finding.check === check);
  }

  /** Tells whether anything was tried, so that the checks must run again. */
  async mend(inspection: Inspection, findings: Finding[]): Promise<boolean> {
    const { progress, report, waiting } = this.#context;
    const context = { ...inspection, progress, report, waiting, installed: this.#installed };
    const before = this.#tried.size;
    const runtimeIsOurs = !findings.some(({ id }) => id === 'runtime-outside-host');
    for (const finding of findings) {
      const fixes = finding.remedies.flatMap((remedy) => fixFor(remedy) ?? []);
      if (fixes.length === 0 || (!runtimeIsOurs && fixes.some(({ touchesRuntime }) => touchesRuntime))) continue;
      if (await this.#carryOut(context, fixes)) this.#mended.push(finding);
    }
    return this.#tried.size > before;
  }

  /** A finding's later remedies build on its earlier ones, as a module's sysctl does. */
  async #carryOut(context: FixContext, fixes: Fix[]): Promise<boolean> {
    for (const fix of fixes) {
      if (!this.#tried.has(fix.aim)) this.#tried.set(fix.aim, await attempt(context, fix));
      if (!this.#tried.get(fix.aim)) return false;
    }
    return true;
  }
}

/** A fix that fails leaves its finding standing, which is then judged like any other. */
async function attempt(context: FixContext, fix: Fix): Promise<boolean> {
  context.progress(`--fix: ${fix.aim}`);
  try {
    await fix.run(context);
    return true;
  } catch (error) {
    context.host.signal.throwIfAborted();
    if (!(error instanceof Declined || error instanceof Failure || codeOf(error))) throw error;
    const evidence = error instanceof Failure ? error.findings.flatMap((finding) => finding.evidence) : [];
    const cause = `--fix did not ${fix.aim}: ${messageOf(error).replace(/\.$/, '')}.`;
    context.report(warningFinding('fix-declined', cause, { evidence }));
    return false;
  }
}
