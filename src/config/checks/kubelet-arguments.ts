// Arguments that would make the kubelet exit at startup.
import { familyOf } from '../../model/addresses.ts';
import { releaseOf } from '../../model/releases.ts';
import type { Document, PlacedArgument } from '../document.ts';
import { quote } from '../report.ts';
import { isDnsName, isLabelValue, isQualifiedName } from '../schema/values.ts';

type Node = Document<'InitConfiguration' | 'JoinConfiguration'>;

/** Gone before the oldest supported release, but still in many guides. */
const LONG_REMOVED = new Set([
  'allow-privileged',
  'cni-bin-dir',
  'cni-cache-dir',
  'cni-conf-dir',
  'container-runtime',
  'docker-endpoint',
  'dynamic-config-dir',
  'image-pull-progress-deadline',
  'log-dir',
  'log-file',
  'logtostderr',
  'network-plugin-mtu',
  'network-plugin',
]);

const RESERVED_DOMAIN = /(^|\.)(kubernetes|k8s)\.io\//;
const KUBELET_LABELS = [
  /(^|\.)(kubelet|node)\.kubernetes\.io\//,
  /^kubernetes\.io\/(hostname|os|arch)$/,
  /^beta\.kubernetes\.io\/(os|arch|instance-type)$/,
  /^(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)$/,
];

function checkLabels(node: Node, { value, path }: PlacedArgument): void {
  for (const label of value.split(',').filter(Boolean)) {
    const [, key = '', text = ''] = /^([^=]*)=(.*)$/.exec(label) ?? [];
    if (!isQualifiedName(key) || !isLabelValue(text)) {
      node.error(path, `has ${quote(label)}, which is not a label.`, 'Write key=value, and join labels with commas.');
    } else if (RESERVED_DOMAIN.test(key) && !KUBELET_LABELS.some((pattern) => pattern.test(key))) {
      const fix = `Remove it, and once the node has joined run: kubectl label node NAME ${key}=${text}`;
      node.error(path, `has the label ${key}, which a node may not set on itself: the kubelet would exit.`, fix);
    }
  }
}

function checkNodeIp(node: Node, { value, path }: PlacedArgument): void {
  const families = value.split(',').map((address) => familyOf(address));
  if (value === '' || (!families.includes(undefined) && new Set(families).size === families.length)) return;
  node.error(path, `must be an IP address, or one of each family joined by a comma, not ${quote(value)}.`);
}

function checkHostnameOverride(node: Node, { value, path }: PlacedArgument): void {
  const override = value.toLowerCase();
  const name = node.contents().nodeRegistration?.name?.trim().toLowerCase();
  if (override === '') return;
  if (!isDnsName(override)) node.error(path, `must be a DNS name, not ${quote(value)}.`);
  else if (name && name !== override) {
    const text = `is overridden by the kubelet's hostname-override, ${override}.`;
    node.warn('config-no-effect', 'nodeRegistration.name', text);
  }
}

export function checkKubeletArguments(node: Node, version: string | undefined): void {
  const removed = version ? releaseOf(version).removedKubeletFlags : [];
  for (const argument of node.argumentsAt('nodeRegistration.kubeletExtraArgs')) {
    const { name, value, path } = argument;
    if (/\s/.test(value)) {
      const fix = 'Remove the space, or set it in KubeletConfiguration.';
      node.error(path, "contains white space, at which the kubelet's command line is split.", fix);
    } else if (/["'\\]/.test(value)) {
      const fix = 'Remove it, or set it in KubeletConfiguration.';
      const text = "contains a quote or a backslash, which the init system removes from the kubelet's command line.";
      node.error(path, text, fix);
    } else if (name === 'node-labels') checkLabels(node, argument);
    else if (name === 'node-ip') checkNodeIp(node, argument);
    else if (name === 'hostname-override') checkHostnameOverride(node, argument);
    else if (LONG_REMOVED.has(name) || removed.includes(name)) {
      const text = 'is a flag that the kubelet no longer has, so the kubelet would exit.';
      node.warn('config-harmful', path, text, 'Remove it.');
    }
  }
}
