// `podNetwork`: its manifests, and the defaults that follow from it.
import { basename } from 'node:path';
import type { Host } from '../host/host.ts';
import { rangesOf, type AddOn, type AddOnObject } from '../model/add-on.ts';
import { parseSubnets } from '../model/addresses.ts';
import type { PodNetwork } from '../model/config.ts';
import { invalid } from '../model/failure.ts';
import { digString } from '../model/json.ts';
import { advice } from '../model/remedy.ts';
import { DEFAULT_SERVICE_SUBNET } from './cluster-defaults.ts';
import type { Document } from './document.ts';
import { parseTrees } from './reader/parse.ts';
import { isUrl, readSource, type Source } from './reader/source.ts';
import { find, fromJson, put, scalar, textOf, toJson, type Tree } from './reader/tree.ts';
import { Report } from './report.ts';

/** What a bundle gives to a configuration that does not say otherwise. */
export interface Bundled {
  kubernetesVersion: string;
  podNetwork?: PodNetwork;
  manifests: Source[];
}

/** Calico's custom resource definitions take 3 MiB. */
const MAX_MANIFEST_MIB = 16;
const DEFAULT_POD_SUBNETS = { 4: '10.244.0.0/16', 6: 'fd00:10:244::/56' };

/** A bundle stands in for a URL, and for a file of the same name that this host lacks. */
async function readManifest(host: Host, name: string, bundled: Source[], isFromBundle: boolean): Promise<Source> {
  const copy =
    bundled.find((one) => one.name === name) ??
    bundled.find((one) => !isUrl(name) && basename(one.name) === basename(name));
  if (copy && (isFromBundle || isUrl(name) || !(await host.files.exists(name)))) return copy;
  if (!isUrl(name) && /^[a-z-]+$/i.test(basename(name)) && !(await host.files.exists(name)) && name !== '-') {
    throw invalid(
      'pod-network-manifest',
      `There is no file ${name}, and bridge is the only pod network that nodeboot knows by name.`,
      {
        remedies: [advice("Give the file or URL of the add-on's manifest.")],
      },
    );
  }
  return readSource(host, name, "the pod network's manifest", { takesUrl: true, maxMib: MAX_MANIFEST_MIB });
}

function objectsIn(tree: Tree, report: Report): AddOnObject[] {
  const items = find(tree, 'items');
  if (items?.type === 'list' && textOf(find(tree, 'kind'))?.endsWith('List'))
    return items.items.flatMap((item) => objectsIn(item, report));
  const object = toJson(tree);
  const missing = ['apiVersion', 'kind', 'metadata.name'].find((path) => !digString(object, ...path.split('.')));
  if (!missing) return [{ object: object as AddOnObject['object'], where: tree.where }];
  report.error('pod-network-manifest', tree.where, `this is not a Kubernetes object: it has no ${missing}.`);
  return [];
}

/** Undefined unless the pod network has manifests. With `isFromBundle`, no file of this host takes their place. */
export async function readAddOn(
  host: Host,
  podNetwork: PodNetwork | undefined,
  bundled?: Bundled,
  isFromBundle = false,
): Promise<AddOn | undefined> {
  if (typeof podNetwork !== 'object') return undefined;
  const sources = await Promise.all(
    podNetwork.manifests.map((name) => readManifest(host, name, bundled?.manifests ?? [], isFromBundle)),
  );
  const report = new Report();
  const objects = sources.flatMap((source) => {
    if (/^\s*<(!doctype|html)/i.test(source.text)) {
      report.error('pod-network-manifest', source.name, 'this is a web page.', 'Use the address of the raw file.');
      return [];
    }
    const trees = parseTrees(source, report);
    if (trees.length + report.findings.length === 0)
      report.error('pod-network-manifest', source.name, 'there is no object in it.');
    return trees.flatMap((tree) => objectsIn(tree, report));
  });
  report.conclude();
  return { sources, objects };
}

/** A pod network needs a pod range. By default that is the add-on's own, in each family of the Services. */
export function defaultPodSubnet(cluster: Document, addOn: AddOn | undefined): void {
  if (textOf(find(cluster.tree, 'networking.podSubnet')) || find(cluster.tree, 'networking.podSubnet')?.type === 'list')
    return;
  const services = parseSubnets(textOf(find(cluster.tree, 'networking.serviceSubnet')) || DEFAULT_SERVICE_SUBNET);
  const own = addOn ? rangesOf(addOn) : [];
  const subnets = services.map(
    ({ family }) => own.find(({ cidr }) => cidr.family === family)?.cidr.text ?? DEFAULT_POD_SUBNETS[family],
  );
  if (subnets.length > 0) put(cluster.tree, 'networking.podSubnet', scalar(subnets.join(), '--pod-network'));
}

/** In a container the limit is its host's. kube-proxy exits if it cannot set it, and cluster DNS would never answer. */
export async function defaultConntrackLimit({ files, machine }: Host, proxy: Document): Promise<void> {
  const limit = '/proc/sys/net/netfilter/nf_conntrack_max';
  if (find(proxy.tree, 'conntrack.maxPerCore') || machine.uid !== 0) return;
  if ((await files.exists(limit)) && !(await files.writable(limit)))
    put(proxy.tree, 'conntrack.maxPerCore', fromJson(0, '--pod-network'));
}
