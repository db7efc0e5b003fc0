import type { Pod } from 'kubernetes-types/core/v1';
import type { LoadedInit } from '../../config/load-init.ts';
import type { Host } from '../../host/host.ts';
import { segmentOf } from '../../host/neighbours.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { manifestPath } from '../../model/paths.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { isGiven } from '../../node/set-up/compare.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import type { Backup } from '../backup/read.ts';
import { withRunningEtcd } from '../etcd-version.ts';
import { isOnHost, movedTo, replaceAddress } from '../moved.ts';

/** A virtual address stays behind on its network, and this host's own address takes its place. */
function withUsableEndpoint(host: Host, settings: ControlPlaneSettings): ControlPlaneSettings {
  const { virtualAddress, ...nodeboot } = settings.nodeboot ?? {};
  if (!virtualAddress || segmentOf(host, virtualAddress)) return settings;
  const { cluster, localAPIEndpoint } = settings;
  const controlPlaneEndpoint =
    cluster.controlPlaneEndpoint &&
    replaceAddress(cluster.controlPlaneEndpoint, virtualAddress, localAPIEndpoint.advertiseAddress);
  return { ...settings, nodeboot, cluster: { ...cluster, controlPlaneEndpoint } };
}

/** The backup's settings for this host. An existing node keeps its name, and the old address is kept if the host has it. */
export function restoredSettings(
  host: Host,
  backup: Backup,
  { init, origins }: LoadedInit,
  installed?: InstalledNode,
): ControlPlaneSettings {
  const old = backup.index.settings;
  const given = (field: string): boolean => isGiven({ field }, origins);
  const own = init.nodeRegistration;
  const known = [old, installed].map((one) => one?.localAPIEndpoint?.advertiseAddress ?? '');
  const kept = given('localAPIEndpoint.advertiseAddress')
    ? undefined
    : known.find((address) => isOnHost(host, address));
  const endpoint = { ...old.localAPIEndpoint, advertiseAddress: kept ?? init.localAPIEndpoint.advertiseAddress };
  const manifests = { etcd: tryFromYaml(backup.texts.get(manifestPath('etcd'))) as Pod | undefined };
  const { node, ...rest } = withRunningEtcd(
    { manifests },
    withUsableEndpoint(host, movedTo(old, old.localAPIEndpoint, endpoint)),
  );
  // The client certificates for an external etcd are not unpacked yet.
  const skipped = rest.cluster.etcd.local ? [] : ['ExternalEtcdClientCertificates', 'ExternalEtcdVersion'];
  return {
    ...rest,
    node: {
      ...node,
      name: given('nodeRegistration.name') ? own.name : (installed?.name ?? own.name),
      criSocket: given('nodeRegistration.criSocket') ? own.criSocket : (installed?.criSocket ?? own.criSocket),
      ignorePreflightErrors: [...own.ignorePreflightErrors, ...skipped],
    },
  };
}
