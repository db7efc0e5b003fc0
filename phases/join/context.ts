import { enforceChecks } from '../../src/diagnosis/preflight.ts';
import type { Observer } from '../../src/host/context.ts';
import type { Host } from '../../src/host/host.ts';
import type { InitSystem } from '../../src/init-systems/contract.ts';
import type { UploadedCerts } from '../../src/kube/uploaded-certs.ts';
import {
  isControlPlane,
  type ControlPlaneSettings,
  type JoinConfiguration,
  type NodeSettings,
  type Origin,
} from '../../src/model/config.ts';
import type { Finding } from '../../src/model/finding.ts';
import { skipped } from '../../src/model/outcome.ts';
import type { ApiContext } from '../../src/node/context.ts';
import type { FoundCluster } from '../../src/node/set-up/find-cluster.ts';
import type { PreflightChoices } from '../../src/node/set-up/options.ts';
import type { InstalledFiles } from '../../src/pipeline/installed-files.ts';
import { wrapped, type Phase } from '../../src/pipeline/phase.ts';

/** A joining node once the cluster is known. On a worker, `api` is the kubelet's own client. */
export interface MemberContext<Settings extends NodeSettings = NodeSettings> extends ApiContext<Settings> {
  join: JoinConfiguration;
  cluster: Omit<FoundCluster, 'settings'>;
  sharedCerts(this: void, observer: Observer): Promise<UploadedCerts>;
  /** How this node's encryption would differ from its peers'. Nothing on a worker, or on a node that is made. */
  peerFindings(this: void, observer: Observer): Promise<Finding[]>;
}

export interface JoinContext {
  host: Host;
  join: JoinConfiguration;
  origins: Origin[];
  init: InitSystem;
  installed: InstalledFiles;
  preflight: PreflightChoices;
  /** The first phase to ask looks for the cluster, so that each can also run alone. */
  member(this: void, observer: Observer): Promise<MemberContext>;
}

export function asMember(phase: Phase<MemberContext>): Phase<JoinContext> {
  return wrapped<JoinContext, MemberContext>(phase, async ({ member, progress, report, waiting }, run) => {
    const observer = { progress, report, waiting };
    return run({ ...(await member(observer)), ...observer });
  });
}

export function asControlPlane(phase: Phase<MemberContext<ControlPlaneSettings>>): Phase<JoinContext> {
  return asMember(
    wrapped<MemberContext, MemberContext<ControlPlaneSettings>>(phase, async ({ settings, ...rest }, run) =>
      isControlPlane(settings) ? run({ ...rest, settings }) : skipped('this node is a worker'),
    ),
  );
}

/** For the phases that can harm the cluster, since a script may run them without preflight. */
export function unlessPeersDiffer<C extends MemberContext>(phase: Phase<C>): Phase<C> {
  return wrapped<C, C>(phase, async (context, run) => {
    enforceChecks(context, { node: context.settings.node }, await context.peerFindings(context));
    return run(context);
  });
}
