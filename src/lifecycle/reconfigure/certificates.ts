import type { Files } from '../../host/files.ts';
import { clusterApiUrl, localApiUrl } from '../../model/addresses.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings } from '../../model/config.ts';
import { isObject, type Json } from '../../model/json.ts';
import { changedIf, skipped, type Outcome } from '../../model/outcome.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import {
  editedKubeconfig,
  editKubeconfig,
  entriesOf,
  type KubeconfigEdit,
} from '../../node/certificates/edit-kubeconfig.ts';
import { convergeKubeconfig } from '../../node/certificates/kubeconfig.ts';
import type { Renewal } from '../../node/certificates/renew.ts';
import type { ControlPlaneContext } from '../../node/context.ts';
import { readCredentials } from '../../pki/credentials.ts';
import { KUBECONFIGS, LEAVES, type KubeconfigEntry } from '../../pki/inventory.ts';
import type { ChangeInput } from '../input.ts';
import { replaceAddress } from '../moved.ts';

/** The certificates that gain or lose a SAN with the new settings, or that cannot be read. */
export async function renewalsForNewNames(files: Files, from: NodeSettings, to: NodeSettings): Promise<Renewal[]> {
  if (!isControlPlane(to)) return [];
  return (await readCredentials(files, to.cluster)).flatMap(({ name, certificate, external }) => {
    const leaf = LEAVES.find((entry) => entry.name === name);
    if (!leaf || !certificate) return leaf ? { name } : [];
    const wanted = leaf.identity(to).altNames;
    const before = isControlPlane(from) ? leaf.identity(from).altNames : [];
    const add = wanted.filter((one) => !certificate.altNames.includes(one));
    const remove = certificate.altNames.filter((one) => before.includes(one) && !wanted.includes(one));
    return add.length > 0 || (remove.length > 0 && !external) ? { name, add, remove } : [];
  });
}

/** A server URL or cluster name that the user set is kept, but the node's address in it is updated. */
function kubeconfigUpdate(
  entry: KubeconfigEntry,
  from: ControlPlaneSettings,
  to: ControlPlaneSettings,
): KubeconfigEdit {
  const [oldName, newName] = [from.cluster.clusterName, to.cluster.clusterName];
  const [oldAddress, newAddress] = [from.localAPIEndpoint.advertiseAddress, to.localAPIEndpoint.advertiseAddress];
  return ({ document, server = '', clusterName }, cluster) => {
    const isOurs = [localApiUrl(from), clusterApiUrl(from)].includes(server);
    const follows = isOurs && entry.server(from) !== entry.server(to);
    if (server) cluster['server'] = follows ? entry.server(to) : replaceAddress(server, oldAddress, newAddress);
    if (clusterName !== oldName) return;
    const renamed = (name: Json | undefined): Json | undefined =>
      typeof name === 'string' && name.endsWith(`@${oldName}`) ? name.slice(0, -oldName.length) + newName : name;
    for (const one of entriesOf(document, 'clusters')) if (one['name'] === oldName) one['name'] = newName;
    for (const one of entriesOf(document, 'contexts')) {
      if (isObject(one['context']) && one['context']['cluster'] === oldName) one['context']['cluster'] = newName;
      one['name'] = renamed(one['name']);
    }
    document['current-context'] = renamed(document['current-context']);
  };
}

/** The components that must restart because their kubeconfig changes. */
export async function componentsWithNewKubeconfig(
  files: Files,
  from: ControlPlaneSettings,
  to: ControlPlaneSettings,
): Promise<string[]> {
  const readers = KUBECONFIGS.map(async (entry) => {
    const path = kubeconfigPath(entry.name);
    const isUpdated =
      !(await files.exists(path)) || (await editedKubeconfig(files, path, kubeconfigUpdate(entry, from, to)));
    return isUpdated ? [entry.name === 'kubelet' ? entry.name : `kube-${entry.name}`] : [];
  });
  return (await Promise.all(readers)).flat();
}

/** Generates a missing kubeconfig. In an existing one, it updates only the server URL and the cluster name. */
export async function updateKubeconfig(
  context: ControlPlaneContext<ChangeInput>,
  entry: KubeconfigEntry,
): Promise<Outcome> {
  const { host, settings } = context;
  const { change } = context.input;
  const path = kubeconfigPath(entry.name);
  if (entry.name === 'super-admin' && !(await host.files.exists(path)))
    return skipped('super-admin.conf is not on this node');
  const from = isControlPlane(change.from) ? change.from : settings;
  const isUpdated = await editKubeconfig(host.files, path, kubeconfigUpdate(entry, from, settings));
  const outcome = await convergeKubeconfig(context, entry);
  return isUpdated ? changedIf(true) : outcome;
}
