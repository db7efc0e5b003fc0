import type { Host } from '../host/host.ts';
import type { Loaded } from '../model/config.ts';
import { invalid } from '../model/failure.ts';
import { advice } from '../model/remedy.ts';
import { checkVersion } from './kubernetes-version.ts';
import type { HostEntry, HostsDocument } from './schema/hosts.ts';
import { KIND_NAMES, type Contents } from './schema/kinds.ts';
import { validateFile } from './validate.ts';

/** The file of `nodeboot cluster`, checked but without defaults: those depend on each host. */
export interface ClusterFile extends Loaded, HostsDocument {
  hosts: HostEntry[];
  documents: Partial<Contents>;
  /** With its `v`. */
  kubernetesVersion?: string;
}

export async function loadHosts(host: Host, path: string): Promise<ClusterFile> {
  const { documents } = await validateFile(host, path);
  const hosts = documents.find('Hosts');
  if (!hosts) {
    throw invalid('config-document', `${path} has no Hosts document.`, {
      remedies: [
        advice('Add one, with apiVersion: nodeboot/v1, kind: Hosts, and hosts: [{ssh: HOST, role: control-plane}].'),
      ],
    });
  }
  const cluster = documents.find('ClusterConfiguration');
  const kubernetesVersion = cluster && checkVersion(cluster, 'kubernetesVersion');
  if (cluster?.has('kubernetesVersion') && !kubernetesVersion)
    cluster.error('kubernetesVersion', 'must be a full version, so that no run upgrades the cluster unasked.');
  const all = documents.all(KIND_NAMES);
  return {
    hosts: [],
    ...hosts.contents(),
    findings: documents.report.conclude(),
    origins: all.flatMap((document) => document.origins()),
    documents: Object.fromEntries(all.map((document) => [document.kind, document.contents()])),
    kubernetesVersion,
  };
}
