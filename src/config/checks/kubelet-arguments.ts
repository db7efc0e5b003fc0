// Arguments on which the kubelet would exit as it starts.
import { familyOf } from '../../model/addresses.ts';
import { releaseOf } from '../../model/releases.ts';
import type { Document } from '../document.ts';
import { quote } from '../report.ts';
import { isDnsName, isLabelValue, isQualifiedName } from '../schema/values.ts';
import { argumentsAt, type PlacedArgument } from './arguments.ts';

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
const OPEN_TO_KUBELET = [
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
    } else if (RESERVED_DOMAIN.test(key) && !OPEN_TO_KUBELET.some((pattern) => pattern.test(key))) {
      const fix = `Remove it, and once the node has joined run: kubectl label node NAME ${key}=${text}`;
      node.error(path, `has the label ${key}, which a node may not give itself: the kubelet exits on it.`, fix);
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
    node.warn(
      'config-no-effect',
      'nodeRegistration.name',
      `is outranked by the kubelet's hostname-override, ${override}.`,
    );
  }
}

export function checkKubeletArguments(node: Node, version: string | undefined): void {
  const removed = version ? releaseOf(version).removedKubeletFlags : [];
  for (const argument of argumentsAt(node, 'nodeRegistration.kubeletExtraArgs')) {
    const { name, value, path } = argument;
    if (/\s/.test(value)) {
      const fix = 'Remove the space, or make the setting in KubeletConfiguration.';
      node.error(path, 'holds white space, at which the command line of the kubelet is split.', fix);
      continue;
    }
    if (/["'\\]/.test(value)) {
      const fix = 'Remove it, or make the setting in KubeletConfiguration.';
      node.error(
        path,
        'holds a quote or a backslash, which the init takes out of the command line of the kubelet.',
        fix,
      );
      continue;
    }
    if (name === 'node-labels') checkLabels(node, argument);
    if (name === 'node-ip') checkNodeIp(node, argument);
    if (name === 'hostname-override') checkHostnameOverride(node, argument);
    if (LONG_REMOVED.has(name) || removed.includes(name)) {
      node.warn(
        'config-harmful',
        path,
        'is a flag that the kubelet no longer has, and it will exit on it.',
        'Remove it.',
      );
    }
  }
}
