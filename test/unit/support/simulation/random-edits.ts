// Random edits and a random change of settings: each edit survives, or the command refuses with nothing changed.
import fc from 'fast-check';
import { expect } from 'vitest';
import { JOURNAL_FILE, KUBELET_CONFIG, manifestPath, STATIC_PODS } from '../../../../src/model/paths.ts';
import { toYaml } from '../../../../src/model/yaml.ts';
import { asMadeBy, flagsOf, nodeFiles, reconfigure } from './edits.ts';
import { configOf, madeNode, NEW, OLD, RunningNode } from './running-node.ts';

const SEED = 20_261_229;
const SECTIONS = {
  'kube-apiserver': 'apiServer',
  'kube-controller-manager': 'controllerManager',
  'kube-scheduler': 'scheduler',
};

/** It knows nothing of the merge: an edit is a place in a document, and what is read there afterwards must be the same. */
interface Place {
  get(document): unknown;
  set(document, value: string | undefined): void;
}

const container = (pod) => pod.spec.containers[0];
const without = (list, isIt) => (list ?? []).filter((item) => !isIt(item));

function flag(name: string): Place {
  const isIt = (word) => word.startsWith(`--${name}=`);
  return {
    get: (pod) => container(pod).command.filter(isIt),
    set: (pod, value) =>
      (container(pod).command = [...without(container(pod).command, isIt), ...(value ? [`--${name}=${value}`] : [])]),
  };
}

function item(holder, list: string, name: string, make: (value: string) => object): Place {
  const isIt = (one) => one.name === name;
  return {
    get: (pod) => holder(pod)[list]?.find(isIt),
    set: (pod, value) =>
      (holder(pod)[list] = [...without(holder(pod)[list], isIt), ...(value ? [{ name, ...make(value) }] : [])]),
  };
}

function field(holder, path: string, make: (value: string) => unknown = Number): Place {
  const keys = path.split('.');
  return {
    get: (document) => keys.reduce((at, key) => at?.[key], holder(document)),
    set(document, value) {
      const parent = keys.slice(0, -1).reduce((at, key) => (at[key] ??= {}), holder(document));
      if (value) parent[keys.at(-1)!] = make(value);
      else delete parent[keys.at(-1)!];
    },
  };
}

const whole = (document) => document;
const POD_PLACES: Record<string, Place> = {
  '--v': flag('v'),
  '--given': flag('given'),
  '--mine': flag('mine'),
  '--snapshot-count': flag('snapshot-count'),
  'variable GIVEN': item(container, 'env', 'GIVEN', (value) => ({ value })),
  'variable MINE': item(container, 'env', 'MINE', (value) => ({ value })),
  volume: item(
    ({ spec }) => spec,
    'volumes',
    'extra',
    (value) => ({ hostPath: { path: `/srv/${value}`, type: 'DirectoryOrCreate' } }),
  ),
  sidecar: item(
    ({ spec }) => spec,
    'containers',
    'sidecar',
    (value) => ({ image: `sidecar:${value}` }),
  ),
  label: field(whole, 'metadata.labels.mine', String),
  memory: field(container, 'resources.limits.memory', (value) => `${value}Gi`),
  cpu: field(container, 'resources.requests.cpu', String),
  probe: field(container, 'livenessProbe.failureThreshold'),
  'no readiness probe': {
    get: (pod) => container(pod).readinessProbe,
    set: (pod) => delete container(pod).readinessProbe,
  },
  mirror: {
    get: (pod) => container(pod).image.split('/')[0],
    set: (pod, value) => (container(pod).image = container(pod).image.replace(/^[^/]+/, `mirror${value}.example`)),
  },
};
const KUBELET_PLACES: Record<string, Place> = {
  maxPods: field(whole, 'maxPods'),
  podPidsLimit: field(whole, 'podPidsLimit'),
  eviction: field(whole, 'evictionHard.memory', (value) => `${value}%`),
  anonymous: field(whole, 'authentication.anonymous.enabled', () => true),
  rotation: field(whole, 'rotateCertificates', () => false),
  dns: field(whole, 'clusterDNS', (value) => [`10.96.0.${value}`]),
};

const value = fc.constantFrom('1', '2', '3');
const optional = fc.option(value, { nil: undefined, freq: 3 });
const anEdit = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({
      path: fc.constantFrom(...STATIC_PODS.map(manifestPath)),
      place: fc.constantFrom(...Object.keys(POD_PLACES)),
      value: optional,
    }),
  },
  {
    weight: 1,
    arbitrary: fc.record({
      path: fc.constant(KUBELET_CONFIG),
      place: fc.constantFrom(...Object.keys(KUBELET_PLACES)),
      value: optional,
    }),
  },
);
const INITIAL = {
  component: 'kube-scheduler',
  v: undefined,
  given: '1',
  variable: '1',
  volume: undefined,
  maxPods: '1',
  eviction: undefined,
  repository: undefined,
};
const someSettings = fc.record({
  component: fc.constantFrom(...Object.keys(SECTIONS)),
  v: optional,
  given: optional,
  variable: optional,
  volume: optional,
  maxPods: optional,
  eviction: optional,
  repository: fc.constantFrom(undefined, undefined, 'other.example'),
});

function fileOf({ component, v, given, variable, volume, maxPods, eviction, repository }) {
  const named = (values) => Object.entries(values).flatMap(([name, text]) => (text ? { name, value: text } : []));
  const section = {
    extraArgs: named({ v, given }),
    extraEnvs: named({ GIVEN: variable }),
    extraVolumes: volume ? [{ name: 'extra', hostPath: `/srv/${volume}`, mountPath: '/extra' }] : [],
  };
  const kubelet = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    maxPods: maxPods && Number(maxPods),
    evictionHard: eviction && { memory: `${eviction}%` },
  };
  return configOf(
    toYaml({ [SECTIONS[component]]: section, imageRepository: repository ?? 'registry.k8s.io' }),
    toYaml(kubelet),
  );
}

/** Returns how many runs were applied, and how many refused. */
export async function expectEditsToSurvive(numRuns: number) {
  const made = await madeNode(fileOf(INITIAL));
  const counts = { applied: 0, refused: 0 };
  const property = fc.asyncProperty(
    fc.constantFrom('nodeboot', '0.1.0', 'kubeadm'),
    fc.uniqueArray(anEdit, { minLength: 1, maxLength: 8, selector: ({ path, place }) => path + place }),
    fc.oneof(fc.constant('upgrade'), someSettings, someSettings),
    async (maker, drawn, change) => {
      const node = await asMadeBy(maker, new RunningNode(made));
      const edits = [];
      for (const { path, place: name, value: text } of drawn) {
        const [place, document] = [POD_PLACES[name] ?? KUBELET_PLACES[name]!, node.document(path)];
        const before = JSON.stringify(place.get(document));
        place.set(document, text);
        await node.edit(path, () => toYaml(document));
        if (JSON.stringify(place.get(document)) !== before) edits.push({ path, place, edited: place.get(document) });
      }

      const before = [nodeFiles(node), node.read(JOURNAL_FILE), new Map(node.api.objects)];
      const { failure } = await (typeof change === 'string'
        ? node.run(`upgrade apply ${NEW}`)
        : reconfigure(node, fileOf(change)));
      counts[failure ? 'refused' : 'applied']++;
      if (failure) {
        expect([failure.kind, failure.findings[0]!.id]).toEqual(['refused', 'edit-conflict']);
        expect([nodeFiles(node), node.read(JOURNAL_FILE), node.api.objects, ...node.started]).toEqual(before);
        return;
      }
      for (const { path, place, edited } of edits) expect(place.get(node.document(path))).toEqual(edited);
      expect(node.stale().filter((name) => name !== 'kubelet' || change !== 'upgrade')).toEqual([]);
      expect(container(node.document(manifestPath('kube-scheduler'))).image).toContain(
        change === 'upgrade' ? NEW : OLD,
      );
      if (typeof change !== 'string' && change.v)
        expect(flagsOf(node, manifestPath(change.component as 'etcd'))).toContain(`--v=${change.v}`);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns, endOnFailure: true });
  return counts;
}
