export interface Measure {
  title: string;
  unit: 's' | 'MB';
  /** Whether the chart shows it. */
  charted?: boolean;
}

/** To add one, name it here and have a round fill it in. */
export const measures = {
  'cold-init': { title: 'Cold init, to a pod that is submitted when it returns', unit: 's', charted: true },
  init: { title: 'The same with images present', unit: 's', charted: true },
  'cold-worker-join': { title: 'Cold worker join, to a waiting pod that reaches a Service', unit: 's', charted: true },
  'worker-join': { title: 'Worker join with images present, to a waiting pod running', unit: 's', charted: true },
  'control-plane-join': {
    title: 'Control-plane join, to its return and a waiting pod running',
    unit: 's',
    charted: true,
  },
  'upgrade-downtime': { title: 'API down in an upgrade from 1.33.4 that also changes etcd', unit: 's', charted: true },
  'init-floor': { title: 'By hand: init with images present', unit: 's' },
  'worker-floor': { title: 'By hand: worker join with images present', unit: 's' },
  'control-plane-floor': { title: 'By hand: control-plane join', unit: 's' },
  dns: { title: 'init to cluster DNS answering', unit: 's' },
  'init-returns': { title: 'init returns', unit: 's' },
  rerun: { title: 'init on a node that is already set up', unit: 's' },
  memory: { title: 'Peak memory of init', unit: 'MB' },
  'bare-ready': { title: 'init with a bundle on a bare host, to Ready with DNS', unit: 's' },
  'prepared-ready': { title: 'The same without a bundle, on a prepared host', unit: 's' },
  'bundle-memory': { title: 'Peak memory of init with a bundle ten times the size', unit: 'MB' },
  cluster: { title: 'Three control planes and two workers over SSH, to Ready', unit: 's' },
  'cluster-rerun': { title: 'cluster apply on that cluster, with nothing to do', unit: 's' },
  failover: { title: "API down when the virtual address's holder is switched off", unit: 's' },
  'cluster-upgrade': { title: 'cluster apply from 1.33.4', unit: 's' },
  'api-gap': { title: 'Longest gap of the API in that upgrade', unit: 's' },
  'service-gap': { title: 'Longest gap of a Service in that upgrade', unit: 's' },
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
    return [{ name, ...measure, nodeboot, kubeadm, ratio }];
  });
}

function spread(name: MeasureName, samples: Sample[]): Spread | undefined {
  const values = samples.flatMap((sample) => sample[name] ?? []);
  return values.length > 0 ? { median: median(values), worst: Math.max(...values), values } : undefined;
}
