import type { RemoteHost } from '../remote-host.ts';

/**
 * How a node gets its new kubelet: from nodeboot, from the file's command, by a restart since it is `installed`
 * already, or not at all.
 */
export type KubeletSource = 'nodeboot' | 'command' | 'installed' | 'none';

/** One step of the plan, on one host. */
export interface Action {
  host: RemoteHost;
  change: 'init' | 'join' | 'reconfigure' | 'import-images' | 'upgrade' | 'encrypt' | 'label' | 'link';
  /** Follows the host's name. */
  summary: string;
  details?: string[];
  /** It is the first control plane to be changed, which stores the new settings or version for the others. */
  leads?: boolean;
  kubelet?: KubeletSource;
}

/** The actions of a stage run side by side, once the stage before it has ended. */
export type Stage = Action[];

function isUnderWay({ status }: RemoteHost): boolean {
  return status?.unfinishedChange !== undefined;
}

/**
 * Control planes one at a time, and then workers in batches. What an earlier run began comes first, and the holder of
 * the virtual address last, so that the address moves only once.
 */
export function rolling(actions: Action[], batchSize: number, wasBegun = isUnderWay): Stage[] {
  const rank = ({ host }: Action): number => (wasBegun(host) ? 0 : host.status?.virtualAddress?.isHeld ? 2 : 1);
  const ordered = actions.toSorted((one, other) => rank(one) - rank(other));
  const controlPlanes = ordered.filter(({ host }) => host.isControlPlane);
  const workers = ordered.filter(({ host }) => !host.isControlPlane);
  return [
    ...controlPlanes.map((action, index) => [{ ...action, leads: index === 0 }]),
    ...Array.from({ length: Math.ceil(workers.length / batchSize) }, (_item, index) =>
      workers.slice(index * batchSize, (index + 1) * batchSize),
    ),
  ];
}
