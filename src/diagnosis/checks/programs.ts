import { basename } from 'node:path';
import type { Host } from '../../host/host.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { dig, digString, tryParseJson } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import type { Inspection } from './check.ts';
import { installRemedy } from './packages.ts';

interface Program {
  name: string;
  /** Follows "which". */
  use: string;
  vital?: boolean;
  alternative?: string;
  untilMinor?: number;
}

const PROGRAMS: Program[] = [
  { name: 'mount', use: 'the kubelet needs for the volumes of every pod', vital: true },
  { name: 'umount', use: 'the kubelet needs to remove a pod' },
  { name: 'losetup', use: 'the kubelet needs for block volumes' },
  { name: 'cp', use: 'kubeadm needs to upgrade a node' },
  { name: 'iptables', alternative: 'nft', use: 'most CNI plugins need' },
  { name: 'conntrack', use: 'Kubernetes expects before 1.32', untilMinor: 31 },
];

const USUAL_CNI_DIRS = ['/opt/cni/bin', '/usr/lib/cni', '/usr/libexec/cni', '/usr/share/cni-plugins/bin'];

export async function checkPrograms({ host, kubeletVersion }: Inspection): Promise<Finding[]> {
  const findings = PROGRAMS.map(async ({ name, use, vital, alternative, untilMinor }) => {
    if ((await host.processes.find(name)) || (alternative && (await host.processes.find(alternative)))) return [];
    if (untilMinor !== undefined && ((await kubeletVersion())?.minor ?? Infinity) > untilMinor) return [];
    const details = { remedies: [await installRemedy(host, name)], check: `FileExisting-${name}` };
    return (vital ? errorFinding : warningFinding)(
      'program-missing',
      `This host lacks ${name}, which ${use}.`,
      details,
    );
  });
  return (await Promise.all(findings)).flat();
}

/** runc, or whatever takes its place. The runtime looks for it on its own PATH, which need not be ours. */
export async function checkOciRuntime({ host, runtime }: Inspection): Promise<Finding[]> {
  const { status, process } = await runtime();
  const binary = status?.settings.runtimeBinary;
  if (binary === undefined) return [];
  const path = process?.environment?.['PATH'];
  const places = binary.startsWith('/') ? [binary] : path?.split(':').map((directory) => `${directory}/${binary}`);
  const found = places ? await firstExisting(host, places) : await host.processes.find(binary);
  if (found) return [];
  const name = basename(binary);
  const where = path && binary === name ? ` on its PATH (${path})` : '';
  const cause = `containerd starts every container with ${binary}, which is not to be found${where}.`;
  const details = { remedies: [await installRemedy(host, name)], check: `FileExisting-${name}` };
  return [(places ? errorFinding : warningFinding)('program-missing', cause, details)];
}

/** Never an error: a network add-on may bring its own plugins later. */
export async function checkCniPlugins({ host, runtime }: Inspection): Promise<Finding[]> {
  const { cniBinDirs, cniConfDir } = (await runtime()).status?.settings ?? {};
  if (!cniBinDirs) return [];
  const present = (await Promise.all(cniBinDirs.map((directory) => host.files.list(directory)))).flat();
  const needed = new Set(['loopback', ...(cniConfDir ? await configuredPlugins(host, cniConfDir) : [])]);
  const missing = [...needed].filter((plugin) => !present.includes(plugin));
  if (missing.length === 0) return [];
  const elsewhere = await firstExisting(
    host,
    USUAL_CNI_DIRS.map((directory) => `${directory}/${missing[0]}`),
  );
  const remedy = elsewhere
    ? advice(`There is ${elsewhere}: link the plugins into ${cniBinDirs[0]}, or change the runtime's CNI bin_dir.`)
    : await installRemedy(host, 'cni-plugins');
  const cause = `The runtime looks for CNI plugins in ${cniBinDirs.join(' and ')}, which lacks ${missing.join(', ')}.`;
  return [warningFinding('cni-plugin-missing', cause, { remedies: [remedy], check: 'CNIPlugins' })];
}

/** A runtime uses the first configuration in the order of names. */
async function configuredPlugins({ files }: Host, directory: string): Promise<string[]> {
  const name = (await files.list(directory)).find((each) => /\.(conf|conflist|json)$/.test(each));
  const config = name && tryParseJson((await files.tryRead(`${directory}/${name}`)) ?? '');
  const plugins = [dig(config, 'plugins') ?? config].flat();
  return plugins.flatMap((plugin) => [digString(plugin, 'type') ?? [], digString(plugin, 'ipam', 'type') ?? []].flat());
}

async function firstExisting({ files }: Host, paths: string[]): Promise<string | undefined> {
  const exist = await Promise.all(paths.map((path) => files.exists(path)));
  return paths[exist.indexOf(true)];
}
