import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { clusterSchema } from './cluster.ts';
import { kubeletSchema, kubeProxySchema } from './components.ts';
import { hostsSchema } from './hosts.ts';
import { nodebootSchema } from './nodeboot.ts';
import { initSchema, joinSchema, resetSchema, upgradeSchema } from './node.ts';

const API_VERSION = 'kubeadm.k8s.io/v1beta4';
const OLD_API_VERSIONS = ['kubeadm.k8s.io/v1beta3', 'kubeadm.k8s.io/v1beta2'];

/** The `older` versions are converted as they are read. */
export const KINDS = {
  InitConfiguration: { apiVersion: API_VERSION, older: OLD_API_VERSIONS, schema: initSchema },
  ClusterConfiguration: { apiVersion: API_VERSION, older: OLD_API_VERSIONS, schema: clusterSchema },
  JoinConfiguration: { apiVersion: API_VERSION, older: OLD_API_VERSIONS, schema: joinSchema },
  ResetConfiguration: { apiVersion: API_VERSION, older: [], schema: resetSchema },
  UpgradeConfiguration: { apiVersion: API_VERSION, older: [], schema: upgradeSchema },
  KubeletConfiguration: { apiVersion: 'kubelet.config.k8s.io/v1beta1', older: [], schema: kubeletSchema },
  KubeProxyConfiguration: { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', older: [], schema: kubeProxySchema },
  NodebootConfiguration: { apiVersion: 'nodeboot/v1', older: [], schema: nodebootSchema },
  Hosts: { apiVersion: 'nodeboot/v1', older: [], schema: hostsSchema },
};

export type Kind = keyof typeof KINDS;
/** What each kind of document holds, apart from `apiVersion` and `kind`. */
export type Contents = { [K in Kind]: z.infer<(typeof KINDS)[K]['schema']> };

export const KIND_NAMES = Object.keys(KINDS) as Kind[];

export const COMPONENT_KINDS = ['KubeletConfiguration', 'KubeProxyConfiguration'] as const;
/** Those that the cluster stores for all its nodes. */
export const CLUSTER_WIDE_KINDS = ['ClusterConfiguration', ...COMPONENT_KINDS, 'NodebootConfiguration'] as const;

export function isComponentKind(kind: Kind): boolean {
  return COMPONENT_KINDS.some((one) => one === kind);
}

export function withHeader(kind: Kind, contents: object): JsonObject {
  return { apiVersion: KINDS[kind].apiVersion, kind, ...contents };
}

export function required(schema: z.core.$ZodType): z.ZodType {
  return (schema instanceof z.ZodOptional ? schema.unwrap() : schema) as z.ZodType;
}

export function fieldsOf(schema: z.ZodObject): Map<string, z.core.$ZodType> {
  return new Map(Object.entries(schema.shape as z.ZodRawShape));
}
