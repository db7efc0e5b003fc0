import { basename } from 'node:path';
import type { Host } from '../../host/host.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { dig, digString, tryParseJson } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import type { CheckContext } from './context.ts';
import { installRemedy } from './packages.ts';

interface Program {
  name: string;
  /** Why it is needed. */
  use: string;
  required?: boolean;
  alternative?: string;
  untilMinor?: number;
}

const PROGRAMS: Program[] = [
  { name: 'mount', use: 'the kubelet needs it to mount pod volumes', required: true },
  { name: 'umount', use: 'the kubelet needs it to remove pods' },
  { name: 'losetup', use: 'the kubelet needs it for block volumes' },
  { name: 'cp', use: 'kubeadm needs it to upgrade a node' },
  { name: 'iptables', alternative: 'nft', use: 'most CNI plugins need it' },
  { name: 'conntrack', use: 'Kubernetes expects it before 1.32', untilMinor: 31 },
];

const USUAL_CNI_DIRS = ['/opt/cni/bin', '/usr/lib/cni', '/usr/libexec/cni', '/usr/share/cni-plugins/bin'];

export async function checkPrograms({ host, kubeletVersion }: CheckContext): Promise<Finding[]> {
  const findings = PROGRAMS.map(async ({ name, use, required, alternative, untilMinor }) => {
    if ((await host.processes.find(name)) || (alternative && (await host.processes.find(alternative)))) return [];
    if (untilMinor !== undefined && ((await kubeletVersion())?.minor ?? Infinity) > untilMinor) return [];
    const details = { remedies: [await installRemedy(host, name)], check: `FileExisting-${name}` };
    return (required ? errorFinding : warningFinding)(
      'program-missing',
      `${name} is not installed, and ${use}.`,
      details,
    );
  });
  return (await Promise.all(findings)).flat();
}

/** runc, or whatever takes its place. The runtime looks for it on its own PATH, which need not be ours. */
export async function checkOciRuntime({ host, runtime }: CheckContext): Promise<Finding[]> {
  const { status, process } = await runtime();
  const binary = status?.settings.runtimeBinary;
  if (binary === undefined) return [];
  const path = process?.environment?.['PATH'];
  const places = binary.startsWith('/') ? [binary] : path?.split(':').map((directory) => `${directory}/${binary}`);
  const found = places ? await firstExisting(host, places) : await host.processes.find(binary);
  if (found) return [];
  const name = basename(binary);
  const where = path && binary === name ? ` on its PATH (${path})` : '';
  const cause = `containerd starts every container with ${binary}, which was not found${where}.`;
  const details = { remedies: [await installRemedy(host, name)], check: `FileExisting-${name}` };
  return [(places ? errorFinding : warningFinding)('program-missing', cause, details)];
}

/** Never an error: a network add-on may bring its own plugins later. */
export async function checkCniPlugins({ host, runtime }: CheckContext): Promise<Finding[]> {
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
    ? advice(`Found ${elsewhere}. Link the plugins into ${cniBinDirs[0]}, or change the runtime's CNI bin_dir.`)
    : await installRemedy(host, 'cni-plugins');
  const cause = `The runtime looks for CNI plugins in ${cniBinDirs.join(' and ')}, which lacks ${missing.join(', ')}.`;
  return [warningFinding('cni-plugin-missing', cause, { remedies: [remedy] })];
}

/** A runtime uses the first configuration in the order of names. */
async function configuredPlugins({ files }: Host, directory: string): Promise<string[]> {
  const name = (await files.list(directory)).find((each) => /\.(conf|conflist|json)$/.test(each));
  const config = name && tryParseJson((await files.tryRead(`${directory}/${name}`)) ?? '');
  const plugins = [dig(config, 'plugins') ?? config].flat();
  return plugins.flatMap((plugin) => [digString(plugin, 'type') ?? [], digString(plugin, 'ipam', 'type') ?? []].flat());
}

async function firstExisting({ files }: Host, paths: string[]): Promise<string | undefined> {
  return (await files.existing(paths))[0];
}
