import type { FindingDefinitions } from './definition.ts';

export const clusterFindings = {
  'token-unknown': {
    title: 'The cluster does not know the bootstrap token',
    explanation:
      'The token has expired (they last 24 hours unless asked otherwise), was deleted or mistyped, or has not been created yet.',
    fix: 'Run `nodeboot token create --print-join-command` on a control plane, and join with what it prints.',
  },
  'token-wrong-secret': {
    title: "The token's secret does not match the cluster's signature",
    explanation:
      'The cluster knows a token with this ID, but the part after the dot differs. Either it is mistyped, or something between the hosts poses as the cluster.',
    fix: 'Compare the token with `nodeboot token list` on a control plane.',
  },
  'token-exists': {
    title: 'A token with this ID exists',
    explanation: 'The six characters before the dot name a token, and another token has them already.',
    fix: 'Delete the other with `nodeboot token delete ID`, or let nodeboot choose the token.',
  },
  'token-not-found': {
    title: 'There is no such token to delete',
    explanation: 'The cluster deletes a token by itself once it has expired.',
    fix: 'See what there is with `nodeboot token list`.',
  },
  'discovery-wrong-pin': {
    title: "The cluster's CA does not match the pinned hash",
    explanation:
      'The join command is from another cluster or an earlier init, or something between the hosts poses as the cluster.',
    fix: 'Run `nodeboot token create --print-join-command` on a control plane, and join with what it prints.',
  },
  'discovery-unpinned': {
    title: "The cluster's CA is not pinned",
    explanation: 'Without a CA hash, anybody who has the token and can intercept traffic can pose as the cluster.',
    fix: 'Join with `--discovery-token-ca-cert-hash`.',
  },
  'discovery-not-ready': {
    title: 'The API server does not give out cluster-info',
    explanation:
      'Token discovery reads the ConfigMap `kube-public/cluster-info` without credentials. `init` publishes it near its end, and `--anonymous-auth=false` hides it.',
    fix: 'Let `init` finish, or run `nodeboot init phase bootstrap-token` on a control plane. Without anonymous access, join with `--discovery-file`.',
  },
  'discovery-bad-answer': {
    title: 'The discovery data cannot be used',
    explanation:
      "cluster-info or the discovery file has to be a kubeconfig with the cluster's address and its CA certificate.",
    fix: 'Check that the address is that of the API server, or correct the file.',
  },
  'discovery-no-credentials': {
    title: 'The join has nothing to authenticate with',
    explanation: 'A discovery file without a token or client certificate only says where the cluster is.',
    fix: 'Add `--tls-bootstrap-token`, or put a token or client certificate into the file.',
  },
  'discovery-clock-skew': {
    title: "This host's clock differs from the cluster's",
    explanation:
      'Certificates are valid from five minutes before they are made. With clocks further apart than that, one host turns down the new certificates of another.',
    fix: 'Set the clocks of both hosts, and keep them set with NTP.',
  },
  'uploaded-certs-missing': {
    title: "The cluster's certificates are not uploaded",
    explanation: 'An upload is deleted after two hours, and there is none unless `--upload-certs` asked for it.',
    fix: 'Run `nodeboot init phase upload-certs --upload-certs` on a control plane, and join with the key that it prints.',
  },
  'uploaded-certs-wrong-key': {
    title: 'The certificate key does not open the uploaded certificates',
    explanation: 'The key is mistyped, or a later upload has replaced the one that it belongs to.',
    fix: 'Use the key of the latest upload, or run `nodeboot init phase upload-certs --upload-certs` on a control plane for a new one.',
  },
  'uploaded-certs-conflict': {
    title: "A CA or key on this node is not the cluster's",
    explanation: 'A control plane shares these files with the others. nodeboot never overwrites a CA or its key.',
    fix: 'Move the file away if it matters, or run `nodeboot reset`. Then join again.',
  },
} satisfies FindingDefinitions;
