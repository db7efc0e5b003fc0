import { basename } from 'node:path';
import type { Host } from '../../host/host.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { dig, digString, tryParseJson } from '../../model/json.ts';
import { CNI_BIN_DIRS } from '../../model/paths.ts';
import { NEWEST_MINOR } from '../../model/releases.ts';
import { advice } from '../../model/remedy.ts';
import { minorOf } from '../../model/version.ts';
import type { CheckContext, ClusterCheckContext } from './context.ts';
import { installRemedy, packageRemedy } from './packages.ts';

const PROGRAMS = [
  { name: 'mount', use: 'the kubelet needs it to mount pod volumes', required: true },
  { name: 'umount', use: 'the kubelet needs it to remove pods' },
  { name: 'losetup', use: 'the kubelet needs it for block volumes' },
  { name: 'cp', use: 'kubeadm needs it to upgrade a node' },
  { name: 'iptables', alternative: 'nft', use: 'most CNI plugins need it' },
  { name: 'conntrack', use: 'Kubernetes expects it before 1.32', untilMinor: 31 },
];

const MAX_SKEW = 3;

async function missingProgram(host: Host, name: string, cause: string, required = false): Promise<Finding> {
  const details = { remedies: [await installRemedy(host, name)], check: `FileExisting-${name}` };
  return (required ? errorFinding : warningFinding)('program-missing', cause, details);
}

export async function checkPrograms({ host, kubeletVersion }: CheckContext): Promise<Finding[]> {
  const findings = PROGRAMS.map(async ({ name, use, required, alternative, untilMinor }) => {
    if ((await host.processes.find(name)) || (alternative && (await host.processes.find(alternative)))) return [];
    if (untilMinor !== undefined && ((await kubeletVersion())?.minor ?? Infinity) > untilMinor) return [];
    return missingProgram(host, name, `${name} is not installed, and ${use}.`, required);
  });
  return (await Promise.all(findings)).flat();
}

/** runc, or whatever takes its place. The runtime looks for it on its own PATH, which may differ from nodeboot's. */
export async function checkOciRuntime({ host, runtime }: CheckContext): Promise<Finding[]> {
  const { status, process } = await runtime();
  const binary = status?.settings.runtimeBinary;
  if (binary === undefined) return [];
  const path = process?.environment?.['PATH'];
  const places = binary.startsWith('/') ? [binary] : path?.split(':').map((directory) => `${directory}/${binary}`);
  const found = places ? (await host.files.existing(places))[0] : await host.processes.find(binary);
  if (found) return [];
  const name = basename(binary);
  const where = path && binary === name ? ` on its PATH (${path})` : '';
  const cause = `containerd starts every container with ${binary}, which was not found${where}.`;
  return [await missingProgram(host, name, cause, places !== undefined)];
}

/** Never an error: a network add-on may bring its own plugins later. */
export async function checkCniPlugins({ host, runtime }: Pick<CheckContext, 'host' | 'runtime'>): Promise<Finding[]> {
  const { cniBinDirs, cniConfDir } = (await runtime()).status?.settings ?? {};
  if (!cniBinDirs) return [];
  const present = (await Promise.all(cniBinDirs.map((directory) => host.files.list(directory)))).flat();
  const needed = new Set(['loopback', ...(cniConfDir ? await configuredPlugins(host, cniConfDir) : [])]);
  const missing = [...needed].filter((plugin) => !present.includes(plugin));
  if (missing.length === 0) return [];
  const [elsewhere] = await host.files.existing(CNI_BIN_DIRS.map((directory) => `${directory}/${missing[0]}`));
  const remedy = elsewhere
    ? advice(`Found ${elsewhere}. Link the plugins into ${cniBinDirs[0]}, or change the runtime's CNI bin_dir.`)
    : await installRemedy(host, 'cni-plugins');
  const cause = `The runtime looks for CNI plugins in ${cniBinDirs.join(' and ')}, which lacks ${missing.join(', ')}.`;
  return [warningFinding('cni-plugin-missing', cause, { remedies: [remedy] })];
}

/** In the order of their names. A runtime uses only the first. */
export async function cniConfigFiles({ files }: Host, directory: string): Promise<string[]> {
  const names = (await files.list(directory)).filter((each) => /\.(conf|conflist|json)$/.test(each));
  return names.map((name) => `${directory}/${name}`);
}

async function configuredPlugins(host: Host, directory: string): Promise<string[]> {
  const [path] = await cniConfigFiles(host, directory);
  const config = path && tryParseJson((await host.files.tryRead(path)) ?? '');
  const plugins = [dig(config, 'plugins') ?? config].flat();
  return plugins.flatMap((plugin) => [digString(plugin, 'type') ?? [], digString(plugin, 'ipam', 'type') ?? []].flat());
}

export async function checkKubelet({ host, kubeletVersion }: CheckContext): Promise<Finding[]> {
  if (await kubeletVersion()) return [];
  const kubelet = await host.processes.find('kubelet');
  // `nodeboot install` does not replace a kubelet that is there.
  const remedies = [await (kubelet ? packageRemedy : installRemedy)(host, 'kubelet')];
  if (kubelet === undefined) return [errorFinding('program-missing', 'The kubelet is not installed.', { remedies })];
  const { status, stdout, stderr } = await host.processes.query([kubelet, '--version']);
  if (status === 0 || host.machine.uid !== 0) return [];
  const evidence = [{ source: `${kubelet} --version`, lines: `${stdout}${stderr}`.trim().split('\n').slice(-3) }];
  const cause = `${kubelet} does not run (exit status ${status}); it may be damaged, or built for another CPU or C library.`;
  return [errorFinding('kubelet-broken', cause, { evidence, remedies })];
}

export async function checkVersionSkew({ cluster, command, kubeletVersion }: ClusterCheckContext): Promise<Finding[]> {
  const version = cluster.cluster.kubernetesVersion;
  const minor = minorOf(version);
  const findings: Finding[] = [];
  // `init` has warned already, as it read its configuration.
  if (minor > NEWEST_MINOR && command !== 'init') {
    const cause = `Kubernetes ${version} is newer than 1.${NEWEST_MINOR}, the newest that this nodeboot knows.`;
    const remedies = [advice('Use a newer nodeboot.')];
    findings.push(warningFinding('kubernetes-newer-than-known', cause, { remedies, check: 'KubernetesVersion' }));
  }
  const kubelet = await kubeletVersion();
  if (kubelet && (kubelet.minor > minor || kubelet.minor < minor - MAX_SKEW)) {
    const newer = kubelet.minor > minor;
    const how = newer ? 'newer than' : `more than ${MAX_SKEW} minor versions behind`;
    const cause = `The kubelet, v${kubelet.major}.${kubelet.minor}.${kubelet.patch}, is ${how} the control plane, ${version}.`;
    const remedies = [
      advice(`Install a 1.${minor} kubelet${command === 'init' ? ', or change kubernetesVersion' : ''}.`),
    ];
    // kubeadm lets a newer kubelet join, and scripts count on that.
    const refuse = command === 'init' || (command === 'join' && !newer);
    findings.push((refuse ? errorFinding : warningFinding)('kubelet-version-skew', cause, { remedies }));
  }
  return findings;
}
