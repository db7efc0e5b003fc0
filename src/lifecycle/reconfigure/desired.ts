// The settings that a file and flags ask of a node.
import { kubeProxyConfig } from '../../../templates/kube-proxy.ts';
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

/** These are about one run of `init`, and not about what the node is. */
const OF_INIT_ALONE = /^(bootstrapTokens|certificateKey|skipPhases|nodeRegistration\.taints)/;

function withClusterOf(input: LoadedReconfigure, current: NodeSettings): NodeSettings['cluster'] {
  if (!input.kinds.includes('ClusterConfiguration')) return current.cluster;
  const { cluster } = input;
  // A file may leave these to the installed kubelet and to --skip-phases.
  const given = (field: string): boolean => isGiven({ field }, input.origins);
  return {
    ...cluster,
    kubernetesVersion: given('kubernetesVersion') ? cluster.kubernetesVersion : current.cluster.kubernetesVersion,
    dns: { ...cluster.dns, disabled: given('dns.disabled') ? cluster.dns.disabled : current.cluster.dns.disabled },
    proxy: given('proxy.disabled') ? cluster.proxy : current.cluster.proxy,
  };
}

function withNodeOf<Settings extends NodeSettings>(
  { report }: Context,
  current: Settings,
  input: LoadedReconfigure,
): Settings {
  const { init, origins, isJoin } = input;
  const pick = <Value>(field: string, wanted: Value, present: Value): Value =>
    isGiven({ field }, origins) ? wanted : present;
  const idle = new Set(origins.flatMap(({ field }) => OF_INIT_ALONE.exec(field)?.[0] ?? []));
  if (idle.size > 0) {
    report(infoFinding('config-no-effect', `Only ${isJoin ? 'join' : 'init'} acts on ${[...idle].join(', ')}.`));
  }
  const own = init.nodeRegistration;
  const isWhole = input.kinds.includes('InitConfiguration');
  return {
    ...current,
    node: {
      ...own,
      name: pick('nodeRegistration.name', own.name, current.node.name),
      criSocket: pick('nodeRegistration.criSocket', own.criSocket, current.node.criSocket),
      taints: current.node.taints,
      kubeletExtraArgs: isWhole ? own.kubeletExtraArgs : current.node.kubeletExtraArgs,
    },
    patchesDirectory: init.patches?.directory ?? (isWhole ? undefined : current.patchesDirectory),
    timeouts: pick('timeouts', init.timeouts, current.timeouts),
  };
}

/** For a worker, whose file has a say in the node's own part alone. */
export function desiredNode(context: Context, current: NodeSettings, input: LoadedReconfigure): NodeSettings {
  return withFlagValues(context, current, withNodeOf(context, current, input), input);
}

/** A document that the file has replaces the node's whole, and one that it lacks stays. Host defaults never replace. */
export function desiredSettings(
  context: Context,
  current: ControlPlaneSettings,
  input: LoadedReconfigure,
): ControlPlaneSettings {
  const { host } = context;
  const { init, origins, kinds } = input;
  const pick = <Value>(field: string, wanted: Value, present: Value): Value =>
    isGiven({ field }, origins) ? wanted : present;
  const ofFile = {
    ...withNodeOf(context, current, input),
    cluster: withClusterOf(input, current),
    kubelet: kinds.includes('KubeletConfiguration') ? input.kubelet : current.kubelet,
    proxy: kinds.includes('KubeProxyConfiguration') ? input.proxy : current.proxy,
  };
  const settings = withFlagValues(context, current, ofFile, input);

  const present = current.localAPIEndpoint;
  // With external etcd the address need not be the host's own, so only a missing one that etcd binds is a move.
  const isLost = current.cluster.etcd.local !== undefined && !isOnHost(host, present.advertiseAddress);
  const { advertiseAddress, bindPort } = init.localAPIEndpoint;
  const endpoint = {
    advertiseAddress: isLost
      ? advertiseAddress
      : pick('localAPIEndpoint.advertiseAddress', advertiseAddress, present.advertiseAddress),
    bindPort: pick('localAPIEndpoint.bindPort', bindPort, present.bindPort),
  };
  return sameMeaning(endpoint, present) ? settings : movedTo(settings, present, endpoint);
}

/** With no API and no journal, the file stands for the old settings too, but for what the manifests tell. */
export function settingsFromManifests(
  node: InstalledNode,
  wanted: ControlPlaneSettings,
  sketch: ControlPlaneSettings,
): ControlPlaneSettings {
  const [apiServer, controllers] = [node.manifests['kube-apiserver'], node.manifests['kube-controller-manager']].map(
    podArguments,
  );
  const { cluster } = movedTo(wanted, wanted.localAPIEndpoint, sketch.localAPIEndpoint);
  const { networking, etcd } = cluster;
  const domain = /^https:\/\/kubernetes\.default\.svc\.(.+)$/.exec(
    argumentValue(apiServer, 'service-account-issuer') ?? '',
  )?.[1];
  const dataDir = node.etcdDataDir;
  return {
    ...sketch,
    kubelet: wanted.kubelet,
    proxy: wanted.proxy,
    patchesDirectory: wanted.patchesDirectory,
    cluster: {
      ...cluster,
      kubernetesVersion: sketch.cluster.kubernetesVersion,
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
