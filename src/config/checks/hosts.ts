// The Hosts document, and what the other documents of its file may say.
import { basename } from 'node:path';
import { canonicalAddress, familyOf } from '../../model/addresses.ts';
import type { Document } from '../document.ts';
import type { Documents } from '../documents.ts';
import { isUrl } from '../reader/source.ts';
import { quote } from '../report.ts';
import { isQualifiedName } from '../schema/values.ts';

const IN_HOSTS = "Give a host's name, address and taints in its entry in Hosts.";
const OWN = '`nodeboot cluster apply` sees to that itself. Remove it.';
/** An InitConfiguration serves all control planes, and a JoinConfiguration all workers. */
const REFUSED_FIELDS: Record<string, string> = {
  'nodeRegistration.name': IN_HOSTS,
  'localAPIEndpoint.advertiseAddress': IN_HOSTS,
  controlPlane: 'The InitConfiguration is for all control planes, and the JoinConfiguration for all workers.',
  bootstrapTokens: OWN,
  certificateKey: OWN,
  discovery: OWN,
  dryRun: 'Use --dry-run.',
  'apply.dryRun': 'Use --dry-run.',
  'node.dryRun': 'Use --dry-run.',
  'apply.kubernetesVersion': "Give the version in the ClusterConfiguration's kubernetesVersion.",
};

/** `192.0.2.11` of `ssh://root@192.0.2.11:2222`. It may be an alias from ssh_config. */
export function hostOfDestination(destination: string): string {
  const { hostname = '' } = URL.canParse(destination) ? new URL(destination) : {};
  return (hostname || destination.replace(/.*@/, '')).replace(/^\[|\]$/g, '');
}

function checkEntries(document: Document<'Hosts'>, virtualAddress?: string): void {
  const { hosts = [] } = document.contents();
  const seen = new Set<string>();
  for (const [index, entry] of hosts.entries()) {
    for (const field of ['ssh', 'name', 'address'] as const) {
      const given = entry[field];
      if (given === undefined) continue;
      const key = `${field} ${familyOf(given) ? canonicalAddress(given) : given}`;
      if (seen.has(key)) document.error(`hosts.${index}.${field}`, `is ${given}, like that of an earlier host.`);
      seen.add(key);
      if (hostOfDestination(given) === virtualAddress)
        document.error(`hosts.${index}.${field}`, 'is the virtual address, which moves between hosts.');
    }
    for (const key of Object.keys(entry.labels ?? {}).filter((one) => !isQualifiedName(one)))
      document.error(`hosts.${index}.labels`, `has the key ${quote(key)}, which is no name such as example.com/rack.`);
  }
}

function checkNodeDocuments(documents: Documents): void {
  const kinds = ['InitConfiguration', 'JoinConfiguration', 'UpgradeConfiguration', 'ResetConfiguration'] as const;
  for (const document of documents.all(kinds)) {
    for (const [path, fix] of Object.entries(REFUSED_FIELDS))
      if (document.has(path)) document.error(path, 'cannot be used together with Hosts.', fix);
    for (const { name, path } of document.argumentsAt('nodeRegistration.kubeletExtraArgs'))
      if (['node-ip', 'hostname-override'].includes(name))
        document.error(path, 'would be the same on every host.', IN_HOSTS);
  }
}

export function checkHosts(documents: Documents, document: Document<'Hosts'>): void {
  const { hosts = [], install } = document.contents();
  const nodeboot = documents.find('NodebootConfiguration');
  const { podNetwork, virtualAddress } = nodeboot?.contents() ?? {};
  // An entry that was rejected may be the control plane.
  const isWhole = !document.report.findings.some(({ severity }) => severity === 'error');
  if (isWhole && !hosts.some(({ role }) => role === 'control-plane')) document.error('hosts', 'has no control plane.');
  checkEntries(document, virtualAddress);
  checkNodeDocuments(documents);
  if (typeof install === 'object' && install.bundle && (install.mirror ?? install.checksums))
    document.error('install.bundle', 'cannot be combined with mirror or checksums.');
  if (podNetwork === 'bridge' && hosts.length > 1)
    nodeboot?.error('podNetwork', 'is bridge, which is for one node.', "Give a CNI add-on's manifests.");
  const names = (typeof podNetwork === 'object' ? podNetwork.manifests : []).filter((name) => !isUrl(name));
  if (new Set(names.map((name) => basename(name))).size < names.length)
    nodeboot?.error('podNetwork.manifests', 'has two files of the same name.', 'Rename one.');
}
