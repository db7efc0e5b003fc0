import type { Pod } from 'kubernetes-types/core/v1';
import type { CriClient } from '../../cri/client.ts';
import type { Host } from '../../host/host.ts';
import type { Mount } from '../../host/mounts.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import type { ApiEndpoint, ClusterSettings, NodeRegistration, Origin } from '../../model/config.ts';
import type { Finding } from '../../model/finding.ts';
import type { Version } from '../../model/version.ts';
import type { RuntimeFacts } from './runtime-facts.ts';

/** The node that is to be, or that is. */
export interface Subject {
  command: 'init' | 'join' | 'doctor';
  node: NodeRegistration;
  /** Only a control plane has one. */
  localAPIEndpoint?: ApiEndpoint;
  /** Where a joining node finds the cluster, as `host:port`. */
  apiServerEndpoint?: string;
  /** A joining node knows it only after discovery. */
  cluster?: ClusterSettings;
  /** PEM. Without it, the CA on disk is looked at. */
  clusterCa?: string;
  patchesDirectory?: string;
  /** The static pods that are about to be written. */
  pods?: Pod[];
  origins: Origin[];
  init: InitSystem;
  /** The node's own ports, files and data are no conflicts. */
  resuming: boolean;
  /** The node is made, so the kubelet's configuration on disk counts and the cluster's does not. */
  finished?: boolean;
}

/** A subject on its host. Each fact that several checks need is read once. */
export interface Inspection extends Subject {
  host: Host;
  cri: CriClient;
  runtime(this: void): Promise<RuntimeFacts>;
  mounts(this: void): Promise<Mount[]>;
  inContainer(this: void): Promise<boolean>;
  kubeletVersion(this: void): Promise<Version | undefined>;
}

export type ClusterInspection = Inspection & { cluster: ClusterSettings };

/**
 * Only looks. An error is what will surely fail, and what cannot be read gives no finding. Each finding carries, in
 * `check`, the name by which it can be ignored.
 */
export type Check<Needs = Inspection> = (inspection: Needs) => Promise<Finding[]>;
