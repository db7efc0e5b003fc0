import { codeOf, Failure, messageOf } from '../../model/failure.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import type { Remedy } from '../../model/remedy.ts';
import { withCgroupDriver, withCriPlugin, withSandboxImage } from './containerd-config.ts';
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
          const { version } = await context.cri.version();
          await reconfigureContainerd(context, remedy.configFile, (text) =>
            withCgroupDriver(text, remedy.driver, handler, version),
          );
        },
      };
    case 'set-sandbox-image':
      return {
        action: `set containerd's sandbox image to ${remedy.image}`,
        touchesRuntime: true,
        async run(context) {
          const { version } = await context.cri.version();
          await reconfigureContainerd(context, remedy.configFile, (text) =>
            withSandboxImage(text, remedy.image, version),
          );
        },
      };
    default:
      return undefined;
  }
}

export function isFixable(remedy: Remedy): boolean {
  return fixFor(remedy) !== undefined;
}

/**
 * Applies `--fix`, and returns the findings that it fixed. `tried` records whether each action worked: none is tried
 * twice, so the loop of checking and fixing always ends.
 */
export async function applyFixes(
  context: FixContext,
  findings: Finding[],
  tried: Map<string, boolean>,
): Promise<Finding[]> {
  // A finding's later remedies build on its earlier ones, as a module's sysctl does.
  const applyAll = async (fixes: Fix[]): Promise<boolean> => {
    for (const fix of fixes) {
      if (!tried.has(fix.action)) tried.set(fix.action, await attempt(context, fix));
      if (!tried.get(fix.action)) return false;
    }
    return fixes.length > 0;
  };
  const runtimeIsOutside = findings.some(({ id }) => id === 'runtime-outside-host');
  const fixed: Finding[] = [];
  for (const finding of findings) {
    const fixes = finding.remedies.flatMap((remedy) => fixFor(remedy) ?? []);
    if (runtimeIsOutside && fixes.some(({ touchesRuntime }) => touchesRuntime)) continue;
    if (await applyAll(fixes)) fixed.push(finding);
  }
  return fixed;
}

/** If a fix fails, its finding remains and is handled like any other. */
async function attempt(context: FixContext, fix: Fix): Promise<boolean> {
  context.progress(`${context.actor}: ${fix.action}`);
  try {
    await fix.run(context);
    return true;
  } catch (error) {
    context.host.signal.throwIfAborted();
    if (!(error instanceof Declined || error instanceof Failure || codeOf(error))) throw error;
    const evidence = error instanceof Failure ? error.findings.flatMap((finding) => finding.evidence) : [];
    const cause = `${context.actor} did not ${fix.action}: ${messageOf(error).replace(/\.$/, '')}.`;
    context.report(warningFinding('fix-declined', cause, { evidence }));
    return false;
  }
}
