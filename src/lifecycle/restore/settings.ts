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
  const { node, ...rest } = withRunningEtcd({ manifests }, movedTo(old, old.localAPIEndpoint, endpoint));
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
