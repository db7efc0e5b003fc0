import type { Document } from '../document.ts';
import { checkVersion } from '../kubernetes-version.ts';

export function checkUpgrade(upgrade: Document<'UpgradeConfiguration'>): void {
  checkVersion(upgrade, 'apply.kubernetesVersion');
  checkVersion(upgrade, 'plan.kubernetesVersion');
  for (const field of Object.keys(upgrade.contents().diff ?? {})) {
    const fix = 'Use nodeboot upgrade apply --dry-run.';
    upgrade.warn('config-no-effect', `diff.${field}`, 'is for upgrade diff, which nodeboot does not have.', fix);
  }
}
