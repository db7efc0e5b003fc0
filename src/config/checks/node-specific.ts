// One node's address or name in a document that every node gets.
import { familyOf, scopeOf, splitHostPort } from '../../model/addresses.ts';
import { isIgnored } from '../../model/ignored-checks.ts';
import { digString } from '../../model/json.ts';
import type { Document } from '../document.ts';
import type { Documents } from '../documents.ts';
import type { Path } from '../reader/tree.ts';
import { COMPONENT_KINDS } from '../schema/kinds.ts';

const CHECK = 'NodeSpecificValue';

/** Flags that say where this one instance listens, or what it is called. */
const OWN_ADDRESS = /^((advertise|bind)-address|listen-.*-urls|(initial-)?advertise-.*-urls)$/;
const USE_A_PATCH = 'Use 0.0.0.0 to listen everywhere, or set it for each node with a patch.';

const NODE_FIELDS = {
  KubeletConfiguration: {
    addresses: ['address', 'healthzBindAddress'],
    names: ['providerID', 'podCIDR'],
    fix: 'Set it in nodeRegistration.kubeletExtraArgs or a patch.',
  },
  KubeProxyConfiguration: {
    addresses: ['bindAddress', 'healthzBindAddress', 'metricsBindAddress'],
    names: ['hostnameOverride'],
    fix: 'Leave it out.',
  },
};

/** Another node works in spite of these: a flag or the Node overrides the first two, and the third is optional. */
const HARMLESS_FIELDS = ['hostnameOverride', 'podCIDR', 'metricsBindAddress'];

interface NodeValue {
  document: Document;
  path: Path;
  text: string;
  fix: string;
  breaksOtherNodes: boolean;
}

function nodeAddressIn(value: string): string | undefined {
  const words = value.split(/[,/[\]]/).map((word) => (familyOf(word) ? word : word.replace(/:\d+$/, '')));
  return words.find((word) => familyOf(word) && scopeOf(word) === 'global');
}

function inCluster(document: Document<'ClusterConfiguration'>): NodeValue[] {
  const endpoint = document.contents().controlPlaneEndpoint;
  return ['apiServer', 'controllerManager', 'scheduler', 'etcd.local'].flatMap((component) =>
    document.argumentsAt(`${component}.extraArgs`).flatMap(({ name, value, path }) => {
      const address = OWN_ADDRESS.test(name) && nodeAddressIn(value);
      if (!address) return [];
      const fix = name.includes('advertise') ? 'Use localAPIEndpoint.advertiseAddress instead.' : USE_A_PATCH;
      const text = `contains the address of one node, ${address}, but every control plane gets this setting.`;
      // Without an endpoint no other control plane can join. The endpoint's own address may be one that they share.
      const isShared = component === 'apiServer' && address === splitHostPort(endpoint ?? '').host;
      return { document, path, text, fix, breaksOtherNodes: endpoint !== undefined && !isShared };
    }),
  );
}

function inComponent(document: Document<keyof typeof NODE_FIELDS>): NodeValue[] {
  const { addresses, names, fix } = NODE_FIELDS[document.kind];
  const valueOf = (field: string): string => digString(document.contents(), field) ?? '';
  return [...addresses.filter((one) => nodeAddressIn(valueOf(one))), ...names.filter(valueOf)].map((path) => {
    const text = `is ${valueOf(path)}, which is specific to one node, but every node gets this ${document.kind}.`;
    return { document, path, text, fix, breaksOtherNodes: !HARMLESS_FIELDS.includes(path) };
  });
}

/** Only a command that `stores` the documents in the cluster refuses them. */
export function checkNodeSpecific(documents: Documents, stores: boolean): void {
  const { ignorePreflightErrors = [] } = documents.find('InitConfiguration')?.contents().nodeRegistration ?? {};
  const refuses = stores && !isIgnored({ ignorePreflightErrors }, CHECK);
  for (const { document, path, text, fix, breaksOtherNodes } of [
    ...documents.all(['ClusterConfiguration']).flatMap(inCluster),
    ...documents.all(COMPONENT_KINDS).flatMap(inComponent),
  ]) {
    const orIgnore = `${fix} To keep it, add --ignore-preflight-errors=${CHECK}.`;
    if (refuses && breaksOtherNodes) document.error(path, text, orIgnore, 'config-node-specific');
    else document.warn('config-node-specific', path, text, fix);
  }
}
