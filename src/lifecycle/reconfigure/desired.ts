// Computes the settings that a configuration file and flags request for a node.
import { kubeProxyConfig } from '../../../templates/kube-proxy.ts';
import { withImpliedSettings } from '../../config/implied.ts';
import { withVirtualEndpoint } from '../../config/nodeboot.ts';
import type { Context } from '../../host/context.ts';
import { podArguments } from '../../kube/manifest.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { ControlPlaneSettings, NodeSettings } from '../../model/config.ts';
import { infoFinding } from '../../model/finding.ts';
import { sameMeaning, type Difference } from '../../model/json.ts';
import { isGiven, settingsDifferences } from '../../node/set-up/compare.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { isOnHost, movedTo } from '../moved.ts';
import { isUnsetInKubelet, isUnsetInProxy, withoutUnset } from '../plan/unset.ts';
import { withFlagValues } from './flag-values.ts';
import type { LoadedReconfigure } from './input.ts';

/** These fields affect only `init` or `join` itself, not the running node. */
const SETUP_ONLY_FIELDS = /^(bootstrapTokens|certificateKey|skipPhases|nodeRegistration\.taints)/;

function withClusterOf(input: LoadedReconfigure, current: NodeSettings): NodeSettings['cluster'] {
  if (!input.kinds.includes('ClusterConfiguration')) return current.cluster;
  const { cluster } = input;
  // If the file omits these, `init` took them from the installed kubelet and from --skip-phases.
  const given = (field: string): boolean => isGiven({ field }, input.origins);
  return {
    ...cluster,
    kubernetesVersion: given('kubernetesVersion') ? cluster.kubernetesVersion : current.cluster.kubernetesVersion,
    dns: { ...cluster.dns, disabled: given('dns.disabled') ? cluster.dns.disabled : current.cluster.dns.disabled },
    proxy: given('proxy.disabled') ? cluster.proxy : current.cluster.proxy,
  };
}

function withNodebootOf({ kinds, nodeboot }: LoadedReconfigure, current: NodeSettings): NodeSettings['nodeboot'] {
  if (kinds.includes('NodebootConfiguration')) return nodeboot;
  return nodeboot ? { ...current.nodeboot, ...nodeboot } : current.nodeboot;
}

function pick<Value>({ origins }: LoadedReconfigure, field: string, wanted: Value, current: Value): Value {
  return isGiven({ field }, origins) ? wanted : current;
}

function withNodeOf<T extends NodeSettings>({ report }: Context, current: T, input: LoadedReconfigure): T {
  const { init, origins, isJoin } = input;
  const ignored = new Set(origins.flatMap(({ field }) => SETUP_ONLY_FIELDS.exec(field)?.[0] ?? []));
  if (ignored.size > 0) {
    report(infoFinding('config-no-effect', `Only ${isJoin ? 'join' : 'init'} uses ${[...ignored].join(', ')}.`));
  }
  const own = init.nodeRegistration;
  const hasDocument = input.kinds.includes('InitConfiguration');
  return {
    ...current,
    node: {
      ...own,
      name: pick(input, 'nodeRegistration.name', own.name, current.node.name),
      criSocket: pick(input, 'nodeRegistration.criSocket', own.criSocket, current.node.criSocket),
      taints: current.node.taints,
      kubeletExtraArgs: hasDocument ? own.kubeletExtraArgs : current.node.kubeletExtraArgs,
    },
    patchesDirectory: init.patches?.directory ?? (hasDocument ? undefined : current.patchesDirectory),
    timeouts: pick(input, 'timeouts', init.timeouts, current.timeouts),
  };
}

/** On a worker, the file sets only the node's own settings. */
export function desiredNode(context: Context, current: NodeSettings, input: LoadedReconfigure): NodeSettings {
  return withFlagValues(context, current, withNodeOf(context, current, input), input);
}

/** Each document in the file replaces the current one, and the others are kept. Detected defaults replace nothing. */
export function desiredSettings(
  context: Context,
  current: ControlPlaneSettings,
  input: LoadedReconfigure,
): ControlPlaneSettings {
  const { host } = context;
  const { init, kinds } = input;
  const fromFile = {
    ...withNodeOf(context, current, input),
    cluster: withClusterOf(input, current),
    kubelet: kinds.includes('KubeletConfiguration') ? input.kubelet : current.kubelet,
    proxy: kinds.includes('KubeProxyConfiguration') ? input.proxy : current.proxy,
    nodeboot: withNodebootOf(input, current),
  };
  const present = current.localAPIEndpoint;
  const kept = withImpliedSettings(
    withFlagValues(context, current, fromFile, input),
    kinds.includes('KubeletConfiguration') ? undefined : current.nodeboot,
  );
  const settings = input.names('controlPlaneEndpoint') ? kept : withVirtualEndpoint(kept, present);

  // With external etcd the address need not be local, so a missing address means a move only with local etcd.
  const isLost = current.cluster.etcd.local !== undefined && !isOnHost(host, present.advertiseAddress);
  const { advertiseAddress, bindPort } = init.localAPIEndpoint;
  const endpoint = {
    advertiseAddress: isLost
      ? advertiseAddress
      : pick(input, 'localAPIEndpoint.advertiseAddress', advertiseAddress, present.advertiseAddress),
    bindPort: pick(input, 'localAPIEndpoint.bindPort', bindPort, present.bindPort),
  };
  return sameMeaning(endpoint, present) ? settings : movedTo(settings, present, endpoint);
}

/** Without the API server or a journal, the old settings are the file's, corrected by what the manifests show. */
export function settingsFromManifests(
  node: InstalledNode,
  wanted: ControlPlaneSettings,
  inferred: ControlPlaneSettings,
): ControlPlaneSettings {
  const [apiServer, controllers] = [node.manifests['kube-apiserver'], node.manifests['kube-controller-manager']].map(
    podArguments,
  );
  const { cluster } = movedTo(wanted, wanted.localAPIEndpoint, inferred.localAPIEndpoint);
  const { networking, etcd } = cluster;
  const domain = /^https:\/\/kubernetes\.default\.svc\.(.+)$/.exec(
    argumentValue(apiServer, 'service-account-issuer') ?? '',
  )?.[1];
  const dataDir = node.etcdDataDir;
  return {
    ...inferred,
    kubelet: wanted.kubelet,
    proxy: wanted.proxy,
    patchesDirectory: wanted.patchesDirectory,
    cluster: {
      ...cluster,
      kubernetesVersion: inferred.cluster.kubernetesVersion,
      certificatesDir: node.certificatesDir,
      networking: {
        serviceSubnet: argumentValue(apiServer, 'service-cluster-ip-range') ?? networking.serviceSubnet,
        podSubnet: argumentValue(controllers, 'cluster-cidr'),
        dnsDomain: domain ?? networking.dnsDomain,
      },
      etcd: dataDir ? { local: { ...etcd.local, dataDir } } : { external: etcd.external ?? { endpoints: [] } },
    },
  };
}

export function meaningfulDifferences(from: NodeSettings, to: NodeSettings): Difference[] {
  const comparable = (settings: NodeSettings): NodeSettings => {
    const { localAPIEndpoint, kubelet } = settings;
    const proxy = localAPIEndpoint ? kubeProxyConfig({ ...settings, localAPIEndpoint }) : {};
    return {
      ...settings,
      kubelet: withoutUnset(kubelet, isUnsetInKubelet),
      proxy: withoutUnset(proxy, isUnsetInProxy),
    };
  };
  return settingsDifferences(comparable(from), comparable(to), 'all');
}
