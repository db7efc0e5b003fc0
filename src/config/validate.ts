import type { Host } from '../host/host.ts';
import { scopeOf } from '../model/addresses.ts';
import { invalid } from '../model/failure.ts';
import type { Finding } from '../model/finding.ts';
import { checkCluster } from './checks/cluster.ts';
import { checkSharedDocument } from './checks/components.ts';
import { checkRangesAgainst } from './checks/networking.ts';
import { checkDiscovery, checkInit, checkJoin, refuseExampleTokens } from './checks/node.ts';
import { checkUpgrade } from './checks/upgrade.ts';
import { conform } from './conform.ts';
import type { Documents } from './documents.ts';
import { checkVersion } from './kubernetes-version.ts';
import { openConfiguration } from './open.ts';
import { COMPONENT_KINDS, KIND_NAMES } from './schema/kinds.ts';

function check(documents: Documents): void {
  const cluster = documents.find('ClusterConfiguration');
  const version = cluster && checkVersion(cluster, 'kubernetesVersion');
  if (cluster) checkCluster(cluster, version);

  const init = documents.find('InitConfiguration');
  if (init) checkInit(init, version);
  if (init) refuseExampleTokens(init);
  const address = init?.contents().localAPIEndpoint?.advertiseAddress;
  if (cluster && address && scopeOf(address) === 'global') checkRangesAgainst(cluster, address);

  const join = documents.find('JoinConfiguration');
  if (join) checkJoin(join);
  if (join) checkDiscovery(join);

  const upgrade = documents.find('UpgradeConfiguration');
  if (upgrade) checkUpgrade(upgrade);
  for (const kind of COMPONENT_KINDS) {
    const shared = documents.find(kind);
    if (shared) checkSharedDocument(shared);
  }
}

/** Checks every document of a file, but not against this host: the file may be meant for another. */
export async function validateFile(host: Host, path: string): Promise<{ documents: Documents; findings: Finding[] }> {
  if (path === '') throw invalid('config-unreadable', 'The name of the configuration file is empty.');
  const { documents, report } = await openConfiguration(host, path, KIND_NAMES);
  for (const kind of documents.kinds) conform(documents.open(kind));
  check(documents);
  return { documents, findings: report.conclude() };
}
