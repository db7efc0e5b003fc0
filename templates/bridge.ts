import { addressAt, parseSubnets } from '../src/model/addresses.ts';

export const BRIDGE_NETWORK = 'nodeboot-bridge';

export interface BridgeOptions {
  /** The Node's `podCIDRs`. */
  ranges: string[];
  mtu?: number;
  /** Whether to add the plugin that accepts the pods' packets where the host drops forwarded ones, as Docker has it do. */
  opensFirewall: boolean;
}

/** A CNI configuration from the standard plugins. */
export function bridgeConfig({ ranges, mtu, opensFirewall }: BridgeOptions): string {
  const cidrs = parseSubnets(ranges.join());
  const ipam = {
    type: 'host-local',
    // Flannel takes over this bridge and range, and starts at its first address without knowing which are in use.
    ranges: cidrs.map(({ text, first, last }) => [
      { subnet: text, rangeStart: addressAt(text, Number((last - first + 1n) / 2n)) },
    ]),
    routes: cidrs.map(({ family }) => ({ dst: family === 4 ? '0.0.0.0/0' : '::/0' })),
  };
  const plugins = [
    { type: 'bridge', bridge: 'cni0', isGateway: true, forceAddress: true, ipMasq: true, hairpinMode: true, mtu, ipam },
    { type: 'portmap', capabilities: { portMappings: true } },
    ...(opensFirewall ? [{ type: 'firewall' }] : []),
  ];
  return `${JSON.stringify({ cniVersion: '1.0.0', name: BRIDGE_NETWORK, plugins }, null, 2)}\n`;
}
