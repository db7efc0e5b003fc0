import type { FindingDefinitions } from './definition.ts';

export const lifecycleFindings = {
  'change-unfinished': {
    title: 'An earlier command left the node half way',
    explanation: 'Its files are partly the old ones and partly the new, and only that command knows the rest.',
    fix: 'Run that command again. `nodeboot status` names it.',
  },
  'change-unsafe': {
    title: 'A setting cannot change on a cluster that is in use',
    explanation: 'Objects, certificates or data that were made from the old value would stop working.',
    fix: 'Put the old value back. For another version, use `nodeboot upgrade`.',
  },
  'edit-conflict': {
    title: 'An edit and the new settings change the same field',
    explanation:
      'Edits made by hand survive a change, but here two values compete for one field, and nodeboot does not choose.',
    fix: 'Give your value in the configuration (`nodeboot config export` writes it), or edit the new value in, or add `--discard-edits`.',
  },
  'file-unparsable': {
    title: 'A file that is to be changed cannot be parsed',
    explanation: 'It may hold edits, which could not be told from the rest and would be lost.',
    fix: 'Correct the file, or add `--discard-edits` to have it made anew.',
  },
  'hand-edit-lost': {
    title: '`--discard-edits` is about to undo edits made by hand',
    explanation: 'The file will be what the configuration gives. The old one is kept under /var/lib/nodeboot/backups.',
    fix: 'To keep some of them, run `nodeboot config export` first.',
  },
  'setting-kept': {
    title: 'A setting stays although the file does not name it',
    explanation: 'A flag of `init` or `join` set it, or may have, so it was never in the file.',
    fix: 'Nothing. To remove it, name it in the file with an empty value.',
  },
  'kubelet-proxy-unchanged': {
    title: "The kubelet's service keeps its proxy variables",
    explanation: "The service is the distribution's or your own, and nodeboot does not edit it.",
    fix: "Set the variables in the service's environment, and restart it.",
  },
  'addon-rollout-failed': {
    title: 'A new pod of CoreDNS or kube-proxy does not work',
    explanation: 'Its image cannot be pulled, or it keeps exiting. The addon gets its old pod template back.',
    fix: 'See that every node can pull the image and that the Corefile suits it, and run the command again.',
  },
  'addon-not-checked': {
    title: 'CoreDNS or kube-proxy was changed, and no new pod could be seen',
    explanation: 'Its pods did not work before either, as without a pod network, or none can start yet.',
    fix: 'Run `nodeboot doctor` once pods can run.',
  },
  'addon-rollout-stalled': {
    title: "A node that is down holds up kube-proxy's rollout",
    explanation: 'Its pods are replaced one at a time, and that of a node which is down never ends.',
    fix: 'Bring the node back, or delete its Node. The rollout then goes on by itself.',
  },
  'encryption-not-rolled-back': {
    title: 'The API server keeps its new encryption configuration',
    explanation: 'It has served with a new key, and the old API server could not read what that key encrypted.',
    fix: 'Fix the cause of the failure, and run the command again with the same encryption settings.',
  },
  'rolled-back': {
    title: 'A change failed and was undone',
    explanation: 'The old files are back, and each component that runs from them has been seen to work.',
    fix: 'Mend the cause, which the error before this one gives, and run the command again.',
  },
  'roll-back-failed': {
    title: 'A change failed, and so did undoing it',
    explanation: 'The old files are under /var/lib/nodeboot/previous until a run finishes or is undone.',
    fix: 'Run `nodeboot doctor`, mend the cause, and run the command again.',
  },
  'etcd-not-rolled-back': {
    title: 'etcd stays at its new version',
    explanation: 'A newer etcd rewrites its data when it starts, and an older one may fail on that data or damage it.',
    fix: 'Nothing, if etcd works: older API servers can use it. Otherwise restore the backup that the upgrade took.',
  },
  'upgrade-skew': {
    title: 'The upgrade breaks the version skew policy',
    explanation:
      'A control plane moves one minor version at a time. A kubelet may be three minor versions behind it, and never ahead.',
    fix: 'Go through each minor version in turn, and upgrade the control planes before the kubelets.',
  },
  'upgrade-drops-setting': {
    title: 'The new version lacks a flag or feature gate',
    explanation: 'A kubelet exits on a flag that it does not know, so the upgrade takes it out.',
    fix: 'Nothing. Take it out of your own configuration file too.',
  },
  'node-not-drained': {
    title: "A kubelet's minor version changes under running pods",
    explanation: 'Kubernetes supports that only on a drained node, and the new kubelet may restart every container.',
    fix: 'Run `kubectl drain` first, and `kubectl uncordon` afterwards. `--ignore-preflight-errors=NodeDrained` goes ahead without.',
  },
  'certificate-not-served': {
    title: 'A component still serves an old certificate',
    explanation: 'The API server and etcd load a new one by themselves, unless it reaches them by another path.',
    fix: 'Look for a patch or a mount that gives the component another file, or restart it.',
  },
  'backup-incomplete': {
    title: 'A backup leaves something out',
    explanation:
      "A file that the control plane needs is missing or unreadable, etcd is external, another static pod's data cannot be copied, or the cluster's settings cannot be read. Such an archive never replaces a whole one.",
    fix: 'Mend that. Or back it up by other means, and add `--allow-incomplete`; the archive then records the gap.',
  },
  'backup-exists': {
    title: 'A file is in the way of a backup',
    explanation: 'It may be the only other backup, so it is not overwritten unasked.',
    fix: 'Name another file, or add `--force`.',
  },
  'backup-damaged': {
    title: 'A backup is cut short, altered, or no backup at all',
    explanation: 'The whole archive is read and checked against its checksums before anything is touched.',
    fix: 'Use another copy of it, or an earlier backup.',
  },
  'backup-too-new': {
    title: 'A backup has a newer format',
    explanation: 'A newer nodeboot wrote it, and this one could restore it wrongly.',
    fix: 'Use the nodeboot that wrote it, or a newer one.',
  },
  'restore-member-alive': {
    title: 'Another member of the old etcd still answers',
    explanation: 'Two clusters with one identity would each accept writes, and workers could follow either.',
    fix: 'If that control plane works, join this host to it instead. Otherwise reset it or shut it down.',
  },
  'restore-member-unknown': {
    title: 'A restore cannot tell whether another member of the old etcd runs',
    explanation: "Something takes connections at that member's address, and shows no certificate to know it by.",
    fix: 'Shut that host down. If it runs no etcd, add `--ignore-preflight-errors=EtcdMemberUnknown`.',
  },
  'restore-failed': {
    title: "etcdutl could not restore etcd's snapshot",
    explanation: "It runs from the backup's etcd image, in a folder of its own, so the present data is untouched.",
    fix: 'Read its words in the evidence. The disk needs room for the snapshot twice.',
  },
} satisfies FindingDefinitions;
