import type { FindingDefinitions } from './definition.ts';

export const nodeFindings = {
  'node-not-ours': {
    title: 'This host is a node, or part of one, and no journal tells of it',
    explanation:
      'kubeadm made it, or the journal was lost or damaged. The cause says whether it is a working node or the debris of an attempt. Nothing was changed.',
    fix: 'Add `--adopt` to go on from what is there, or run `nodeboot reset` to start afresh.',
  },
  'node-has-other-role': {
    title: 'Another command made this node',
    explanation:
      'A host is one node of one cluster. `init` does not go on from a `join`, nor a worker become a control plane.',
    fix: 'Run `nodeboot reset` first.',
  },
  'node-in-other-cluster': {
    title: 'This node belongs to another cluster',
    explanation:
      "The join command is for a cluster with another CA, or at another address, than this node's. Nothing was changed.",
    fix: 'To move the node, run `nodeboot reset` first.',
  },
  'configuration-differs': {
    title: 'A finished node was given a different configuration',
    explanation: '`init` and `join` never change a finished node. The evidence lists each field that differs.',
    fix: 'Use `nodeboot reconfigure` or `nodeboot upgrade` to change the node, or `nodeboot reset` to start afresh.',
  },
  'change-too-late': {
    title: 'A corrected setting can no longer be applied',
    explanation: 'An unfinished run takes most corrections, but not those that keys or data made so far depend on.',
    fix: 'Put the old value back, or run `nodeboot reset` and start afresh.',
  },
  'journal-stale': {
    title: 'The journal was left from an earlier cluster',
    explanation:
      '`kubeadm reset` does not know of it. The CA that it records is gone or has been replaced, so it is not used.',
    fix: 'Nothing.',
  },
  'etcd-data-lost': {
    title: "etcd's data is gone from a finished control plane",
    explanation: 'Starting etcd now would give an empty cluster, or a member that its peers refuse.',
    fix: 'Mount the data again, or use `nodeboot restore`. With other control planes alive, reset this one and join again.',
  },
  'kubelet-not-running': {
    title: "A finished node's kubelet is not running",
    explanation: '`init` and `join` restart nothing on a finished node, since its operator may have stopped it.',
    fix: 'Start the kubelet, or run `nodeboot doctor` to see why it stopped.',
  },
  'node-name-taken': {
    title: 'The cluster has a Ready node of this name',
    explanation: 'Two kubelets under one name take turns at the same pods. Cloned hosts often share a name.',
    fix: 'Give this host another name with `--node-name`, or delete the other Node.',
  },
  'cluster-config-missing': {
    title: 'The cluster does not hold its configuration',
    explanation: 'A joining node reads the ConfigMaps kubeadm-config and kubelet-config, which `init` uploads.',
    fix: 'On a control plane, run `nodeboot init phase upload-config all --config FILE`.',
  },
  'control-plane-endpoint-missing': {
    title: 'The cluster has no stable address for several control planes',
    explanation: "Without a `controlPlaneEndpoint`, every node talks to the first control plane's own address.",
    fix: 'Set one with `nodeboot reconfigure` on the first control plane.',
  },
  'shared-certs-missing': {
    title: 'A joining control plane lacks the files that all control planes share',
    explanation: 'These are the CAs and the service account key. Making new ones would split the cluster.',
    fix: 'Join with `--certificate-key`, or copy the files from a control plane.',
  },
  'encryption-differs': {
    title: 'A joining control plane would not encrypt as the others do',
    explanation:
      "Their API servers have an encryption flag that this one would lack, often from a hand edit, or this host's copy of the file has another key. Some Secrets would then be unreadable through some API servers.",
    fix: 'On a control plane, run `nodeboot config export DIR` and `nodeboot reconfigure --config DIR/config.yaml`. Copy its encryption file to this host, and join again.',
  },
  'encryption-unknown': {
    title: "A joining control plane cannot compare its encryption with the others'",
    explanation:
      'It reads the mirror pods of their API servers and, if it has an encryption file, a few stored Secrets from etcd. One of these reads failed, or found no pod.',
    fix: 'Mend what the cause names. Or compare the API servers yourself, and ignore the check `Encryption`.',
  },
  'join-left-etcd-member': {
    title: 'An unfinished join has made this node a member of etcd',
    explanation: 'A member with a vote counts towards the quorum. Of two members, neither works without the other.',
    fix: 'Run the same join again. To give the host up, run `nodeboot reset` on it before it is switched off.',
  },
  'settings-unknown': {
    title: "A node's settings cannot be read",
    explanation:
      'Its cluster does not give the stored configuration. A journal may be behind it, and defaults in its place would undo what the node was made with.',
    fix: 'Run the command again once the API server answers, or give the configuration with `--config`.',
  },
  'kubelet-certificate-pending': {
    title: "The kubelet's certificate has not been issued",
    explanation:
      'The controller manager approves and signs the request. It cannot while it is down, when the roles for bootstrap tokens were removed, or when the CA is external.',
    fix: 'Run `nodeboot doctor` on a control plane, or approve and sign the request yourself.',
  },
  'kubelet-certificate-denied': {
    title: "The request for the kubelet's certificate was denied",
    explanation: 'An administrator or an approving controller refused it.',
    fix: 'Look at the CertificateSigningRequest that the finding names, then join again.',
  },
  'endpoint-wrong-answer': {
    title: 'The control-plane endpoint does not lead to a ready API server',
    explanation: 'Something answers there, but not as this cluster does. A load balancer must pass TCP through.',
    fix: "Point the load balancer at the control planes' API port.",
  },
  'pod-network-absent': {
    title: 'No pod network is installed yet',
    explanation:
      'Until a CNI add-on runs, each node is NotReady and CoreDNS stays Pending. That is expected on a new cluster.',
    fix: 'Install a CNI add-on, such as Calico, Cilium or Flannel.',
  },
  'reset-unfinished': {
    title: 'A reset was begun on this host and not finished',
    explanation: 'Part of the old node is gone and part is not, so nothing can be built on it.',
    fix: 'Run `nodeboot reset` again.',
  },
  'reset-system-directory': {
    title: 'reset was pointed at a system directory',
    explanation: 'The certificates are said to be in a directory such as /etc or /var/lib. Nothing was changed.',
    fix: 'Name the right directory with `--cert-dir`, or remove the files by hand.',
  },
  'reset-cert-dir-foreign': {
    title: "A directory named to reset does not hold this node's certificates",
    explanation: "reset removes only what the node's components made, so it leaves that directory alone.",
    fix: "Leave out `--cert-dir`. reset finds a node's certificates by itself.",
  },
  'reset-mount-busy': {
    title: 'A volume cannot be unmounted',
    explanation: 'reset never deletes across a mount point, since that would destroy the data on the volume.',
    fix: 'End what uses the volume, then run `nodeboot reset` again.',
  },
  'reset-pods-left': {
    title: 'reset could not remove all pods',
    explanation:
      'The container runtime is stopped or stuck. While a pod still runs, reset unmounts and deletes nothing, and fails.',
    fix: 'Restart the runtime, then run `nodeboot reset` again.',
  },
  'reset-etcd-kept': {
    title: "reset could not leave etcd's cluster, and kept the data",
    explanation:
      "The other members still count this one towards their quorum, and its data may be the cluster's last copy.",
    fix: 'On a working control plane, run `nodeboot etcd remove NAME`. Then delete what reset lists as kept.',
  },
} satisfies FindingDefinitions;
