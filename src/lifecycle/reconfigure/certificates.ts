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

/** The certificates that gain or lose a name with the new settings, or that cannot be read. */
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

/** A server or a cluster name that the operator put in stays, but for the address in it. */
function revision(entry: KubeconfigEntry, from: ControlPlaneSettings, to: ControlPlaneSettings): KubeconfigEdit {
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

/** The components that have to restart for it. */
export async function readersOfRevisedKubeconfigs(
  files: Files,
  from: ControlPlaneSettings,
  to: ControlPlaneSettings,
): Promise<string[]> {
  const readers = KUBECONFIGS.map(async (entry) => {
    const path = kubeconfigPath(entry.name);
    const isRevised = !(await files.exists(path)) || (await editedKubeconfig(files, path, revision(entry, from, to)));
    return isRevised ? [entry.name === 'kubelet' ? entry.name : `kube-${entry.name}`] : [];
  });
  return (await Promise.all(readers)).flat();
}

/** A kubeconfig is the operator's, unless it is missing or the change is to what it says. */
export async function reviseKubeconfig(
  context: ControlPlaneContext<ChangeInput>,
  entry: KubeconfigEntry,
): Promise<Outcome> {
  const { host, settings } = context;
  const { change } = context.input;
  const path = kubeconfigPath(entry.name);
  if (entry.name === 'super-admin' && !(await host.files.exists(path))) return skipped('it is kept elsewhere');
  const from = isControlPlane(change.from) ? change.from : settings;
  const isRevised = await editKubeconfig(host.files, path, revision(entry, from, settings));
  const outcome = await convergeKubeconfig(context, entry);
  return isRevised ? changedIf(true) : outcome;
}
