// What the settings ask of `nodeboot maintain`.
import type {
  BackupSettings,
  ClusterConfiguration,
  ClusterSettings,
  NodebootConfiguration,
  NodeSettings,
} from './config.ts';
import { milliseconds } from './duration.ts';

/** The name of its service. */
export const MAINTAIN = 'nodeboot-maintain';
export const ENCRYPTION_FLAG = 'encryption-provider-config';

/** In the order in which they are done: a new node should not wait for a backup. */
export const DUTIES = ['kubelet-certificates', 'certificates', 'encryption', 'backup'] as const;
export type DutyName = (typeof DUTIES)[number];

type Settings = Pick<ClusterSettings, 'cluster' | 'nodeboot'>;

const DEFAULT_BACKUPS: BackupSettings = { every: '12h', keep: 5, directory: '/var/backups/nodeboot' };
const [SHORTEST_MS, WHILE_AWAITED_MS, LONGEST_MS] = [5000, 30_000, 300_000];

export function backupsOf({ nodeboot }: Pick<Settings, 'nodeboot'>): BackupSettings | undefined {
  return nodeboot?.backups && { ...DEFAULT_BACKUPS, ...nodeboot.backups };
}

/** The fields that each control plane keeps its own copy of. */
export function maintenanceOf({ nodeboot = {} }: Pick<Settings, 'nodeboot'>): NodebootConfiguration {
  const { backups, renewCertificates, approveKubeletCertificates, encryptSecrets } = nodeboot;
  return { backups, renewCertificates, approveKubeletCertificates, encryptSecrets };
}

/** An upgrade neither checks nor schedules new duties, so the node keeps those that it has applied. */
export function withMaintenanceOf(applied: NodeSettings | undefined, settings: NodeSettings): NodeSettings {
  if (!settings.nodeboot && !applied?.nodeboot) return settings;
  return { ...settings, nodeboot: { ...settings.nodeboot, ...maintenanceOf(applied ?? {}) } };
}

/** The pause between two runs. Undefined if no setting needs any. */
export function maintainIntervalMs(settings: Settings): number | undefined {
  const { renewCertificates, approveKubeletCertificates, encryptSecrets } = maintenanceOf(settings);
  const backups = backupsOf(settings);
  const limits = [
    ...(approveKubeletCertificates || encryptSecrets ? [WHILE_AWAITED_MS] : []),
    ...(backups ? [milliseconds(backups.every) / 12] : []),
    ...(renewCertificates ? [milliseconds(settings.cluster.certificateValidityPeriod) / 40] : []),
  ];
  return limits.length > 0 ? Math.max(SHORTEST_MS, Math.min(LONGEST_MS, ...limits)) : undefined;
}

/** The API server mounts this directory, so the file is also in every backup. */
export function keyFilePath({ certificatesDir }: Pick<ClusterConfiguration, 'certificatesDir'>): string {
  return `${certificatesDir.replace(/\/+$/, '')}/nodeboot-encryption.yaml`;
}
