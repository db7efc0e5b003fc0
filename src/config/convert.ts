// v1beta2 and v1beta3 differ from v1beta4 in the few fields below, and in arguments being a mapping (see corrections.ts).
import type { Document } from './document.ts';
import type { Documents } from './documents.ts';
import { find, isNull, put, take, textOf, type Path } from './reader/tree.ts';
import type { Kind } from './schema/kinds.ts';

/** A value that is already in the new field wins. */
function move(from: Document, oldPath: Path, targets: () => Document[], newPath: Path): void {
  const node = take(from.tree, oldPath);
  if (!node || isNull(node)) return;
  for (const target of targets()) {
    if (!find(target.tree, newPath)) put(target.tree, newPath, { ...node, field: oldPath });
  }
}

/** A removed field is still accepted with the value that became the only behaviour. */
function dropRemoved(document: Document, path: Path, harmless: string, reason: string): void {
  const text = textOf(find(document.tree, path))?.toLowerCase();
  if (text && text !== harmless.toLowerCase()) {
    document.error(path, `is no longer supported: ${reason}.`, 'Remove it.', 'config-unsupported');
  }
  take(document.tree, path);
}

function convertCluster(cluster: Document, documents: Documents, kinds: Kind[]): void {
  const nodes = (): Document[] => {
    const present = documents.all(kinds).filter(({ kind }) => /^(Init|Join)Configuration$/.test(kind));
    return present.length > 0 ? present : [documents.open('InitConfiguration')];
  };
  move(cluster, 'apiServer.timeoutForControlPlane', nodes, 'timeouts.controlPlaneComponentHealthCheck');
  dropRemoved(cluster, 'dns.type', 'CoreDNS', 'the DNS addon is always CoreDNS');
  dropRemoved(cluster, 'useHyperKubeImage', 'false', 'Kubernetes has no hyperkube image any more');
  dropRemoved(cluster, 'featureGates.IPv6DualStack', 'true', 'dual-stack is always available');
}

/** Brings the documents of these kinds to v1beta4's layout. */
export function convertOldVersions(documents: Documents, kinds: Kind[]): void {
  const cluster = documents.find('ClusterConfiguration');
  if (cluster?.isOld && kinds.includes(cluster.kind)) convertCluster(cluster, documents, kinds);
  const join = documents.find('JoinConfiguration');
  if (join?.isOld) move(join, 'discovery.timeout', () => [join], 'timeouts.discovery');
}
