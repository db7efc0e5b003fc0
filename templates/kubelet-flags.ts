import type { Taint } from 'kubernetes-types/core/v1';
import { isControlPlane, type NodeSettings } from '../src/model/config.ts';
import { invalid } from '../src/model/failure.ts';
import { releaseOf, usesInstanceConfig } from '../src/model/releases.ts';
import { commandFlags } from './command-line.ts';
import { imageOf } from './images.ts';
import { assignment } from './services/prepare.ts';

interface KubeletFacts {
  hostname: string;
  /** The installed kubelet's, where it may differ from the cluster's. It decides which flags exist. */
  kubeletVersion?: string;
}

export function taintText({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}

export function kubeletFlags(settings: NodeSettings, facts: KubeletFacts): string[] {
  const { cluster, node, nodeboot, localAPIEndpoint } = settings;
  // In an upgrade the file has to suit the kubelet that is installed, and the one that is about to be.
  const removedKubeletFlags = [cluster.kubernetesVersion, facts.kubeletVersion ?? []]
    .flat()
    .flatMap((version) => releaseOf(version).removedKubeletFlags);
  // A control plane's taints are set through the API, where they can be removed for good.
  const taints = isControlPlane(settings) ? [] : node.taints;
  const flags = Object.entries({
    'container-runtime-endpoint': usesInstanceConfig(cluster) ? undefined : node.criSocket,
    'hostname-override': node.name === facts.hostname.trim().toLowerCase() ? undefined : node.name,
    // Left to choose, the kubelet might take the virtual address for the node's own.
    'node-ip': settings.detected?.nodeIp ?? (nodeboot?.virtualAddress && localAPIEndpoint?.advertiseAddress),
    'pod-infra-container-image': imageOf(cluster, 'pause'),
    'register-with-taints': taints.map(taintText).join(',') || undefined,
  }).filter(([name]) => !removedKubeletFlags.includes(name));
  return commandFlags(Object.fromEntries(flags), node.kubeletExtraArgs, cluster.kubernetesVersion);
}

/** kubeadm-flags.env. It is one line and has no comment, since `kubeadm upgrade` reads nothing else. */
export function kubeletFlagsFile(settings: NodeSettings, facts: KubeletFacts): string {
  const flags = kubeletFlags(settings, facts);
  const split = flags.find((flag) => /\s/.test(flag));
  if (split) {
    throw invalid('kubelet-argument-splits', `The kubelet argument ${JSON.stringify(split)} contains whitespace.`);
  }
  return `${assignment('KUBELET_KUBEADM_ARGS', flags.join(' '))}\n`;
}
