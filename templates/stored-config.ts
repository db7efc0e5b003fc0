// What a cluster keeps about itself for `join` and `upgrade`, and the bindings that its own credentials need.
import type { ClusterSettings } from '../src/model/config.ts';
import { sameMeaning } from '../src/model/json.ts';
import { toYaml } from '../src/model/yaml.ts';
import { generatedMark } from './component-config.ts';
import { clusterKubeletConfig } from './kubelet-config.ts';
import { configMap, type Manifest } from './manifest.ts';
import { clusterRole, clusterRoleBinding, group, mayGet, NODE_TOKEN_GROUP, role, roleBinding, user } from './rbac.ts';

/** The ConfigMap comes first. `clusterDocument` is a whole ClusterConfiguration, with its `apiVersion` and `kind`. */
export function kubeadmConfigObjects(clusterDocument: object): Manifest[] {
  const roleName = 'kubeadm:nodes-kubeadm-config';
  return [
    configMap('kubeadm-config', { ClusterConfiguration: toYaml(clusterDocument) }),
    role(roleName, [mayGet('configmaps', 'kubeadm-config')]),
    roleBinding(roleName, [group(NODE_TOKEN_GROUP), group('system:nodes')]),
  ];
}

/** The ConfigMap comes first. */
export function kubeletConfigObjects(settings: Pick<ClusterSettings, 'cluster' | 'kubelet'>): Manifest[] {
  const roleName = 'kubeadm:kubelet-config';
  const document = clusterKubeletConfig(settings);
  const data = { kubelet: toYaml(document) };
  const generated = sameMeaning(document, clusterKubeletConfig({ ...settings, kubelet: {} }));
  return [
    configMap('kubelet-config', data, { annotations: generated ? generatedMark(data) : undefined }),
    role(roleName, [mayGet('configmaps', 'kubelet-config')]),
    roleBinding(roleName, [group('system:nodes'), group(NODE_TOKEN_GROUP)]),
  ];
}

/** The ConfigMap comes last, so that a node that may not read it knows that there is none. */
export function nodebootConfigObjects(document: object): Manifest[] {
  const roleName = 'nodeboot:nodes-nodeboot-config';
  return [
    role(roleName, [mayGet('configmaps', 'nodeboot-config')]),
    roleBinding(roleName, [group(NODE_TOKEN_GROUP), group('system:nodes')]),
    configMap('nodeboot-config', { NodebootConfiguration: toYaml(document) }),
  ];
}

/** While the pod network is the bridge, these let a joining node see whether an add-on has been installed since. */
export function findAddOnObjects(): Manifest[] {
  const name = 'nodeboot:find-pod-network';
  return [
    clusterRole(name, [{ apiGroups: ['apps'], resources: ['daemonsets'], verbs: ['list'] }]),
    clusterRoleBinding(name, name, [group(NODE_TOKEN_GROUP)]),
  ];
}

/** admin.conf can do nothing until this exists, so it takes super-admin.conf to create it. */
export function adminBinding(): Manifest {
  return clusterRoleBinding('kubeadm:cluster-admins', 'cluster-admin', [group('kubeadm:cluster-admins')]);
}

/** Newer kubeadm leaves the administrators' group out of the API server's certificate for kubelets, and needs this. */
export function kubeletClientBinding(): Manifest {
  const subjects = [user('kube-apiserver-kubelet-client')];
  return clusterRoleBinding('kubeadm:apiserver-kubelet-client', 'system:kubelet-api-admin', subjects);
}
