// A control plane with real files, beside an etcd and a runtime that a test can bend.
import { runReset } from '../../../phases/reset/workflow.ts';
import { loadReset } from '../../../src/config/load-reset.ts';
import { Files } from '../../../src/host/files.ts';
import { ConnectionError, type HttpRequest } from '../../../src/host/network.ts';
import { Failure } from '../../../src/model/failure.ts';
import { once } from '../../../src/model/once.ts';
import { fakeApi } from './fake-api.ts';
import { fakeEtcd } from './fake-etcd.ts';
import { fakeHost } from './fake-host.ts';
import { FakeRuntime, processFiles } from './fake-runtime.ts';
import { CrashDisk } from './simulation/crash-disk.ts';
import { fakeSession } from './simulation/session.ts';
import { cleanHost, NOW, textOf, World } from './simulation/world.ts';

export const JOURNAL = '/var/lib/nodeboot/state.json';
export const DATABASE = '/var/lib/etcd/member/snap/db';
const ETCD_PID = 88;

const initialised = once(async () => {
  const world = new World(cleanHost());
  await world.run('init');
  return world.state();
});

/** One member for each of `up`. The first is this node's. */
export async function nodeToReset(...up: boolean[]) {
  const { entries, objects } = await initialised();
  const disk = new CrashDisk(entries);
  const files = new Files(disk);
  const etcd = fakeEtcd(...up);
  etcd.members[0].address = '192.0.2.10';
  const api = fakeApi(() => NOW);
  for (const [path, object] of objects) api.objects.set(path, object);

  const node = {
    disk,
    files,
    etcd,
    api,
    apiAnswers: true,
    runtime: new FakeRuntime(),
    /** How a connection to another member's peer port fails. */
    peerError: 'ETIMEDOUT',
    beforeRequest: (_request: HttpRequest) => {},
    read: (path: string) => textOf(disk.entries, path),
    async write(contents: Record<string, string>) {
      for (const [path, text] of Object.entries(contents)) await files.write(path, text, 0o600);
    },
    async editJournal(edit: (data) => void) {
      const data = JSON.parse(node.read(JOURNAL)!);
      edit(data);
      await node.write({ [JOURNAL]: JSON.stringify(data) });
    },
    /** All files below these directories. */
    filesIn: (...directories: string[]) =>
      [...disk.entries]
        .filter(([path, { type }]) => ['file', 'symlink'].includes(type) && directories.some((d) => path.startsWith(d)))
        .map(([path]) => path)
        .toSorted(),
    reset,
  };

  async function request(sent: HttpRequest) {
    node.beforeRequest(sent);
    const { host: target, port } = new URL(sent.url);
    if (port !== '6443') return etcd.request(sent);
    if (node.apiAnswers) return api.request(sent);
    throw new ConnectionError('connect ECONNREFUSED', { stage: 'connect', code: 'ECONNREFUSED', target });
  }

  async function connect({ host }) {
    if (etcd.members.some((member) => member.up && member.address === host)) return;
    throw new ConnectionError(node.peerError, { stage: 'connect', code: node.peerError, target: host });
  }

  async function reset({ phase = undefined as string | undefined, allowQuorumLoss = false, ...flags } = {}) {
    const base = fakeHost({
      now: NOW,
      programs: { systemctl: () => ({ stdout: 'LoadState=not-found\nActiveState=inactive\nMainPID=0' }) },
      network: { request, connect: connect as never, grpc: (call) => node.runtime.grpc(call) },
    });
    const signal = (pid: number) => files.remove(`/proc/${pid}`).then(() => {});
    const host = { ...base, files, processes: { ...base.processes, signal } };
    const { session, findings } = fakeSession(host, base.stop);
    let question = '';
    session.confirm = async (text) => void (question = text);
    const { reset: configuration } = await loadReset(host, flags);
    const ending = await runReset(session, configuration, { phase, allowQuorumLoss, cleanupNetwork: false }).catch(
      (error) => (error instanceof Failure ? error : Promise.reject(error)),
    );
    const failure = ending instanceof Failure ? ending : undefined;
    const all = [...findings, ...(failure?.findings ?? [])];
    const left = failure ? '' : (ending as string[]).join('\n');
    return { kind: failure?.kind ?? 'done', question, left, ids: all.map(({ id }) => id), told: JSON.stringify(all) };
  }

  const stored = etcd.members.map(({ id, address }) => `\0{"id":${id},"peerURLs":["https://${address}:2380"]}`);
  await node.write({ [DATABASE]: stored.join(''), ...(up[0] && processFiles(ETCD_PID, 'etcd')) });
  return node;
}
