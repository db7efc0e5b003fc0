import type { Files } from '../../host/files.ts';
import { clusterApiUrl, localApiUrl } from '../../model/addresses.ts';
import { isControlPlane, type ControlPlaneSettings } from '../../model/config.ts';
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
import { convergeLeaf } from '../../node/certificates/leaf.ts';
import { renewCredential } from '../../node/certificates/renew.ts';
import { readCredentials } from '../../pki/credentials.ts';
import { KUBECONFIGS, type KubeconfigEntry, type LeafEntry } from '../../pki/inventory.ts';
import type { ChangeWork } from '../context.ts';
import { replaceAddress } from '../moved.ts';

/** Adds the names that the settings gained and takes out those that they lost. A name that was added by hand stays. */
export async function reviseLeaf(context: ChangeWork<ControlPlaneSettings>, entry: LeafEntry): Promise<Outcome> {
  const { host, settings, change } = context;
  const credential = (await readCredentials(host.files, settings.cluster)).find(({ name }) => name === entry.name);
  if (!credential) return skipped('etcd is external');
  const { certificate } = credential;
  if (!certificate) return convergeLeaf(context, entry);

  const wanted = entry.identity(settings).altNames;
  const before = isControlPlane(change.from) ? entry.identity(change.from).altNames : [];
  const gained = wanted.filter((name) => !certificate.altNames.includes(name));
  const lost = certificate.altNames.filter((name) => before.includes(name) && !wanted.includes(name));
  if (gained.length === 0 && (lost.length === 0 || credential.external))
    return convergeLeaf({ ...context, owner: 'operator' }, entry);
  const altNames = [...certificate.altNames.filter((name) => !lost.includes(name)), ...gained];
  await renewCredential(context, credential, { ...certificate, altNames });
  return changedIf(true, [...gained.map((name) => `+${name}`), ...lost.map((name) => `-${name}`)].join(' '));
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
  context: ChangeWork<ControlPlaneSettings>,
  entry: KubeconfigEntry,
): Promise<Outcome> {
  const { host, settings, change } = context;
  const path = kubeconfigPath(entry.name);
  if (entry.name === 'super-admin' && !(await host.files.exists(path))) return skipped('it is kept elsewhere');
  const from = isControlPlane(change.from) ? change.from : settings;
  const isRevised = await editKubeconfig(host.files, path, revision(entry, from, settings));
  const outcome = await convergeKubeconfig({ ...context, owner: 'operator' }, entry);
  return isRevised ? changedIf(true) : outcome;
}
