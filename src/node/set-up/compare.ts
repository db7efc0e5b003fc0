import { clusterKubeletConfig } from '../../../templates/kubelet-config.ts';
import { clusterDocument } from '../../config/stored.ts';
import type { NodeSettings, Origin } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import type { Evidence } from '../../model/finding.ts';
import { differences, type Difference } from '../../model/json.ts';
import { advice, command } from '../../model/remedy.ts';
import { maskSecrets } from '../../model/secrets.ts';

export const START_OVER = command("To start over, deleting this node's data:", 'nodeboot', 'reset');

/** These default to values detected on the host, which may have changed since the node was set up. */
const DETECTED_FIELDS = [
  'kubernetesVersion',
  'localAPIEndpoint.advertiseAddress',
  'nodeRegistration.name',
  'nodeRegistration.criSocket',
];

/** The settings that define a node, under the field names that users know. Timeouts, pulls and tokens are left out. */
function comparableSettings(settings: NodeSettings, part: 'node' | 'all'): object {
  const { name, criSocket, taints, kubeletExtraArgs } = settings.node;
  const own = {
    nodeRegistration: { name, criSocket, taints, kubeletExtraArgs },
    localAPIEndpoint: settings.localAPIEndpoint,
    patches: { directory: settings.patchesDirectory },
  };
  if (part === 'node') return own;
  const components = {
    KubeletConfiguration: clusterKubeletConfig(settings),
    KubeProxyConfiguration: settings.proxy,
    NodebootConfiguration: settings.nodeboot ?? {},
  };
  return { ...clusterDocument(settings.cluster), ...components, ...own };
}

export function settingsDifferences(before: NodeSettings, after: NodeSettings, part: 'node' | 'all'): Difference[] {
  return differences(comparableSettings(before, part), comparableSettings(after, part));
}

export function isGiven({ field }: Pick<Difference, 'field'>, origins: Origin[]): boolean {
  const names = origins.flatMap((origin) => [
    origin.field.replace(/^controlPlane\./, ''),
    `${origin.kind}.${origin.field}`,
  ]);
  return names.some((name) => name === field || name.startsWith(`${field}.`) || name.startsWith(`${field}[`));
}

export function differenceEvidence(found: Difference[]): Evidence[] {
  const lines = found.map(({ field, before, after }) => {
    const shown = (value: unknown): string => JSON.stringify(maskSecrets(value, field)) ?? 'unset';
    return `${field}: ${shown(before)} → ${shown(after)}`;
  });
  return lines.length > 0 ? [{ source: 'this node → the configuration', lines }] : [];
}

export interface Comparison {
  requested: NodeSettings;
  origins: Origin[];
  /** `join` asks only for the node's own part. */
  part: 'node' | 'all';
  /** The settings that the node was set up with, if the journal has them. */
  original?: NodeSettings;
  current: NodeSettings;
}

/**
 * A field may match either the original or the current settings, so the old command still passes after an upgrade, and
 * so does the new file after a reconfigure. Without an original, only the fields that the user gave are compared.
 */
export function conflicts({ requested, origins, part, original, current }: Comparison): Difference[] {
  const changedFields = original && settingsDifferences(original, requested, part).map(({ field }) => field);
  // The join command that a control plane prints has none of this node's own settings, and asks to remove none.
  const isBareJoin = part === 'node' && !origins.some(({ where }) => /, line \d+$/.test(where));
  const overlaps = (one: string, other: string): boolean =>
    `${one}.`.startsWith(`${other}.`) || `${other}.`.startsWith(`${one}.`);
  return settingsDifferences(current, requested, part).filter((difference) => {
    const { field } = difference;
    if (changedFields)
      return (
        changedFields.some((other) => overlaps(field, other)) &&
        (!(isBareJoin || DETECTED_FIELDS.includes(field)) || isGiven(difference, origins))
      );
    // These cannot be read back from a node's files.
    return (
      isGiven(difference, origins) &&
      !/^(KubeProxyConfiguration|patches|nodeRegistration\.(taints|kubeletExtraArgs))/.test(field)
    );
  });
}

export function refuseConflicts(comparison: Comparison): void {
  const found = conflicts(comparison);
  if (found.length === 0) return;
  throw refused('configuration-differs', 'This node is already set up, with a different configuration.', {
    evidence: differenceEvidence(found),
    remedies: [command('To change the node:', 'nodeboot', 'reconfigure', '--config', 'FILE'), START_OVER],
  });
}

const FIXED_ONCE_RUNNING: [field: RegExp, why: string][] = [
  [/^networking\.serviceSubnet$/, 'Services have addresses from the old range'],
  [/^certificatesDir$/, "the cluster's CA is in the old directory, and a new one would be generated"],
  [/^etcd\.(local|external|local\.dataDir)$/, "the cluster's data is in the old location"],
  [/^nodeRegistration\.name$/, 'the node is registered under the old name'],
  [/^(encryptionAlgorithm|caCertificateValidityPeriod)$/, 'the CAs are already in use, and are never replaced'],
];

export function whyImmutable({ field, before, after }: Difference): string | undefined {
  const minor = (version: unknown): string => String(version).split('.', 2).join('.');
  if (field === 'kubernetesVersion' && minor(before) !== minor(after))
    return 'etcd holds the objects of the other minor version';
  if (field === 'NodebootConfiguration.encryptSecrets' && before === true) return 'Secrets are stored encrypted';
  return FIXED_ONCE_RUNNING.find(([fixed]) => fixed.test(field))?.[1];
}

/** Refuses changes that an unfinished run cannot apply once its cluster is running. */
export function refuseLateChanges(found: Difference[], podRangeIsAssigned: boolean): void {
  const late = found.flatMap((difference) => {
    const isPodRange =
      podRangeIsAssigned && difference.field === 'networking.podSubnet' && difference.before !== undefined;
    const why = isPodRange ? "the Node's podCIDR is already assigned from the old range" : whyImmutable(difference);
    return why ? [{ difference, why }] : [];
  });
  if (late.length === 0) return;
  const cause = late.map(({ difference, why }) => `${difference.field} can no longer change: ${why}.`).join(' ');
  throw refused('change-too-late', cause, {
    evidence: differenceEvidence(late.map(({ difference }) => difference)),
    remedies: [advice('Restore the old value to complete this run.'), command('Or start over:', 'nodeboot', 'reset')],
  });
}
