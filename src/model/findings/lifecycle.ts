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
  'hand-edit-lost': {
    title: 'A file that is about to be replaced was edited by hand',
    explanation:
      'Manifests and the kubelet\'s configuration are made from the settings. A line with "-" goes, and one with "+" comes back.',
    fix: 'Say the same in the configuration, with `nodeboot reconfigure`, or in a patch.',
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
    fix: 'Run `kubectl drain` first, and `kubectl uncordon` afterwards.',
  },
  'certificate-not-served': {
    title: 'A component still serves an old certificate',
    explanation: 'The API server and etcd load a new one by themselves, unless it reaches them by another path.',
    fix: 'Look for a patch or a mount that gives the component another file, or restart it.',
  },
  'backup-incomplete': {
    title: 'A backup leaves something out',
    explanation:
      "A file that the control plane needs is missing or unreadable, etcd is external, or the cluster's settings cannot be read. Such an archive never replaces a whole one.",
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
