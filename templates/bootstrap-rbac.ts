import type { Manifest } from './manifest.ts';
import { clusterRole, clusterRoleBinding, group, mayGet, NODE_TOKEN_GROUP, role, roleBinding, user } from './rbac.ts';

const CSR_ROLES = 'system:certificates.k8s.io:certificatesigningrequests';

/** Lets anybody find the cluster, a token's holder get a node's certificate, and a node renew its own. */
export function bootstrapRbac(): Manifest[] {
  const tokenHolders = [group(NODE_TOKEN_GROUP)];
  const clusterInfo = 'kubeadm:bootstrap-signer-clusterinfo';
  return [
    role(clusterInfo, [mayGet('configmaps', 'cluster-info')], 'kube-public'),
    roleBinding(clusterInfo, [user('system:anonymous')], 'kube-public'),
    clusterRole('kubeadm:get-nodes', [{ apiGroups: [''], resources: ['nodes'], verbs: ['get'] }]),
    clusterRoleBinding('kubeadm:get-nodes', 'kubeadm:get-nodes', tokenHolders),
    clusterRoleBinding('kubeadm:kubelet-bootstrap', 'system:node-bootstrapper', tokenHolders),
    clusterRoleBinding('kubeadm:node-autoapprove-bootstrap', `${CSR_ROLES}:nodeclient`, tokenHolders),
    clusterRoleBinding('kubeadm:node-autoapprove-certificate-rotation', `${CSR_ROLES}:selfnodeclient`, [
      group('system:nodes'),
    ]),
  ];
}

/** Lets a token's holder read the encrypted certificates. */
export function uploadedCertsRbac(): Manifest[] {
  const name = 'kubeadm:kubeadm-certs';
  return [role(name, [mayGet('secrets', 'kubeadm-certs')]), roleBinding(name, [group(NODE_TOKEN_GROUP)])];
}
