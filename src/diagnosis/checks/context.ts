import type { Pod } from 'kubernetes-types/core/v1';
import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import { CriClient } from '../../cri/client.ts';
import { askRuntime, type RuntimeFacts } from '../../cri/process.ts';
import type { Context } from '../../host/context.ts';
import { readMounts, type Mount } from '../../host/mounts.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import type { AddOn } from '../../model/add-on.ts';
import type { ApiEndpoint, ClusterSettings, NodeRegistration, NodeSettings, Origin } from '../../model/config.ts';
import type { Finding } from '../../model/finding.ts';
import { once } from '../../model/once.ts';
import { parseVersion, type Version } from '../../model/version.ts';
import { isContainer } from './container.ts';

type CheckedSettings = ClusterSettings & Pick<NodeSettings, 'proxyEnvironment' | 'detected'>;

/** What a worker's preflight leaves the runtime to finish, once it can no longer be a reason to refuse. */
export interface Background {
  /** Of the trial pod. */
  removal?: Promise<unknown>;
  pull?: Promise<Finding[]>;
  /** Set by the phase that waits for the pull. */
  progress?(this: void, text: string): void;
}

/** The node to check. */
export interface CheckOptions {
  command: 'init' | 'join' | 'doctor';
  node: NodeRegistration;
  /** Only a control plane has one. */
  localAPIEndpoint?: ApiEndpoint;
  /** Where a joining node finds the cluster, as `host:port`. */
  apiServerEndpoint?: string;
  /** A joining node knows it only after discovery. */
  cluster?: CheckedSettings;
  /** PEM. Defaults to the CA on disk. */
  clusterCa?: string;
  patchesDirectory?: string;
  /** The static pods that are about to be written. */
  pods?: Pod[];
  /** The pod network's manifests, if this run applies them. */
  addOn?: AddOn;
  origins: Origin[];
  init: InitSystem;
  /** The node's own ports, files and data are not conflicts. */
  resuming: boolean;
  /** The node is already set up, so the kubelet's configuration on disk applies instead of the cluster's. */
  finished?: boolean;
  /** Without it, preflight waits for that work too. */
  background?: Background;
}

/** What a check gets. Facts that several checks need are read once. */
export interface CheckContext extends Context, CheckOptions {
  cri: CriClient;
  runtime(this: void): Promise<RuntimeFacts>;
  mounts(this: void): Promise<Mount[]>;
  inContainer(this: void): Promise<boolean>;
  kubeletVersion(this: void): Promise<Version | undefined>;
}

export type ClusterCheckContext = CheckContext & { cluster: CheckedSettings };

export function checkContext({ host, progress, report, waiting }: Context, options: CheckOptions): CheckContext {
  const cri = new CriClient(host, options.node.criSocket);
  return {
    ...options,
    host,
    progress,
    report,
    waiting,
    cri,
    runtime: once(() => askRuntime(host, cri)),
    mounts: once(() => readMounts(host.files)),
    inContainer: once(() => isContainer(host)),
    kubeletVersion: async () => parseVersion((await installedKubeletVersion(host)) ?? ''),
  };
}

export function knowsCluster(context: CheckContext): context is ClusterCheckContext {
  return context.cluster !== undefined;
}
