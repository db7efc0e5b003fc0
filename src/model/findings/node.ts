import type { FindingDefinitions } from './definition.ts';

export const nodeFindings = {
  'node-not-ours': {
    title: 'This host has Kubernetes files that nodeboot has no record of',
    explanation:
      "kubeadm set it up, or nodeboot's state file was lost or damaged. The finding says whether it is a working node or an unfinished setup. Nothing was changed.",
    fix: 'Add `--adopt` to continue with the existing files, or run `nodeboot reset` to start over.',
    symptoms: ['[ERROR FileAvailable-'],
  },
  'node-has-other-role': {
    title: 'This node was set up by another command or in another role',
    explanation: '`init` cannot continue a `join`, and a worker cannot become a control-plane node.',
    fix: 'Run `nodeboot reset` first.',
  },
  'node-in-other-cluster': {
    title: 'This node belongs to another cluster',
    explanation: 'The join command is for a cluster with another CA or address. Nothing was changed.',
    fix: 'To move the node, run `nodeboot reset` first.',
  },
  'configuration-differs': {
    title: 'The node is already set up with a different configuration',
    explanation:
      '`init` and `join` never change a node that is already set up. The evidence lists the fields that differ.',
    fix: 'Change the node with `nodeboot reconfigure` or `nodeboot upgrade`, or run `nodeboot reset` to start over.',
  },
  'change-too-late': {
    title: 'A changed setting can no longer be applied',
    explanation:
      'Most settings can change when an unfinished run resumes, but not those that existing keys or data depend on.',
    fix: 'Restore the old value, or run `nodeboot reset` to start over.',
  },
  'journal-stale': {
    title: "nodeboot's state file is from an earlier cluster",
    explanation:
      '`kubeadm reset` does not remove it. The CA that it records is gone or was replaced, so it is ignored.',
    fix: 'No action is needed.',
  },
  'etcd-data-lost': {
    title: "etcd's data is missing from a control-plane node",
    explanation: 'Starting etcd now would create an empty cluster, or a member that its peers reject.',
    fix: 'Mount the data again, or use `nodeboot restore`. If other control-plane nodes are healthy, reset this one and join again.',
    symptoms: ['has already been bootstrapped'],
  },
  'kubelet-not-running': {
    title: 'The node is already set up, but its kubelet is not running',
    explanation: '`init` and `join` restart nothing on such a node, because it may have been stopped on purpose.',
    fix: 'Start the kubelet, or run `nodeboot doctor` to see why it stopped.',
  },
  'node-name-taken': {
    title: 'The cluster already has a Ready node with this name',
    explanation: 'Two kubelets with one name would compete for the same pods. Cloned hosts often share a name.',
    fix: 'Use another `--node-name`, or delete the other Node.',
    symptoms: ['already exists in the cluster'],
  },
  'cluster-config-missing': {
    title: "The cluster's configuration is missing",
    explanation: 'A joining node reads the ConfigMaps kubeadm-config and kubelet-config, which `init` uploads.',
    fix: 'On a control-plane node, run `nodeboot init phase upload-config all --config FILE`.',
    symptoms: ['unable to fetch the kubeadm-config ConfigMap'],
  },
  'control-plane-endpoint-missing': {
    title: 'The cluster has no controlPlaneEndpoint',
    explanation:
      'Without a stable address, every node connects to the first control-plane node, so more cannot be added.',
    fix: 'Set one with `nodeboot reconfigure` on the first control-plane node.',
    symptoms: ['stable controlPlaneEndpoint address'],
  },
  'shared-certs-missing': {
    title: 'A joining control-plane node lacks the shared certificates',
    explanation: 'All control-plane nodes must have the same CAs and service account key.',
    fix: 'Join with `--certificate-key`, or copy the files from a control-plane node.',
    symptoms: ['failure loading certificate for CA'],
  },
  'encryption-differs': {
    title: 'A joining control-plane node has different encryption settings',
    explanation:
      "The other API servers have an encryption flag that this one lacks, often from a manual edit, or this host's encryption file has another key. Some API servers could not read some Secrets.",
    fix: 'On a control-plane node, run `nodeboot config export DIR` and `nodeboot reconfigure --config DIR/config.yaml`. Copy its encryption file to this host, and join again.',
  },
  'encryption-unknown': {
    title: 'A joining control-plane node cannot verify its encryption settings',
    explanation:
      "It reads the other API servers' mirror pods and, if it has an encryption file, a few Secrets from etcd. A read failed, or found no pod.",
    fix: 'Fix the error in the finding. Or compare the API servers yourself, and ignore the check `Encryption`.',
  },
  'join-left-etcd-member': {
    title: 'An unfinished join added this node to etcd',
    explanation: 'A voting member counts towards quorum. In a cluster of two members, both must be running.',
    fix: 'Run the same join again. To abandon the host, run `nodeboot reset` on it before you turn it off.',
  },
  'settings-unknown': {
    title: "The node's settings cannot be read",
    explanation:
      "The configuration stored in the cluster is unavailable. nodeboot's state file may be out of date, and defaults would overwrite the node's real settings.",
    fix: 'Run the command again when the API server is up, or pass the configuration with `--config`.',
  },
  'kubelet-certificate-pending': {
    title: "The kubelet's certificate has not been issued",
    explanation:
      'The controller manager approves and signs the request. It cannot if it is down, the bootstrap token roles were removed, or the CA is external.',
    fix: 'Run `nodeboot doctor` on a control-plane node, or approve and sign the request yourself.',
  },
  'kubelet-certificate-denied': {
    title: "The kubelet's certificate request was denied",
    explanation: 'An administrator or an approving controller denied it.',
    fix: 'Inspect the CertificateSigningRequest that the finding names, and join again.',
    symptoms: ['certificate signing request is denied'],
  },
  'endpoint-wrong-answer': {
    title: 'The control-plane endpoint does not reach a ready API server',
    explanation: 'Something responds there, but not as this cluster does. A load balancer must use TCP passthrough.',
    fix: 'Point the load balancer at the API port of the control-plane nodes.',
  },
  'pod-network-absent': {
    title: 'No pod network is installed yet',
    explanation:
      'This is normal on a new cluster. Nodes are NotReady and CoreDNS is Pending until a CNI add-on is running.',
    fix: 'Install a CNI add-on, such as Calico, Cilium or Flannel.',
  },
  'reset-unfinished': {
    title: 'A reset of this host did not finish',
    explanation: 'The old node is only partly removed.',
    fix: 'Run `nodeboot reset` again.',
  },
  'reset-system-directory': {
    title: 'reset would clean a system directory',
    explanation: 'The certificates directory is set to a directory such as /etc or /var/lib. Nothing was changed.',
    fix: 'Give the right directory with `--cert-dir`, or remove the files manually.',
  },
  'reset-cert-dir-foreign': {
    title: "The directory given to reset does not contain this node's certificates",
    explanation: "reset removes only this node's files, so it skips that directory.",
    fix: "Omit `--cert-dir`: reset finds the node's certificates automatically.",
  },
  'reset-mount-busy': {
    title: 'A volume cannot be unmounted',
    explanation: "reset never deletes across a mount point, because that would destroy the volume's data.",
    fix: 'Stop whatever uses the volume, and run `nodeboot reset` again.',
    symptoms: ['Failed to unmount mounted directory', 'encountered the following errors while unmounting'],
  },
  'reset-pods-left': {
    title: 'reset could not remove all pods',
    explanation:
      'The container runtime is stopped or hung. While a pod is running, reset unmounts and deletes nothing, and fails.',
    fix: 'Restart the runtime, and run `nodeboot reset` again.',
    symptoms: ['Failed to remove containers'],
  },
  'reset-etcd-kept': {
    title: 'reset could not remove this etcd member, and kept its data',
    explanation: "The other members still count it towards quorum, and its data may be the cluster's last copy.",
    fix: 'On a healthy control-plane node, run `nodeboot etcd remove NAME`. Then delete the files that reset lists as kept.',
    symptoms: ['Failed to remove etcd member'],
  },
} satisfies FindingDefinitions;
