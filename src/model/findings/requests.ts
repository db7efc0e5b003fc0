import type { FindingDefinitions } from './definition.ts';

export const requestFindings = {
  'api-forbidden': {
    title: 'A component is not authorized',
    explanation:
      "The API server knows the component's user, but no role allows its request. A default role or binding was changed, or an authorization mode was removed.",
    fix: "Keep `Node,RBAC` in the API server's authorization modes. It restores the default roles and bindings when it restarts.",
    symptoms: ['is forbidden: User'],
  },
  'kubeconfig-other-ca': {
    title: 'A kubeconfig trusts another CA',
    explanation: 'The CA was replaced, and the kubeconfig still has the old one.',
    fix: 'Put `ca.crt` into it with `kubectl config set-cluster`, and restart the program that uses it.',
    symptoms: ['x509: certificate signed by unknown authority'],
  },
  'webhook-unreachable': {
    title: 'An admission webhook cannot be called',
    explanation:
      "With `failurePolicy: Fail`, every request that it matches is rejected, which can include Leases and the webhook's own pods.",
    fix: 'Start its Service. Until then set `failurePolicy: Ignore`, or delete its configuration.',
    symptoms: ['failed calling webhook'],
  },
  'admission-denied': {
    title: "A policy rejects the cluster's own requests",
    explanation:
      "A webhook, admission policy, Pod Security level or quota matches what the cluster needs, such as Leases or kube-proxy's pods.",
    fix: 'Exempt those objects or users from the policy.',
    symptoms: ['denied the request'],
  },
  'lease-not-renewed': {
    title: 'A component does not renew its Lease',
    explanation:
      'The kubelet, controller manager or scheduler is not doing its work, although its request succeeds when nodeboot repeats it.',
    fix: 'Fix the error that the finding quotes from its log.',
    symptoms: ['leaderelection lost', 'Failed to update lease'],
  },
  'api-service-unavailable': {
    title: 'An extension API is unavailable',
    explanation:
      'Its server, such as metrics-server, is down or unreachable from the API server. Namespaces then stay Terminating.',
    fix: 'Start that server, or delete the APIService.',
    symptoms: ['unable to retrieve the complete list of server APIs'],
  },
  'cluster-info-unusable': {
    title: 'No node can join',
    explanation:
      'Joining nodes read the ConfigMaps `cluster-info` and `kubeadm-config`. One is missing, or names a server or CA that no longer works.',
    fix: 'Run `nodeboot init phase bootstrap-token`, or `upload-config`, on a control plane.',
  },
  'bootstrap-not-allowed': {
    title: 'Nodes cannot get or renew their certificates by themselves',
    explanation: "One of kubeadm's ClusterRoleBindings for bootstrap tokens and kubelets was deleted or changed.",
    fix: 'Run `nodeboot init phase bootstrap-token` on a control plane, unless you approve requests by hand.',
  },
  'service-account-token-rejected': {
    title: "An API server rejects pods' tokens",
    explanation: '`sa.key` was replaced, or differs between control planes, or the issuer has changed.',
    fix: 'Use one key pair and issuer everywhere, and recreate the pods that have older tokens.',
    symptoms: ['invalid bearer token', 'invalid signature', 'Unauthorized'],
  },
  'kubelet-unreachable': {
    title: 'The API server cannot reach a kubelet',
    explanation: "`kubectl logs`, `exec` and `port-forward` go from the API server to the kubelet's port 10250.",
    fix: "Open that port, and check the Node's address and the kubelet's authentication settings.",
    symptoms: ['error dialing backend', 'Error from server: Get "https://'],
  },
  'kubelet-serving-pending': {
    title: 'A kubelet has no serving certificate',
    explanation:
      'With `serverTLSBootstrap` the kubelet asks the cluster for one, and Kubernetes does not approve such requests by itself.',
    fix: 'Check the request, and run `kubectl certificate approve`.',
    symptoms: ['remote error: tls: internal error', 'no serving certificate available for the kubelet'],
  },
  'service-unreachable': {
    title: 'Service addresses do not work on this node',
    explanation:
      "A connection to the `kubernetes` Service fails, so pods cannot reach the API server or each other's Services.",
    fix: 'The finding says whether the endpoint, a route, the firewall or kube-proxy is at fault.',
    symptoms: ['dial tcp 10.96.0.1:443'],
  },
  'connection-mtu': {
    title: 'Large packets are lost',
    explanation:
      'Small requests are answered and large ones time out. A VPN, tunnel or cloud network carries smaller packets than the interface sends, and the ICMP message that says so is dropped.',
    fix: "Lower the interface's MTU.",
    symptoms: ['net/http: TLS handshake timeout'],
  },
  'etcd-peer-blocked': {
    title: 'No etcd member can connect to this one',
    explanation: 'Members connect to each other in both directions, on port 2380.',
    fix: 'Allow that port from the other control planes.',
  },
} satisfies FindingDefinitions;
