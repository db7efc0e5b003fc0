import { encode } from '../../../../src/cri/messages.ts';
import { startWatching } from '../../../../src/diagnosis/watch.ts';
import { ConnectionError } from '../../../../src/host/network.ts';
import { poll } from '../../../../src/host/wait.ts';
import { Failure } from '../../../../src/model/failure.ts';
import { manifestPath, STATIC_PODS } from '../../../../src/model/paths.ts';
import { fakeHost, fakeContext } from '../../support/fake-host.ts';

export const START = Date.parse('2030-01-01T10:00:00Z');

/** A line as klog writes it. */
export function klog(level: string, text: string, { pid = 100, at = START } = {}): string {
  return `${level}0101 ${new Date(at).toISOString().slice(11, 23)}000 ${String(pid).padStart(7)} run.go:72] ${text}`;
}

export const commandFailed = (error: string, options = {}) =>
  klog('E', `"command failed" err=${JSON.stringify(error)}`, options);

/** A node whose runtime, kubelet and pods do what a test tells them, when it tells them, in virtual time. */
export function fakeNode() {
  const containers = [];
  const sandboxes = [];
  const manifestTimes = new Map<string, number>();
  const node = {
    runtimeIsUp: true,
    kubelet: { status: 'running', enabled: true, pid: 100 as number | undefined },
    kubeletLog: [] as string[],
    /** By component; one that is not here refuses the connection. */
    probes: {} as Record<string, number>,
    calls: { state: 0, readLog: 0, list: 0 },
  };

  const host = fakeHost({
    now: START,
    network: {
      async grpc({ socket, method, message }) {
        if (!node.runtimeIsUp) throw refusal(socket);
        if (method.endsWith('/ListContainers')) node.calls.list++;
        const status = containers.find(({ id }) => Buffer.from(message).toString().endsWith(id));
        const reply = method.endsWith('/ListContainers')
          ? encode('Containers', { items: containers })
          : method.endsWith('/ListPodSandbox')
            ? encode('Sandboxes', { items: sandboxes })
            : encode('ContainerStatusReply', { status });
        return { code: 0, details: '', message: reply };
      },
      async request({ url }) {
        const status = node.probes[new URL(url).pathname.slice(1)];
        if (!status) throw refusal(new URL(url).host);
        return { status, headers: {}, body: '' };
      },
    },
  });
  const { files, clock } = host;
  const [stat, tryRead] = [files.stat.bind(files), files.tryRead.bind(files)];
  files.stat = async (path) => {
    const info = await stat(path);
    return info && { ...info, modifiedMs: manifestTimes.get(path) ?? 0 };
  };
  files.tryRead = async (path) => (path === `/proc/${node.kubelet.pid}/stat` ? '1 (kubelet) S 1' : tryRead(path));

  const init = {
    title: 'runit',
    markLog: async () => String(node.kubeletLog.length),
    async state() {
      node.calls.state++;
      return { ...node.kubelet };
    },
    async readLog(service, { since }) {
      node.calls.readLog++;
      return { source: `${service}.log`, lines: service === 'kubelet' ? node.kubeletLog.slice(Number(since)) : [] };
    },
  };
  const settings = {
    node: { name: 'node1', criSocket: 'unix:///run/cri.sock', kubeletExtraArgs: [] },
    cluster: { certificatesDir: '/etc/kubernetes/pki' },
  };

  async function writeManifest(name) {
    const livenessProbe = { httpGet: { host: '127.0.0.1', port: 1, path: `/${name}` } };
    await files.write(manifestPath(name), JSON.stringify({ spec: { containers: [{ name, livenessProbe }] } }), 0o600);
    manifestTimes.set(manifestPath(name), clock.now());
  }

  /** Starts a container in the pod of this uid, which is made if need be. */
  function run(name: string, uid = name) {
    const createdAt = clock.now() * 1e6 + 1e6;
    if (!sandboxes.some(({ id }) => id === uid)) {
      const annotations = { 'kubernetes.io/config.source': 'file' };
      sandboxes.push({ id: uid, metadata: { name, uid }, createdAt, labels: { component: name }, annotations });
    }
    const id = `c-${containers.length}-${name}`;
    const container = {
      id,
      sandboxId: uid,
      metadata: { name },
      state: 1,
      createdAt,
      startedAt: createdAt,
      logPath: `/logs/${id}`,
    };
    containers.push(container);
    return async (exitCode: number, ...lines: string[]) => {
      await files.write(
        container.logPath,
        lines.map((line) => `2030-01-01T10:00:00Z stderr F ${line}\n`).join(''),
        0o600,
      );
      Object.assign(container, { state: 2, exitCode, finishedAt: clock.now() * 1e6 });
    };
  }

  return Object.assign(node, {
    host,
    writeManifest,
    run,
    sleep: (seconds: number) => clock.sleep(seconds * 1000),
    watch: (origins = []) => startWatching({ host, init, settings, origins }),
    async allManifests() {
      for (const name of STATIC_PODS) await writeManifest(name);
    },
    healthy(...names: string[]) {
      for (const name of names) {
        run(name);
        node.probes[name] = 200;
      }
    },
    /** Waits under a watch while the story is told, and for five seconds more unless it is to time out. */
    async wait(watch, story: () => Promise<unknown>, { timeoutMs = Infinity } = {}) {
      const context = fakeContext(host);
      const started = clock.elapsed();
      let told = false;
      const telling = story().then(async () => {
        await clock.sleep(5000);
        told = timeoutMs === Infinity;
      });
      const error = await poll(context, {
        what: 'it',
        timeoutMs,
        watch,
        intervalMs: 250,
        until: async () => told,
      }).catch((thrown) => thrown);
      const seconds = (clock.elapsed() - started) / 1000;
      await telling;
      if (error && !(error instanceof Failure)) throw error;
      return {
        findings: error?.findings ?? [],
        seconds,
        reasons: context.reasons,
        progress: context.progressLines,
      };
    },
  });
}

function refusal(target: string): ConnectionError {
  return new ConnectionError(`connect ECONNREFUSED ${target}`, { stage: 'connect', code: 'ECONNREFUSED', target });
}
