import type { JoinFields } from '../../kube/join-command.ts';
import type { Finding } from '../../model/finding.ts';
import type { Cluster } from '../cluster.ts';
import { ignoreFlag, type ClusterContext } from '../context.ts';
import { sending, type Configuration } from '../documents.ts';
import type { RemoteHost, RemoteResult } from '../remote-host.ts';
import type { Source } from '../uploads.ts';

export interface ApplyContext extends ClusterContext {
  /** From `--fix`. */
  fix: boolean;
  source: Source;
  /** What the steps of a run leave for later ones. */
  shared: {
    /** Absent until `init` has created it. */
    cluster?: Cluster;
    joinFields?: Promise<JoinFields>;
    /** When the last node that held the virtual address was changed. */
    addressMovedAt?: number;
    /** The hosts' warnings that are yet to be shown. */
    warnings: Finding[];
  };
  /** The version that the cluster is to have. */
  version: string;
  /** The file's cluster-wide documents. */
  clusterWide: Configuration;
  /** As the cluster had it when the run began. */
  storedNodeboot: Configuration['NodebootConfiguration'];
}

export function clusterOf({ shared }: ApplyContext): Cluster {
  if (!shared.cluster) throw new Error('there is no cluster yet');
  return shared.cluster;
}

/** Runs a command that takes `--config`, `--init-system` and `--ignore-preflight-errors`. */
export async function runOn<Fields>(
  context: ApplyContext,
  host: RemoteHost,
  args: string[],
  { configuration = {}, ignores = [] }: { configuration?: Configuration; ignores?: string[] } = {},
): Promise<RemoteResult & Fields> {
  const [configFlag, call] = sending(context.file, configuration);
  const flags = [...configFlag, ...host.initSystemFlag, ...ignoreFlag(context, ...ignores)];
  const observer = args.includes('--dry-run') || args[0] === 'preflight' ? undefined : context;
  const result = await host.nodeboot<Fields>([...args, ...flags], { ...call, observer });
  // The file's warnings were shown on this machine, and the caller deals with what it ignores.
  const warnings = result.findings.filter(
    ({ severity, id, check = '' }) => severity === 'warning' && !id.startsWith('config-') && !ignores.includes(check),
  );
  context.shared.warnings.push(...warnings);
  return result;
}
