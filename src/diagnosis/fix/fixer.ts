import { codeOf, Failure, messageOf } from '../../model/failure.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import type { Remedy } from '../../model/remedy.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { CheckContext } from '../checks/context.ts';
import { withCgroupDriver, withCriPlugin } from './containerd-config.ts';
import { Declined, type FixContext } from './context.ts';
import { disableSwap, loadModule, setSysctl, shareMounts } from './kernel.ts';
import { enableRuntime, reconfigureContainerd } from './runtime.ts';

interface Fix {
  /** Follows "did not". */
  action: string;
  touchesRuntime?: boolean;
  run(context: FixContext): Promise<void>;
}

/** The remedies that are safe to apply automatically. */
function fixFor(remedy: Remedy): Fix | undefined {
  switch (remedy.kind) {
    case 'load-module':
      return { action: `load ${remedy.module}`, run: (context) => loadModule(context, remedy) };
    case 'persist-sysctl':
      return { action: `set ${remedy.key}`, run: (context) => setSysctl(context, remedy) };
    case 'share-mounts':
      return { action: 'make the mounts shared', run: shareMounts };
    case 'disable-swap':
      return { action: 'turn off swap', run: disableSwap };
    case 'enable-service':
      return {
        action: `start ${remedy.service}`,
        touchesRuntime: true,
        run: (context) => enableRuntime(context, remedy.service),
      };
    case 'enable-cri-plugin':
      return {
        action: "enable containerd's CRI plugin",
        touchesRuntime: true,
        run: (context) => reconfigureContainerd(context, remedy.configFile, withCriPlugin),
      };
    case 'set-cgroup-driver':
      return {
        action: `set containerd's cgroup driver to ${remedy.driver}`,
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

/** Applies `--fix`. It tries each remedy once, so the loop of checking and fixing always ends. */
export class Fixer {
  readonly #installed: InstalledFiles;
  /** By aim: whether it worked. */
  readonly #tried = new Map<string, boolean>();
  readonly #fixed: Finding[] = [];

  constructor(installed: InstalledFiles) {
    this.#installed = installed;
  }

  get changed(): boolean {
    return [...this.#tried.values()].includes(true);
  }

  hasFixed({ id, check }: Finding): boolean {
    return this.#fixed.some((finding) => finding.id === id && finding.check === check);
  }

  /** Returns whether anything was tried, in which case the checks must run again. */
  async fix(checked: CheckContext, findings: Finding[]): Promise<boolean> {
    const context = { ...checked, installed: this.#installed };
    const before = this.#tried.size;
    const runtimeIsOurs = !findings.some(({ id }) => id === 'runtime-outside-host');
    for (const finding of findings) {
      const fixes = finding.remedies.flatMap((remedy) => fixFor(remedy) ?? []);
      if (fixes.length === 0 || (!runtimeIsOurs && fixes.some(({ touchesRuntime }) => touchesRuntime))) continue;
      if (await this.#apply(context, fixes)) this.#fixed.push(finding);
    }
    return this.#tried.size > before;
  }

  /** A finding's later remedies build on its earlier ones, as a module's sysctl does. */
  async #apply(context: FixContext, fixes: Fix[]): Promise<boolean> {
    for (const fix of fixes) {
      if (!this.#tried.has(fix.action)) this.#tried.set(fix.action, await attempt(context, fix));
      if (!this.#tried.get(fix.action)) return false;
    }
    return true;
  }
}

/** If a fix fails, its finding remains and is handled like any other. */
async function attempt(context: FixContext, fix: Fix): Promise<boolean> {
  context.progress(`--fix: ${fix.action}`);
  try {
    await fix.run(context);
    return true;
  } catch (error) {
    context.host.signal.throwIfAborted();
    if (!(error instanceof Declined || error instanceof Failure || codeOf(error))) throw error;
    const evidence = error instanceof Failure ? error.findings.flatMap((finding) => finding.evidence) : [];
    const cause = `--fix did not ${fix.action}: ${messageOf(error).replace(/\.$/, '')}.`;
    context.report(warningFinding('fix-declined', cause, { evidence }));
    return false;
  }
}
