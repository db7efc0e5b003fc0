import type { FindingDefinitions } from './definition.ts';

export const lifecycleFindings = {
  'change-unfinished': {
    title: 'An earlier command did not finish',
    explanation: 'The node has a mix of old and new files, and only that command can complete the change.',
    fix: 'Run that command again. `nodeboot status` shows which one it is.',
  },
  'change-unsafe': {
    title: 'A setting cannot be changed on an existing cluster',
    explanation: 'Objects, certificates or data that depend on the old value would stop working.',
    fix: 'Restore the old value. To change the version, use `nodeboot upgrade`.',
  },
  'etcd-version-step': {
    title: "etcd's members are not ready for the new version",
    explanation: 'etcd moves one minor version at a time, and asks for a recent patch on every member before it does.',
    fix: 'Set `etcd.local.imageTag` to the version in between, and run `nodeboot reconfigure` on each control-plane node.',
  },
  'edit-conflict': {
    title: 'A manual edit conflicts with the new settings',
    explanation: 'nodeboot keeps manual edits, but here both change the same field.',
    fix: 'Put your value in the configuration (`nodeboot config export` writes it), edit the file to the new value, or add `--discard-edits`.',
  },
  'setting-overridden': {
    title: 'A patch overrides a new setting',
    explanation:
      "Patches apply after the configuration, so this node keeps the patch's value. Other nodes get the new one.",
    fix: 'Remove that field from the patch, unless this node should differ.',
  },
  'file-unparsable': {
    title: 'A file that must be changed cannot be parsed',
    explanation: 'Any manual edits in it would be lost.',
    fix: 'Correct the file, or add `--discard-edits` to regenerate it.',
  },
  'hand-edit-lost': {
    title: '`--discard-edits` will discard manual edits',
    explanation:
      'The file will be regenerated from the configuration. The old one is saved under /var/lib/nodeboot/backups.',
    fix: 'To keep some of the edits, run `nodeboot config export` first.',
  },
  'setting-kept': {
    title: 'A setting is kept although the file omits it',
    explanation: 'It was, or may have been, set by a flag of `init` or `join`.',
    fix: 'No action is needed. To remove it, set it to an empty value in the file.',
  },
  'kubelet-proxy-unchanged': {
    title: "The kubelet service's proxy variables were not changed",
    explanation: 'nodeboot does not edit a service that you or the distribution installed.',
    fix: "Set the variables in the service's environment, and restart it.",
  },
  'addon-rollout-failed': {
    title: 'A new CoreDNS or kube-proxy pod fails',
    explanation: 'Its image cannot be pulled, or it keeps exiting. The add-on is rolled back to its old pod template.',
    fix: 'Check that every node can pull the image and that the Corefile is valid for it, and run the command again.',
  },
  'addon-not-checked': {
    title: 'A change to CoreDNS or kube-proxy could not be verified',
    explanation: 'Its pods were not healthy before either (for example, without a pod network), or none can start yet.',
    fix: 'Run `nodeboot doctor` once pods can run.',
  },
  'addon-not-upgraded': {
    title: 'CoreDNS or kube-proxy was not upgraded',
    explanation:
      "They must not be newer than any API server. Another node's version is read from its mirror pod, which its kubelet has not created or replaced.",
    fix: 'Run `nodeboot doctor` on that node, and upgrade it if needed. Then run `nodeboot upgrade node phase addon all` on a control-plane node.',
  },
  'addon-rollout-stalled': {
    title: 'A node that is down blocks the kube-proxy rollout',
    explanation: 'Pods are replaced one at a time, and the pod on that node never terminates.',
    fix: 'Bring the node back, or delete its Node. The rollout then continues.',
  },
  'encryption-not-rolled-back': {
    title: 'The encryption configuration was not rolled back',
    explanation: 'The API server has run with a new key, and the old configuration could not decrypt what it wrote.',
    fix: 'Fix the cause of the failure, and run the command again with the same encryption settings.',
  },
  'rolled-back': {
    title: 'A change failed and was rolled back',
    explanation: 'The old files are restored, and the components that use them are healthy.',
    fix: 'Fix the error reported before this one, and run the command again.',
  },
  'roll-back-failed': {
    title: 'A change failed, and so did its rollback',
    explanation: 'The old files stay under /var/lib/nodeboot/previous until a run finishes or is rolled back.',
    fix: 'Run `nodeboot doctor`, fix the cause, and run the command again.',
  },
  'etcd-not-rolled-back': {
    title: 'etcd was not rolled back',
    explanation: 'A newer etcd migrates its data at startup, and an older one may fail on that data or corrupt it.',
    fix: 'If etcd is healthy, no action is needed: older API servers can use it. Otherwise restore the backup that the upgrade took.',
  },
  'upgrade-skew': {
    title: 'The upgrade violates the version skew policy',
    explanation:
      'The control plane upgrades one minor version at a time. A kubelet may be up to three minor versions older, but not newer.',
    fix: 'Upgrade through each minor version, and upgrade the control plane before the kubelets.',
    symptoms: ['can upgrade only 1 minor version at a time'],
  },
  'upgrade-drops-setting': {
    title: 'A flag or feature gate was removed in the new version',
    explanation: 'The kubelet exits on an unknown flag, so the upgrade removes it.',
    fix: 'Remove it from your own configuration file too.',
  },
  'node-not-drained': {
    title: 'The node is not drained',
    explanation:
      "Kubernetes supports changing the kubelet's minor version only on a drained node. The new kubelet may restart every container.",
    fix: 'Run `kubectl drain` first, and `kubectl uncordon` afterwards. `--ignore-preflight-errors=NodeDrained` skips the check.',
  },
  'certificate-not-served': {
    title: 'A component still serves an old certificate',
    explanation: 'The API server and etcd reload certificates automatically, unless they read them from another path.',
    fix: 'Look for a patch or mount that gives the component another file, or restart it.',
  },
  'backup-incomplete': {
    title: 'A backup is incomplete',
    explanation:
      "A required file is missing or unreadable, etcd is external, another static pod's data cannot be copied, or the cluster's settings cannot be read. An incomplete backup never replaces a complete one.",
    fix: 'Fix the cause. Or back up that part separately and add `--allow-incomplete`; the archive records what is missing.',
  },
  'backup-exists': {
    title: 'The backup file already exists',
    explanation: 'It may be your only other backup, so it is not overwritten by default.',
    fix: 'Choose another file, or add `--force`.',
  },
  'backup-damaged': {
    title: 'A backup is truncated, modified or not a backup',
    explanation: 'nodeboot verifies the whole archive against its checksums before it changes anything.',
    fix: 'Use another copy, or an earlier backup.',
  },
  'backup-too-new': {
    title: 'A backup has a newer format',
    explanation: 'A newer nodeboot wrote it, and this version might restore it incorrectly.',
    fix: 'Use the nodeboot version that wrote it, or a newer one.',
  },
  'restore-member-alive': {
    title: 'Another member of the old etcd cluster is still running',
    explanation: 'Two clusters with the same identity would both accept writes, and workers could use either.',
    fix: 'If that control-plane node is healthy, join this host to it instead. Otherwise reset it or shut it down.',
  },
  'restore-member-unknown': {
    title: 'Another member of the old etcd cluster may still be running',
    explanation:
      "Something accepts connections at that member's address, but presents no certificate that identifies it.",
    fix: 'Shut that host down. If it does not run etcd, add `--ignore-preflight-errors=EtcdMemberUnknown`.',
  },
  'restore-failed': {
    title: 'etcdutl could not restore the snapshot',
    explanation: "It runs from the backup's etcd image in a separate directory, so the current data is unchanged.",
    fix: "Read its output in the evidence. The disk needs free space for twice the snapshot's size.",
  },
} satisfies FindingDefinitions;
