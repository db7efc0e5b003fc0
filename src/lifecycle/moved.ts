// Rewrites a control-plane node's settings for a new address.
import type { Host } from '../host/host.ts';
import { canonicalAddress, familyOf, joinHostPort, splitHostPort } from '../model/addresses.ts';
import type { ApiEndpoint, ControlPlaneSettings } from '../model/config.ts';

export function isOnHost({ network }: Host, address: string): boolean {
  if (!familyOf(address)) return false;
  return network
    .addresses()
    .some((one) => familyOf(one.address) && canonicalAddress(one.address) === canonicalAddress(address));
}

/** Replaces only whole addresses: 10.0.0.1 does not match in 10.0.0.11. */
export function replaceAddress(text: string, from: string, to: string): string {
  const [before, after] = familyOf(from) === 6 ? ['[0-9a-f:]', '[0-9a-f:]'] : ['[\\d.]', '\\.?[\\d/]'];
  return text.replace(new RegExp(`(?<!${before})${from.replaceAll('.', '\\.')}(?!${after})`, 'g'), to);
}

/** Replaces the old address in arguments such as `node-ip`, and in a control-plane endpoint that was this node. */
export function movedTo(settings: ControlPlaneSettings, from: ApiEndpoint, to: ApiEndpoint): ControlPlaneSettings {
  const { cluster, node, detected } = settings;
  const follow = <Holder extends object>(holder: Holder): Holder =>
    JSON.parse(JSON.stringify(holder), (key, value: unknown) =>
      key === 'value' && typeof value === 'string'
        ? replaceAddress(value, from.advertiseAddress, to.advertiseAddress)
        : value,
    ) as Holder;
  const endpoint = cluster.controlPlaneEndpoint ? splitHostPort(cluster.controlPlaneEndpoint) : undefined;
  const port = endpoint?.port === undefined || endpoint.port === from.bindPort ? to.bindPort : endpoint.port;
  const isThisNode = endpoint?.host === from.advertiseAddress;
  return {
    ...settings,
    cluster: {
      ...follow(cluster),
      controlPlaneEndpoint: isThisNode ? joinHostPort(to.advertiseAddress, port) : cluster.controlPlaneEndpoint,
    },
    node: follow(node),
    ...(detected?.nodeIp === from.advertiseAddress && { detected: { ...detected, nodeIp: to.advertiseAddress } }),
    localAPIEndpoint: to,
  };
}
