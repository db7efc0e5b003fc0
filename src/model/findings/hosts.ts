import type { FindingDefinitions } from './definition.ts';

export const hostsFindings = {
  'virtual-address-unusable': {
    title: 'The virtual address cannot work here',
    explanation:
      "keepalived adds the address to an interface, and clients then reach that host's API server directly. So the address must be on a network that all control planes share, and be the control-plane endpoint, with the API server's port.",
    fix: 'Choose an unused address on that network. Where there is none, as in most clouds, use a load balancer.',
  },
  'virtual-address-in-use': {
    title: 'The virtual address is in use',
    explanation: 'A host answers for it already. It may be a control plane of another cluster, or run kube-vip.',
    fix: 'Choose an address that no host has, and that DHCP does not hand out.',
  },
  'virtual-address-shared': {
    title: 'Several hosts hold the virtual address',
    explanation:
      'Control planes that cannot hear each other each take the address, or another host was given it. Connections break whenever clients switch between them.',
    fix: 'Let VRRP (IP protocol 112, to 224.0.0.18) pass between the control planes, or take the address off the other host.',
  },
  'virtual-address-unheld': {
    title: 'No host holds the virtual address',
    explanation:
      'keepalived runs on no control plane that this host can reach, so nodes and users cannot reach the API.',
    fix: 'Start the service nodeboot-keepalived on the control planes.',
  },
  'keepalived-not-running': {
    title: 'keepalived is not running',
    explanation:
      'This control plane cannot take the virtual address when its holder fails. One that kubeadm joined has no keepalived at first.',
    fix: 'Start the service nodeboot-keepalived, or run `nodeboot reconfigure` to set it up.',
  },
  'hand-edit-not-shared': {
    title: 'New control planes will lack manual edits',
    explanation: "A joining control plane gets the cluster's stored configuration, and not another node's manifests.",
    fix: "Run `nodeboot config export` on the edited node, and put the result into the cluster's file.",
  },
  'cluster-busy': {
    title: 'Someone else is changing the cluster',
    explanation:
      'Two changes to the control plane at once could cost etcd its quorum. The Lease kube-system/nodeboot, and a lock on each control plane, admit one at a time. Both are free again within a minute if their holder dies.',
    fix: 'Wait for the other command to finish.',
  },
  'lease-not-taken': {
    title: "The cluster's Lease cannot be taken",
    explanation:
      'The API server accepts no write, so nothing keeps another command from changing another control plane.',
    fix: 'Change one control plane at a time.',
  },
  'ssh-unreachable': {
    title: 'A host cannot be reached over SSH',
    explanation: 'Its name does not resolve, nothing answers on its SSH port, or the connection broke.',
    fix: 'Check that `ssh DESTINATION` works from this machine. For a host that is lost, run `nodeboot cluster remove`.',
    symptoms: ['Could not resolve hostname', 'Connection timed out during banner exchange'],
  },
  'ssh-host-key': {
    title: "A host's SSH key is unknown, or has changed",
    explanation: 'nodeboot leaves it to you to decide which hosts to trust, so ssh cannot ask.',
    fix: 'Connect once with `ssh`, and compare the fingerprint. For a host that was installed anew, run `ssh-keygen -R HOST` first.',
    symptoms: ['Host key verification failed', 'REMOTE HOST IDENTIFICATION HAS CHANGED'],
  },
  'ssh-login-refused': {
    title: 'A host refuses the SSH login',
    explanation: 'nodeboot runs ssh in batch mode, where it cannot ask for a password or a passphrase.',
    fix: 'Give the host your public key with `ssh-copy-id`, and load a key that has a passphrase with `ssh-add`.',
    symptoms: ['Permission denied (publickey)'],
  },
  'sudo-refused': {
    title: 'The SSH user cannot become root',
    explanation: 'The user is not root, and sudo is missing, does not allow it, or wants a password or a terminal.',
    fix: 'Log in as root, or give the user a NOPASSWD rule for all commands.',
    symptoms: ['sudo: a password is required'],
  },
  'host-cannot-run': {
    title: 'nodeboot cannot run on a host',
    explanation:
      "The host has no Node.js 20.19 or later, and this machine's executable is for another CPU or C library.",
    fix: 'Install Node.js on that host.',
  },
  'host-duplicate': {
    title: 'Two entries have the same name, or are the same host',
    explanation: 'Each Node needs a name of its own. Hosts that were cloned from one image often have the same.',
    fix: 'Give each entry a `name`, or remove the second entry for a host.',
  },
  'hosts-of-two-clusters': {
    title: 'The hosts are not of one cluster',
    explanation: 'Their CAs differ, or workers belong to a cluster of which the file lists no control plane.',
    fix: 'Correct the file. To move a host from its cluster, run `nodeboot reset` on it first.',
  },
  'host-differs': {
    title: 'A node differs from its entry in a way that cannot be changed',
    explanation: 'A node keeps the role, the name and the address with which it joined.',
    fix: 'Correct the entry, or run `nodeboot cluster remove` and join the host again.',
  },
  'host-replaced': {
    title: 'A blank host has the place of an etcd member',
    explanation:
      'etcd still counts the old member. The host may have been installed anew, or may only be missing the disk with its data.',
    fix: 'If the old node is gone for good, run `nodeboot cluster remove`, and then `nodeboot cluster apply`.',
  },
  'host-still-running': {
    title: 'A node to remove is running, but cannot be reset',
    explanation: 'Its kubelet reports to the cluster, and would go on running pods, and register the Node again.',
    fix: 'List the host in the file and make it reachable, or switch it off.',
  },
  'node-not-listed': {
    title: 'The cluster has a node that the file does not list',
    explanation: 'nodeboot neither changes nor removes such a node.',
    fix: 'Add it to the file, or run `nodeboot cluster remove`.',
  },
  'node-unhealthy': {
    title: 'A node is not healthy, so the run stops',
    explanation: 'Changing more nodes could make an outage of it. The findings before this one say what is wrong.',
    fix: 'Repair the node, and run the command again. If the change is the repair, add `--ignore-preflight-errors=NodeHealth`.',
  },
  'kubelet-not-upgraded': {
    title: 'A kubelet stays at its version',
    explanation:
      'nodeboot replaces only a kubelet that it installed. For a package it runs the command that the file gives.',
    fix: 'Set `upgradeKubelet` in the Hosts document, or upgrade the package yourself and run the command again.',
  },
  'drain-failed': {
    title: 'A node cannot be drained',
    explanation:
      'A disruption budget did not allow an eviction in time, or a pod would be lost: it has no controller, or has data in an emptyDir volume.',
    fix: 'Give the workload room on other nodes, or set `drain.timeout`, `drain.force` or `drain.deleteEmptyDirData` in the Hosts document.',
    symptoms: ["Cannot evict pod as it would violate the pod's disruption budget"],
  },
} satisfies FindingDefinitions;
