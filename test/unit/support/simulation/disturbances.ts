// Each day-two command with each of its reads failing, and killed before each of its effects.
import { createHash } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect } from 'vitest';
import { JOURNAL_FILE, KUBELET_CONFIG, KUBELET_FLAGS_ENV } from '../../../../src/model/paths.ts';
import { readCertificate } from '../../../../src/pki/certificate.ts';
import { addEncryption, asMadeBy, nodeFiles } from './edits.ts';
import { withoutChance } from './meaning.ts';
import { BAD_FLAG, CONFIG_FILE, configOf, madeNode, NEW, RunningNode, type NodeState } from './running-node.ts';

const SEED = 20_261_229;
const LEASE = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/nodeboot';
const ARCHIVE = '/root/cluster.tar.gz';
const NEW_ARCHIVE = '/root/new.tar.gz';
/** Far from the defaults, so that a fall back on them shows. */
const settings = (scheduler: string, maxPods: number) =>
  configOf(
    `clusterName: mine\ncertificateValidityPeriod: 2400h\ncontrollerManager: {extraArgs: [{name: v, value: "2"}]}\n${scheduler}`,
    `apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: ${maxPods}\n`,
  );
const schedulerWith = (name: string) =>
  `apiServer: {certSANs: [a.example]}\nscheduler: {extraArgs: [{name: ${name}, value: "4"}]}`;

interface Scenario {
  command: string;
  flags?: object;
  prepare?(this: void, node: RunningNode): Promise<unknown>;
  /** The findings with which an undisturbed run fails. */
  fails?: string[];
}

export const SCENARIOS: Record<string, Scenario> = {
  'upgrade apply': { command: `upgrade apply ${NEW}` },
  'upgrade node': {
    command: 'upgrade node',
    async prepare(node) {
      await node.run(`upgrade apply ${NEW}`, { 'skip-phases': ['control-plane', 'kubelet-config', 'addon'] });
      node.installedKubelet = NEW;
    },
  },
  reconfigure: {
    command: 'reconfigure',
    flags: { config: CONFIG_FILE },
    prepare: (node) => node.edit(CONFIG_FILE, () => settings(schedulerWith('v'), 60)),
  },
  'a reconfigure that is rolled back': {
    command: 'reconfigure',
    flags: { config: CONFIG_FILE },
    prepare: (node) => node.edit(CONFIG_FILE, () => settings(schedulerWith(BAD_FLAG.slice(2)), 60)),
    fails: ['component-unknown-flag', 'rolled-back'],
  },
  'certs renew': { command: 'renew' },
  backup: { command: `backup ${NEW_ARCHIVE}` },
  restore: {
    command: `restore ${ARCHIVE}`,
    async prepare(node) {
      await node.run(`backup ${ARCHIVE}`);
      await node.run(`upgrade apply ${NEW}`, { 'skip-phases': ['upload-config', 'addon'] });
    },
  },
};

/** What the archive that `backup` wrote says of itself. */
function archiveIn(node: RunningNode) {
  const entry = node.disk.entries.get(NEW_ARCHIVE);
  if (entry?.type !== 'file') return undefined;
  const tar = gunzipSync(entry.content).toString('latin1');
  const {
    files,
    gaps,
    settings: { cluster, kubelet },
  } = JSON.parse(/\{\s*"formatVersion"[^\0]*/.exec(tar)![0]);
  return { files, gaps, cluster, maxPods: kubelet.maxPods, hasSnapshot: tar.includes('etcd/snapshot.db') };
}

/** What two nodes that are in the same state have in common. */
function meaningOf(node: RunningNode) {
  const daysLeft = (text: string) => {
    const pem = /client-certificate-data: (\S+)/.exec(text)?.[1];
    return Math.round(((readCertificate(pem ? atob(pem) : text)?.notAfter ?? node.now) - node.now) / 86_400_000);
  };
  const files = Object.entries(nodeFiles(node))
    .filter(([path]) => !/\/\.|kubelet-client-\d/.test(path))
    .map(([path, text]) => [path, [withoutChance(text), daysLeft(text)]]);
  const objects = [...node.api.objects].map(([path, object]) => [
    path,
    withoutChance(
      JSON.stringify(object).replace(/"(creationTimestamp|nodeboot\/replaced-configurations)":"(\\.|[^"])*"/g, ''),
    ),
  ]);
  const { change, loaded } = JSON.parse(node.read(JOURNAL_FILE) ?? '{}');
  return {
    files: Object.fromEntries(files),
    objects: Object.fromEntries(objects),
    archive: archiveIn(node),
    stale: node.stale(),
    change,
    loaded,
  };
}

async function startOf({ prepare }: Scenario, maker: 'nodeboot' | 'kubeadm'): Promise<NodeState> {
  const node = await asMadeBy(maker, new RunningNode(await madeNode(settings('', 50))));
  await addEncryption(node);
  await node.edit(KUBELET_CONFIG, (text) => `${text}podPidsLimit: 99\n`);
  await node.edit(KUBELET_FLAGS_ENV, (text) => text.replace('ARGS="', '$&--node-labels=rack=b '));
  await prepare?.(node);
  // Long enough for a renewal to show.
  return { ...node.state(), now: node.now + 45 * 86_400_000 };
}

async function expectRerunToFinish(node: RunningNode, { command, flags, fails }: Scenario, expected, what: string) {
  const { failure } = await node.run(command, { ...flags });
  expect(
    failure?.findings.map(({ id }) => id),
    `${what}: ${failure?.message}`,
  ).toEqual(fails);
  expect(meaningOf(node), what).toEqual(expected);
}

/** The same for states that differ only in how much of a temporary file has been written. */
function fingerprintOf({ entries, objects, processes }: NodeState): string {
  const hash = createHash('sha256').update(
    JSON.stringify([[...objects], [...processes].map(([name, one]) => [name, one.read])]),
  );
  for (const [path, entry] of [...entries].toSorted(([one], [other]) => (one < other ? -1 : 1))) {
    const { content = '', type, mode } = entry as { content?: Buffer; type: string; mode?: number };
    if (type === 'removed') continue;
    hash.update(path);
    if (!path.endsWith('.nodeboot')) hash.update(`${type} ${mode}`).update(content);
  }
  return hash.digest('hex');
}

/** With `oneIn`, only that share of the cases is tried, spread over the whole run. Returns how many there are. */
export async function expectEachKillToFinish(scenario: Scenario, maker: 'nodeboot' | 'kubeadm', oneIn = 1) {
  const coins = fc.sample(fc.boolean(), { seed: SEED, numRuns: 200_000 });
  const fates = {
    'kill -9': undefined,
    'a power cut': () => false,
    'a power cut that spares some writes': () => coins.pop()!,
  };
  const node = new RunningNode(await startOf(scenario, maker));
  const cases: { what: string; state: NodeState }[] = [];
  const seen = new Set<string>();
  let count = 0;
  node.beforeEffect = (effect) => {
    for (const [fate, reachedDisk] of Object.entries(fates)) {
      if (count++ % oneIn !== 0) continue;
      const state = node.state(reachedDisk);
      const isNew = seen.size < seen.add(`${!reachedDisk} ${fingerprintOf(state)}`).size;
      if (isNew) cases.push({ what: `${fate} before ${effect} (${count})`, state });
    }
  };
  const { failure } = await node.run(scenario.command, { ...scenario.flags });
  expect(failure?.findings.map(({ id }) => id)).toEqual(scenario.fails);
  // A boot also starts the kubelet on the files that an upgrade has written for it.
  const settled = (meaning) => ({ ...meaning, stale: expect.toBeOneOf([meaning.stale, []]) });
  const expected = settled(meaningOf(node));
  for (const { what, state } of cases) await expectRerunToFinish(new RunningNode(state), scenario, expected, what);
  return count;
}

/** A read fails from its first time on, or from a later one, for the rest of the run. Returns how many cases there are. */
export async function expectEachFailedReadToBeSafe(scenario: Scenario, maker: 'nodeboot' | 'kubeadm', oneIn = 1) {
  const start = await startOf(scenario, maker);
  const undisturbed = new RunningNode(start);
  const times = new Map<string, number>();
  undisturbed.failsRead = (what) => !times.set(what, (times.get(what) ?? 0) + 1);
  await undisturbed.run(scenario.command, { ...scenario.flags });
  const [before, after] = [meaningOf(new RunningNode(start)), meaningOf(undisturbed)];

  const cases = [...times].flatMap(([read, count]) =>
    [...new Set([1, Math.ceil(count / 2), count])].map((from) => ({ read, from })),
  );
  for (const { read, from } of cases.filter((_case, index) => index % oneIn === 0)) {
    const [node, what] = [new RunningNode(start), `${read} fails from its call ${from}`];
    let calls = 0;
    node.failsRead = (one) => one === read && ++calls >= from;
    const { failure } = await node.run(scenario.command, { ...scenario.flags });
    node.failsRead = () => false;
    // A Lease that cannot be read may be another's by now, so it is left to expire.
    if (read.endsWith(LEASE)) node.api.objects.delete(LEASE);
    if (!failure) expect(meaningOf(node), `${what}, and the run succeeds`).toEqual(after);
    else if (failure.kind !== 'failed') expect(meaningOf(node), `${what}, and the run is refused`).toEqual(before);
    // A refusal leaves the start, whose run is the undisturbed one.
    if (!failure || failure.kind === 'failed') await expectRerunToFinish(node, scenario, after, what);
  }
  return cases.length;
}
