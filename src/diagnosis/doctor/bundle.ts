import { buffer } from 'node:stream/consumers';
import { constants, gunzipSync, gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { DEFAULT_CRI_SOCKET } from '../../config/defaults.ts';
import { CriClient } from '../../cri/client.ts';
import { containerLogs, readContainerLog } from '../../cri/container-log.ts';
import { runtimeName } from '../../cri/process.ts';
import type { Host } from '../../host/host.ts';
import type { OutputKind } from '../../host/output-file.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import { messageOf } from '../../model/failure.ts';
import { isObject, tryParseJson } from '../../model/json.ts';
import { maskFile } from '../../model/mask-file.ts';
import * as paths from '../../model/paths.ts';
import { maskSecrets, redact } from '../../model/secrets.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { KUBELET_OPERATOR_FILES } from '../components/context.ts';

interface BundleInput {
  host: Host;
  init: InitSystem;
  node?: InstalledNode;
  /** What doctor found, and which nodeboot found it. */
  report: object;
}

type Entry = [name: string, text: string];

const ROOT = 'nodeboot-bundle/';
const MAX_BYTES = 512 << 10;
const SERVICE_LOG_LINES = 3000;
const MAX_POD_LOGS = 60;
// Keys, kubeconfigs and the journal's secrets are never read, so masking is only the second line of defence.
const FILES = [
  paths.KUBELET_CONFIG,
  paths.KUBELET_INSTANCE_CONFIG,
  paths.KUBELET_FLAGS_ENV,
  ...KUBELET_OPERATOR_FILES,
  ...paths.STATIC_PODS.map(paths.manifestPath),
  '/etc/os-release',
  '/etc/resolv.conf',
  '/proc/version',
  '/proc/cmdline',
  '/proc/meminfo',
  '/proc/loadavg',
  '/proc/swaps',
  '/proc/cgroups',
  '/proc/self/mountinfo',
  '/proc/net/route',
  '/proc/net/ipv6_route',
];

export const BUNDLE: OutputKind = {
  name: 'a bundle',
  matches(start) {
    try {
      // A tar archive begins with the name of its first entry.
      const head = gunzipSync(start.subarray(0, 1024), { finishFlush: constants.Z_SYNC_FLUSH });
      return head.toString('latin1').startsWith(ROOT);
    } catch {
      return false;
    }
  },
};

/** Writes a tar.gz of findings, facts, configuration and the ends of logs, with secrets masked. */
export async function writeBundle(input: BundleInput, path: string): Promise<void> {
  const { host, init, node, report } = input;
  const runtime = runtimeName(node?.criSocket ?? DEFAULT_CRI_SOCKET);
  const serviceLog = async (service: string): Promise<Entry> => {
    const { lines } = await init.readLog(service, { maxLines: SERVICE_LOG_LINES });
    return [`logs/${service}.log`, lines.join('\n')];
  };
  const entries: Entry[] = [
    ['findings.json', json(report)],
    ['facts.json', json(await factsOf(input, runtime))],
    ...(await journalEntry(host)),
    ...(await Promise.all(FILES.map((file) => fileEntry(host, file)))).flat(),
    ...(await Promise.all(['kubelet', runtime].map(serviceLog))),
    ...(await podLogs(host)),
  ];

  const archive = pack();
  const archived = buffer(archive);
  const mtime = new Date(host.clock.now());
  for (const [name, text] of entries) {
    // JSON was masked value by value, which keeps it JSON.
    archive.entry({ name: `${ROOT}${name}`, mode: 0o600, mtime }, name.endsWith('.json') ? text : redact(text));
  }
  archive.finalize();
  await host.files.writeAsCaller(path, gzipSync(await archived), 0o600);
}

function json(value: unknown): string {
  return `${JSON.stringify(maskSecrets(value), null, 2)}\n`;
}

async function factsOf({ host, init, node }: BundleInput, runtime: string): Promise<object> {
  const cri = new CriClient(host, node?.criSocket ?? DEFAULT_CRI_SOCKET);
  const orError = <T>(fact: Promise<T>): Promise<T | string> => fact.catch(messageOf);
  const { hostname, cpus, architecture, environment } = host.machine;
  const { manifests: _manifests, kubeletConfig: _config, kubeletArguments: _arguments, ...identity } = node ?? {};
  const containers = cri
    .listContainers()
    .then((all) =>
      all.map(({ name, state, attempt, labels }) => ({ pod: labels['io.kubernetes.pod.name'], name, state, attempt })),
    );
  return {
    time: new Date(host.clock.now()).toISOString(),
    machine: { hostname, cpus, architecture, addresses: host.network.addresses() },
    proxy: Object.entries(environment).flatMap(([name, value]) =>
      /^(https?|no)_proxy$/i.test(name) ? `${name}=${maskSecrets(value, name)}` : [],
    ),
    init: init.name,
    node: identity,
    kubelet: {
      ...(await init.state('kubelet')),
      version: (await host.processes.query(['kubelet', '--version'])).stdout.trim(),
    },
    runtime: {
      ...(await init.state(runtime)),
      version: await orError(cri.version()),
      status: await orError(cri.status()),
    },
    containers: await orError(containers),
    manifests: await orError(host.files.list(paths.MANIFESTS_DIR)),
  };
}

async function journalEntry({ files }: Host): Promise<Entry[]> {
  const journal = tryParseJson((await files.tryRead(paths.JOURNAL_FILE)) ?? '');
  if (!isObject(journal)) return [];
  return [['journal.json', json({ ...journal, secrets: undefined })]];
}

async function fileEntry({ files }: Host, path: string): Promise<Entry[]> {
  const isSmall = ((await files.stat(path).catch(() => undefined))?.size ?? Infinity) <= MAX_BYTES;
  const text = isSmall ? await files.tryRead(path) : undefined;
  return text === undefined ? [] : [[`files${path}`, maskFile(path, text)]];
}

/** Only kube-system: the logs of users' pods are private. */
async function podLogs(host: Host): Promise<Entry[]> {
  const list = (directory: string): Promise<string[]> => host.files.list(directory).catch(() => []);
  const found: { path: string; modifiedMs: number }[] = [];
  for (const pod of (await list(paths.POD_LOGS_DIR)).filter((name) => name.startsWith('kube-system_'))) {
    for (const container of await list(`${paths.POD_LOGS_DIR}/${pod}`)) {
      for (const path of await containerLogs(host, `${paths.POD_LOGS_DIR}/${pod}/${container}`)) {
        found.push({ path, modifiedMs: (await host.files.stat(path))?.modifiedMs ?? 0 });
      }
    }
  }
  const entries: Entry[] = [];
  for (const { path } of found.toSorted((one, other) => other.modifiedMs - one.modifiedMs).slice(0, MAX_POD_LOGS)) {
    const lines = await readContainerLog(host, path, MAX_BYTES);
    entries.push([`logs/pods${path.slice(paths.POD_LOGS_DIR.length)}`, lines.join('\n')]);
  }
  return entries;
}
