import type { ClusterContext } from './context.ts';
import { sending } from './documents.ts';
import { CACHE_DIR } from './kubectl.ts';
import type { RemoteHost } from './remote-host.ts';

export interface ResetOptions {
  dryRun?: boolean;
  cleanupNetwork?: boolean;
  allowQuorumLoss?: boolean;
}

export async function resetHost(context: ClusterContext, host: RemoteHost, options: ResetOptions): Promise<void> {
  const [configFlag, call] = sending(context.file, { ResetConfiguration: context.file.documents.ResetConfiguration });
  const flags = Object.entries({
    '--dry-run': options.dryRun,
    '--cleanup-network': options.cleanupNetwork,
    '--allow-quorum-loss': options.allowQuorumLoss,
  }).flatMap(([flag, isSet]) => (isSet ? flag : []));
  const args = ['reset', '--force', ...flags, ...configFlag, ...host.initSystemFlag];
  await host.nodeboot(args, { ...call, observer: options.dryRun ? undefined : context });
  if (!options.dryRun) await host.run(['rm', '-rf', CACHE_DIR]);
}
