import { isControlPlane, type ControlPlaneSettings } from '../../model/config.ts';
import { changedIf, skipped, type Outcome } from '../../model/outcome.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { convergeKubeconfig } from '../../pki/converge-kubeconfig.ts';
import { convergeLeaf } from '../../pki/converge-leaf.ts';
import { readCredentials } from '../../pki/credentials.ts';
import type { KubeconfigEntry, LeafEntry } from '../../pki/inventory.ts';
import type { ChangeWork } from '../context.ts';
import { renewCredential } from '../renew/credentials.ts';

type Work = ChangeWork<ControlPlaneSettings>;

/** Adds the names that the settings gained and takes out those that they lost. A name that was added by hand stays. */
export async function reviseLeaf(work: Work, entry: LeafEntry): Promise<Outcome> {
  const { host, settings, change } = work;
  const credential = (await readCredentials(host.files, settings.cluster)).find(({ name }) => name === entry.name);
  if (!credential) return skipped('etcd is external');
  const { certificate } = credential;
  if (!certificate) return convergeLeaf(work, entry);

  const wanted = entry.identity(settings).altNames;
  const before = isControlPlane(change.from) ? entry.identity(change.from).altNames : [];
  const gained = wanted.filter((name) => !certificate.altNames.includes(name));
  const lost = certificate.altNames.filter((name) => before.includes(name) && !wanted.includes(name));
  if (gained.length === 0 && (lost.length === 0 || credential.external))
    return convergeLeaf({ ...work, owner: 'operator' }, entry);
  const altNames = [...certificate.altNames.filter((name) => !lost.includes(name)), ...gained];
  await renewCredential(work, credential, { ...certificate, altNames });
  return changedIf(true, [...gained.map((name) => `+${name}`), ...lost.map((name) => `-${name}`)].join(' '));
}

/** A kubeconfig is the operator's, unless the change is to what it says. */
export async function reviseKubeconfig(work: Work, entry: KubeconfigEntry): Promise<Outcome> {
  const { host, settings, change } = work;
  const path = kubeconfigPath(entry.name);
  if (entry.name === 'super-admin' && !(await host.files.exists(path))) return skipped('it is kept elsewhere');
  const { from } = change;
  const isSame =
    isControlPlane(from) &&
    entry.server(from) === entry.server(settings) &&
    from.cluster.clusterName === settings.cluster.clusterName;
  return convergeKubeconfig({ ...work, owner: isSame ? 'operator' : 'settings' }, entry);
}
