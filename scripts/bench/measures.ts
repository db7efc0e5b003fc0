export interface Measure {
  title: string;
  unit: 's' | 'MB';
  /** The most that nodeboot's median may be, as a share of kubeadm's. */
  maxRatio?: number;
  /** The most that nodeboot's median may be, in `unit`. */
  max?: number;
}

/** To add one, name it here and have a round fill it in. */
export const measures = {
  'first-pod': { title: 'init to the first scheduled pod running', unit: 's', maxRatio: 0.6 },
  dns: { title: 'init to cluster DNS answering', unit: 's', maxRatio: 0.6 },
  'worker-join': { title: 'Worker join to Ready', unit: 's', maxRatio: 1 },
  'control-plane-join': { title: 'Control-plane join to voting and serving', unit: 's', maxRatio: 0.6 },
  'upgrade-downtime': { title: 'API down in an upgrade from 1.33.4', unit: 's', maxRatio: 0.5 },
  'pod-after-return': { title: 'init to a pod that is submitted when it returns', unit: 's' },
  'init-returns': { title: 'init returns', unit: 's' },
  rerun: { title: 'init on a node that is already set up', unit: 's', max: 1.5 },
  memory: { title: 'Peak memory of init', unit: 'MB', max: 150 },
} satisfies Record<string, Measure>;

export type MeasureName = keyof typeof measures;
export const measureNames = Object.keys(measures) as MeasureName[];
export type Sample = Partial<Record<MeasureName, number>>;

export interface Spread {
  median: number;
  worst: number;
  values: number[];
}

export interface Row extends Measure {
  name: MeasureName;
  nodeboot: Spread;
  kubeadm?: Spread;
  ratio?: number;
  /** Absent where there is no target. */
  met?: boolean;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function summarise(names: MeasureName[], samples: { nodeboot: Sample[]; kubeadm: Sample[] }): Row[] {
  return names.flatMap((name) => {
    const measure: Measure = measures[name];
    const [nodeboot, kubeadm] = [spread(name, samples.nodeboot), spread(name, samples.kubeadm)];
    if (!nodeboot) return [];

    const ratio = kubeadm && nodeboot.median / kubeadm.median;
    const [value, limit] = measure.max ? [nodeboot.median, measure.max] : [ratio, measure.maxRatio];
    const met = value === undefined || limit === undefined ? undefined : value <= limit;
    return [{ name, ...measure, nodeboot, kubeadm, ratio, met }];
  });
}

function spread(name: MeasureName, samples: Sample[]): Spread | undefined {
  const values = samples.flatMap((sample) => sample[name] ?? []);
  return values.length > 0 ? { median: median(values), worst: Math.max(...values), values } : undefined;
}
