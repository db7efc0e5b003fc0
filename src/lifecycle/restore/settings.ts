import type { Pod } from 'kubernetes-types/core/v1';
import { imageTagOf } from '../../../templates/images.ts';
import type { Host } from '../../host/host.ts';
import type { ControlPlaneSettings, InitConfiguration, Loaded } from '../../model/config.ts';
import { manifestPath, type StaticPodName } from '../../model/paths.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { imageTagIn, type InstalledNode } from '../../node/installed-node.ts';
import { isGiven } from '../../node/set-up/compare.ts';
import type { Backup } from '../backup/read.ts';
import { isOnHost, movedTo, replaceAddress } from '../moved.ts';

export function archivedPod({ files }: Backup, name: StaticPodName): Pod | undefined {
  return tryFromYaml(files.get(manifestPath(name))?.toString()) as Pod | undefined;
}

/** The backup's cluster on this host. The node keeps a name that it has, and the old address if that is here. */
export function restoredSettings(
  host: Host,
  backup: Backup,
  { init, origins }: Loaded & { init: InitConfiguration },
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
  const { cluster, node, ...rest } = movedTo(old, old.localAPIEndpoint, endpoint);

  // The snapshot is in the format of the etcd that ran, which an upgrade may have held back.
  const imageTag = imageTagIn(archivedPod(backup, 'etcd'));
  const { local } = cluster.etcd;
  const etcd = local && imageTag !== imageTagOf(cluster, 'etcd') ? { local: { ...local, imageTag } } : cluster.etcd;
  return {
    ...rest,
    cluster: { ...cluster, etcd },
    node: {
      ...node,
      name: given('nodeRegistration.name') ? own.name : (installed?.name ?? own.name),
      criSocket: given('nodeRegistration.criSocket') ? own.criSocket : (installed?.criSocket ?? own.criSocket),
      // The files with which to ask an external etcd are still in the archive.
      ignorePreflightErrors: [
        ...own.ignorePreflightErrors,
        ...(local ? [] : ['ExternalEtcdClientCertificates', 'ExternalEtcdVersion']),
      ],
    },
  };
}

/** An archived manifest at the new address. It is not made afresh, since a hand edit may be what decrypts the data. */
export function relocated(manifest: string, from: ControlPlaneSettings, to: ControlPlaneSettings): string {
  return replaceAddress(manifest, from.localAPIEndpoint.advertiseAddress, to.localAPIEndpoint.advertiseAddress);
}
