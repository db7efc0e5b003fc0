import type { FindingDefinitions } from './definition.ts';

export const etcdFindings = {
  'etcd-member-dead': {
    title: 'An etcd member is unreachable',
    explanation:
      'etcd adds no member while a voting member is down, so joins wait. A control-plane node that was destroyed without a reset is still a member, even after its Node is deleted.',
    fix: 'Start that machine. If it is permanently gone, run `nodeboot etcd remove NAME` on a healthy control-plane node; a waiting join then continues.',
    symptoms: ['etcd cluster is not healthy', 'etcdserver: unhealthy cluster'],
  },
  'etcd-member-conflict': {
    title: 'etcd already has a member with this name or address',
    explanation:
      'Another control-plane node has the same name, or an earlier machine at this address is still a member and its data is not here.',
    fix: 'Use another `--node-name`, or run `nodeboot etcd remove NAME` on a healthy control-plane node. Then join again.',
    symptoms: ['etcdserver: Peer URLs already exists'],
  },
  'etcd-learner-pending': {
    title: 'Another control-plane node is joining',
    explanation:
      'A new member is a non-voting learner until it has caught up. etcd allows one learner at a time, so joins wait for each other.',
    fix: 'Wait. If the other join was abandoned, finish it, or run `nodeboot etcd remove NAME` on a healthy control-plane node.',
    symptoms: ['too many learner members', 'can only promote a learner member which is in sync with leader'],
  },
  'etcd-no-quorum': {
    title: 'etcd has lost quorum',
    explanation: 'Half or more of the voting members are down, so etcd accepts no writes and no membership changes.',
    fix: 'Start the missing members. If they are permanently gone, restore the cluster from a backup.',
    symptoms: ['etcdserver: no leader'],
  },
  'etcd-request-failed': {
    title: 'An etcd request failed',
    explanation:
      "The evidence shows etcd's error. Some errors clear within seconds, such as those just after a member starts.",
    fix: 'Check the members with `nodeboot etcd members` on a control-plane node, and run the command again.',
    symptoms: ['etcdserver: request timed out'],
  },
  'etcd-not-found': {
    title: 'This node has no etcd endpoint',
    explanation:
      "etcd's address and client certificate come from a control-plane node's manifests and certificates, which only root can read.",
    fix: 'Run the command as root on a control-plane node.',
  },
  'etcd-member-unknown': {
    title: 'The etcd member does not exist',
    explanation: 'A member is identified by its name or hexadecimal ID. One that has never started has only an ID.',
    fix: 'Get the name or ID from `nodeboot etcd members`.',
    symptoms: ['etcdserver: member not found'],
  },
  'etcd-quorum-guard': {
    title: "Removing this member would lose etcd's quorum",
    explanation: 'Too few of the other members are known to be healthy, or this is the last member.',
    fix: 'Remove or repair the unhealthy members first. To remove the last control-plane node, run `nodeboot reset` on it. If the cluster is permanently gone, add `--allow-quorum-loss`.',
    symptoms: ['re-configuration failed due to not enough started members'],
  },
  'etcd-data-foreign': {
    title: "etcd's data directory contains another member's data",
    explanation: 'A new member must start empty. nodeboot deletes only data that its own unfinished join created.',
    fix: 'Move the directory away, or run `nodeboot reset`. Then join again.',
  },
  'etcd-snapshot-broken': {
    title: 'An etcd snapshot is incomplete',
    explanation: 'The transfer was interrupted or the checksum is wrong, so the snapshot was discarded.',
    fix: 'Check the member with `nodeboot etcd members`, and try again.',
  },
} satisfies FindingDefinitions;
