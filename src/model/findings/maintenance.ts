import type { FindingDefinitions } from './definition.ts';

export const maintenanceFindings = {
  'maintenance-unusable': {
    title: 'This host cannot do the maintenance that is asked for',
    explanation:
      'The schedule runs nodeboot and `backups.command` as root, so they must exist, and only root may be able to change them. A backup has no data of an external etcd.',
    fix: 'Install the program in /usr/local/bin, or correct the NodebootConfiguration.',
  },
  'maintenance-not-running': {
    title: '`nodeboot maintain` does not run here',
    explanation:
      'Its schedule is stopped, or runs a nodeboot that has been moved, or this control plane has not applied the settings. It then takes no backups, and its certificates are not renewed.',
    fix: 'Run `nodeboot reconfigure` on this node.',
  },
  'maintenance-failed': {
    title: 'A duty of `nodeboot maintain` has failed',
    explanation: 'It is tried again, at pauses that double up to an hour. The Node has an Event about it too.',
    fix: 'Fix the cause that the message names. `nodeboot maintain` then tries at once.',
  },
  'backup-overdue': {
    title: 'A scheduled backup is overdue',
    explanation: 'The newest archive of this node is older than `backups.every`, by more than that again or an hour.',
    fix: 'Run `nodeboot maintain`, which takes one or says why it cannot.',
  },
  'backup-no-space': {
    title: "A backup would fill etcd's disk",
    explanation: "A backup needs twice the size of etcd's database for a moment, and etcd stops when its disk is full.",
    fix: 'Free some space, or set `backups.directory` to another disk.',
  },
  'control-plane-unhealthy': {
    title: 'Another control plane is not healthy',
    explanation:
      "Renewing certificates and rotating a key restart this node's components, while the others have to serve. Certificates that have expired are renewed regardless.",
    fix: 'Repair that control plane, or remove it with `nodeboot etcd remove NAME --delete-node`.',
  },
  'kubelet-request-doubtful': {
    title: "A kubelet's request for a serving certificate stays pending",
    explanation:
      "With a certificate for another's name or address, a node could pose as that node or as the API server. So nodeboot approves only the Node's exact name, and addresses that are its alone. A cloud provider may add other names.",
    fix: "Correct the kubelet's node-ip, or delete a Node that is gone. If the names are right, run `kubectl certificate approve`.",
  },
  'encryption-off': {
    title: 'Secrets are not encrypted by nodeboot',
    explanation:
      'nodeboot rotates only the key of `encryptSecrets`, and not those of an EncryptionConfiguration of your own.',
    fix: 'Set `encryptSecrets: true`, and run `nodeboot reconfigure` on each control plane.',
  },
  'encryption-unfinished': {
    title: 'The encryption of Secrets waits for a control plane, or for a Secret',
    explanation:
      'A stage begins only once every API server has finished the one before, and the old key stays until no Secret needs it. Every Secret can be read meanwhile.',
    fix: 'Run `nodeboot reconfigure` on the control plane that is named, or remove it. `nodeboot secrets rotate-key --resume` goes on at once.',
  },
  'encryption-keys-unusable': {
    title: 'The encryption keys are missing, edited or different',
    explanation:
      'Each control plane has them in nodeboot-encryption.yaml beside its certificates, and the Secret kube-system/nodeboot-encryption hands them on. nodeboot restores either from the other, and never drops a key that a Secret needs.',
    fix: 'Undo the edit, or copy the file from another control plane or a backup. Then run `nodeboot reconfigure`.',
    symptoms: [
      'no matching key was found for the provided Secretbox transformer',
      'identity transformer tried to read encrypted data',
    ],
  },
} satisfies FindingDefinitions;
