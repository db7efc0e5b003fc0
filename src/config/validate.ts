import type { Host } from '../host/host.ts';
import { scopeOf } from '../model/addresses.ts';
import { invalid } from '../model/failure.ts';
import type { Finding } from '../model/finding.ts';
import { checkCluster } from './checks/cluster.ts';
import { checkHosts } from './checks/hosts.ts';
import { checkMaintenance } from './checks/maintenance.ts';
import { checkClusterDns, checkRangesAgainst } from './checks/networking.ts';
import { checkNodeSpecific } from './checks/node-specific.ts';
import { checkEmptyControlPlane } from './checks/role.ts';
import { checkDiscovery, checkInit, checkJoin, checkUpgrade, refuseExampleTokens } from './checks/node.ts';
import { conform } from './conform.ts';
import type { Documents } from './documents.ts';
import { checkVersion } from './kubernetes-version.ts';
import { checkNodeboot } from './nodeboot.ts';
import { openConfiguration } from './open.ts';
import { COMPONENT_KINDS, isComponentKind, KIND_NAMES } from './schema/kinds.ts';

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
  const hosts = documents.find('Hosts');
  if (join && !hosts) checkDiscovery(join);
  if (hosts) checkHosts(documents, hosts);

  documents.all(['NodebootConfiguration']).forEach(checkNodeboot);
  documents.all(['UpgradeConfiguration']).forEach(checkUpgrade);
  for (const component of documents.all(COMPONENT_KINDS)) conform(component, version);
  const kubelet = documents.find('KubeletConfiguration');
  if (cluster && kubelet) checkClusterDns(cluster, kubelet, init?.contents().skipPhases);
  checkNodeSpecific(documents, true);
  checkMaintenance(documents);
}

/** Checks every document of a file, but not against this host: the file may be meant for another. */
export async function validateFile(host: Host, path: string): Promise<{ documents: Documents; findings: Finding[] }> {
  if (path === '') throw invalid('config-unreadable', 'The name of the configuration file is empty.');
  const documents = await openConfiguration(host, path, KIND_NAMES);
  documents.all(['JoinConfiguration']).forEach(checkEmptyControlPlane);
  for (const document of documents.all(KIND_NAMES.filter((kind) => !isComponentKind(kind)))) conform(document);
  check(documents);
  return { documents, findings: documents.report.conclude() };
}
