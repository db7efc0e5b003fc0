import type { FindingDefinitions } from './definition.ts';

export const clusterFindings = {
  'node-reused': {
    title: 'The cluster already has a Node of this name',
    explanation:
      'The kubelet takes it over as it is, with its taints and any cordon. A worker may set its labels, but not its taints.',
    fix: 'On a control-plane node, delete the old Node before the join, or taint it yourself.',
  },
  'token-unknown': {
    title: 'The cluster does not know the bootstrap token',
    explanation:
      'The token has expired (the default lifetime is 24 hours), was deleted or mistyped, or has not been created yet.',
    fix: 'Run `nodeboot token create --print-join-command` on a control-plane node, and run the command that it prints.',
    symptoms: ['could not find a JWS signature in the cluster-info ConfigMap'],
  },
  'token-wrong-secret': {
    title: "The token's secret is wrong",
    explanation:
      'The cluster has a token with this ID, but the part after the dot differs. It is mistyped, or another server is impersonating the cluster.',
    fix: 'Compare the token with `nodeboot token list` on a control-plane node.',
    symptoms: ['failed to verify JWS signature of received cluster info object'],
  },
  'token-exists': {
    title: 'A token with this ID already exists',
    explanation: 'The ID is the six characters before the dot, and must be unique.',
    fix: 'Delete the other token with `nodeboot token delete ID`, or let nodeboot generate one.',
  },
  'token-not-found': {
    title: 'The token to delete does not exist',
    explanation: 'The cluster deletes expired tokens automatically.',
    fix: 'List the tokens with `nodeboot token list`.',
  },
  'discovery-wrong-pin': {
    title: "The cluster's CA does not match the CA certificate hash",
    explanation:
      'The join command is from another cluster or an earlier init, or another server is impersonating the cluster.',
    fix: 'Run `nodeboot token create --print-join-command` on a control-plane node, and run the command that it prints.',
    symptoms: ['none of the public keys'],
  },
  'discovery-unpinned': {
    title: "The cluster's CA is not verified",
    explanation:
      'Without a CA certificate hash, anyone who has the token and can intercept traffic can impersonate the cluster.',
    fix: 'Join with `--discovery-token-ca-cert-hash`.',
    symptoms: ['using token-based discovery without caCertHashes can be unsafe'],
  },
  'discovery-not-ready': {
    title: 'The API server does not serve cluster-info',
    explanation:
      'Token discovery reads the ConfigMap `kube-public/cluster-info` anonymously. `init` creates it in one of its last phases, and `--anonymous-auth=false` blocks access to it.',
    fix: 'Let `init` finish, or run `nodeboot init phase bootstrap-token` on a control-plane node. Without anonymous access, join with `--discovery-file`.',
    symptoms: ['failed to request the cluster-info ConfigMap'],
  },
  'discovery-bad-answer': {
    title: 'The discovery data is invalid',
    explanation:
      "cluster-info or the discovery file must be a kubeconfig with the cluster's address and CA certificate.",
    fix: "Check that the address is the API server's, or correct the file.",
  },
  'discovery-no-credentials': {
    title: 'The join has no credentials',
    explanation: 'The discovery file has neither a token nor a client certificate.',
    fix: 'Add `--tls-bootstrap-token`, or put a token or client certificate in the file.',
  },
  'discovery-clock-skew': {
    title: "This host's clock differs from the cluster's",
    explanation:
      "Certificates are backdated by five minutes. If the clocks differ by more, one host rejects the other's new certificates.",
    fix: 'Synchronize both clocks with NTP.',
    symptoms: ['x509: certificate has expired or is not yet valid'],
  },
  'uploaded-certs-missing': {
    title: "The cluster's certificates are not uploaded",
    explanation: 'They are uploaded only with `--upload-certs`, and deleted after two hours.',
    fix: 'Run `nodeboot init phase upload-certs --upload-certs` on a control-plane node, and join with the key that it prints.',
    symptoms: ['This Secret might have expired'],
  },
  'uploaded-certs-wrong-key': {
    title: 'The certificate key does not decrypt the uploaded certificates',
    explanation: 'The key is mistyped, or belongs to an earlier upload.',
    fix: 'Use the key of the latest upload, or get a new one with `nodeboot init phase upload-certs --upload-certs` on a control-plane node.',
    symptoms: ['cipher: message authentication failed'],
  },
  'uploaded-certs-conflict': {
    title: "A CA or key on this node differs from the cluster's",
    explanation: 'All control-plane nodes share these files, and nodeboot never overwrites a CA or its key.',
    fix: 'Move the file away, or run `nodeboot reset`. Then join again.',
  },
} satisfies FindingDefinitions;
