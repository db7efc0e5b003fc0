// NodebootConfiguration, and the flags that set its fields.
import { resolve } from 'node:path';
import type { Host } from '../host/host.ts';
import { joinHostPort, parseSubnets, splitHostPort } from '../model/addresses.ts';
import type { ControlPlaneSettings, NodebootConfiguration, PodNetwork } from '../model/config.ts';
import type { Document } from './document.ts';
import type { Documents } from './documents.ts';
import { withFlags, type FlagValues, type Overrides } from './flags.ts';
import type { Bundled } from './pod-network.ts';
import { isUrl } from './reader/source.ts';
import { find, fromJson, put } from './reader/tree.ts';

export function checkNodeboot(document: Document<'NodebootConfiguration'>): void {
  const { podNetwork } = document.contents();
  if (typeof podNetwork !== 'object') return;
  if (!document.has('podNetwork.manifests')) document.error('podNetwork.manifests', 'is empty.');
  for (const [index, name] of podNetwork.manifests.entries()) {
    const path = `podNetwork.manifests.${index}`;
    if (parseSubnets(name).length > 0)
      document.error(path, `is the range ${name}, not a file.`, 'Give the range with --pod-network-cidr.');
    if (/^(none|bridge)$/.test(name)) document.error(path, `is ${name}, which cannot be combined with manifests.`);
  }
}

function overridePodNetwork({ document: { tree }, flags }: Overrides, bundled?: Bundled): void {
  const given = [flags['pod-network']].flat().filter((word): word is string => typeof word === 'string' && word !== '');
  const value = /^(none|bridge)$/.test(given.join()) ? given.join() : { manifests: given };
  if (given.length > 0) put(tree, 'podNetwork', fromJson(value, '--pod-network'));
  else if (bundled?.podNetwork && !find(tree, 'podNetwork'))
    put(tree, 'podNetwork', fromJson(bundled.podNetwork, '--bundle'));
}

function withAbsolutePaths({ machine }: Host, podNetwork: PodNetwork): PodNetwork {
  if (typeof podNetwork !== 'object') return podNetwork;
  const located = (name: string): string =>
    isUrl(name) || name === '-' ? name : resolve(machine.workingDirectory, name);
  return { manifests: podNetwork.manifests.map(located) };
}

/** Undefined if it sets nothing. */
export function readNodeboot(
  host: Host,
  documents: Documents,
  flags: FlagValues,
  bundled?: Bundled,
): NodebootConfiguration | undefined {
  const document = withFlags(host, documents.open('NodebootConfiguration'), flags, (set) => {
    overridePodNetwork(set, bundled);
    set.text('virtual-address', 'virtualAddress');
  });
  checkNodeboot(document);
  const contents = document.contents() as NodebootConfiguration;
  if (contents.podNetwork) contents.podNetwork = withAbsolutePaths(host, contents.podNetwork);
  return Object.keys(contents).length > 0 ? contents : undefined;
}

/** For settings whose file names no endpoint. The virtual address also replaces one that is this node's own address. */
export function withVirtualEndpoint<Settings extends Pick<ControlPlaneSettings, 'cluster' | 'nodeboot'>>(
  settings: Settings,
  { advertiseAddress, bindPort }: ControlPlaneSettings['localAPIEndpoint'],
): Settings {
  const { cluster, nodeboot: { virtualAddress } = {} } = settings;
  const { host } = splitHostPort(cluster.controlPlaneEndpoint ?? advertiseAddress);
  if (!virtualAddress || (host !== advertiseAddress && host !== virtualAddress)) return settings;
  return { ...settings, cluster: { ...cluster, controlPlaneEndpoint: joinHostPort(virtualAddress, bindPort) } };
}
