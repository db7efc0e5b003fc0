import type { Pod } from 'kubernetes-types/core/v1';
import type { LoadedInit } from '../../config/load-init.ts';
import type { Host } from '../../host/host.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { manifestPath } from '../../model/paths.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { isGiven } from '../../node/set-up/compare.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import type { Backup } from '../backup/read.ts';
import { withRunningEtcd } from '../etcd-version.ts';
import { isOnHost, movedTo } from '../moved.ts';

/** The backup's cluster on this host. The node keeps a name that it has, and the old address if that is here. */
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
  const { node, ...rest } = withRunningEtcd({ manifests }, movedTo(old, old.localAPIEndpoint, endpoint));
  const { local } = rest.cluster.etcd;
  return {
    ...rest,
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
