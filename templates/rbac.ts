import type { ServiceAccount } from 'kubernetes-types/core/v1';
import type { ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, Subject } from 'kubernetes-types/rbac/v1';
import { SYSTEM_NAMESPACE, type Manifest } from './manifest.ts';

const apiGroup = 'rbac.authorization.k8s.io';
const apiVersion = 'rbac.authorization.k8s.io/v1';

/** The group that a bootstrap token has unless it is given others. */
export const NODE_TOKEN_GROUP = 'system:bootstrappers:kubeadm:default-node-token';

export function group(name: string): Subject {
  return { apiGroup, kind: 'Group', name };
}

export function user(name: string): Subject {
  return { apiGroup, kind: 'User', name };
}

export function serviceAccount(name: string): Subject {
  return { kind: 'ServiceAccount', name, namespace: SYSTEM_NAMESPACE };
}

export function serviceAccountObject(name: string): Manifest<ServiceAccount> {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: SYSTEM_NAMESPACE } };
}

/** The right to read one object of the core group. */
export function mayGet(resource: string, name: string): PolicyRule {
  return { apiGroups: [''], resources: [resource], resourceNames: [name], verbs: ['get'] };
}

export function role(name: string, rules: PolicyRule[], namespace = SYSTEM_NAMESPACE): Manifest<Role> {
  return { apiVersion, kind: 'Role', metadata: { name, namespace }, rules };
}

/** To the Role of the same name. */
export function roleBinding(name: string, subjects: Subject[], namespace = SYSTEM_NAMESPACE): Manifest<RoleBinding> {
  const roleRef = { apiGroup, kind: 'Role', name };
  return { apiVersion, kind: 'RoleBinding', metadata: { name, namespace }, roleRef, subjects };
}

export function clusterRole(name: string, rules: PolicyRule[]): Manifest<ClusterRole> {
  return { apiVersion, kind: 'ClusterRole', metadata: { name }, rules };
}

export function clusterRoleBinding(name: string, roleName: string, subjects: Subject[]): Manifest<ClusterRoleBinding> {
  const roleRef = { apiGroup, kind: 'ClusterRole', name: roleName };
  return { apiVersion, kind: 'ClusterRoleBinding', metadata: { name }, roleRef, subjects };
}
