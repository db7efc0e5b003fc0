import type { FindingDefinitions } from './definition.ts';

export const etcdFindings = {
  'etcd-member-dead': {
    title: 'A dead etcd member blocks a join',
    explanation:
      'etcd takes no new member while one with a vote is away. A control plane that was destroyed without a reset stays a member, and deleting its Node does not remove it.',
    fix: 'Start that machine again. If it is gone for good, run `nodeboot etcd remove NAME` on a working control plane; a join that is waiting then goes on by itself.',
  },
  'etcd-member-conflict': {
    title: 'etcd has a member with this name or address already',
    explanation:
      'Another control plane has the same name, or an earlier machine at this address is still a member and its data is not here.',
    fix: 'Give this node another `--node-name`, or run `nodeboot etcd remove NAME` on a working control plane. Then join again.',
  },
  'etcd-learner-pending': {
    title: 'Another control plane is joining',
    explanation:
      'A new member is a learner, without a vote, until it has caught up. etcd takes one learner at a time, so joins wait for each other.',
    fix: 'Wait. If the other join was abandoned, finish it, or run `nodeboot etcd remove NAME` on a working control plane.',
  },
  'etcd-no-quorum': {
    title: 'etcd has lost its quorum',
    explanation:
      'Half or more of the members with a vote are away, so nothing can be written and no member can be added or removed.',
    fix: 'Start the missing members. If they are gone for good, restore the cluster from a backup.',
  },
  'etcd-request-failed': {
    title: 'etcd turns a request down',
    explanation:
      "The evidence holds etcd's own words. Some refusals pass within seconds, such as those after a member has started.",
    fix: 'Run `nodeboot etcd members` on a control plane to see which member is unwell, then run the command again.',
  },
  'etcd-not-found': {
    title: 'This node does not know where etcd is',
    explanation:
      "etcd's address and client certificate come from a control plane's manifests and certificates, which only root can read.",
    fix: 'Run the command as root on a control-plane node.',
  },
  'etcd-member-unknown': {
    title: 'etcd has no such member',
    explanation: 'A member goes by its name or its hexadecimal ID. One that has never started has only the ID.',
    fix: 'Take the name or the ID from `nodeboot etcd members`.',
  },
  'etcd-quorum-guard': {
    title: 'Removing this member would stop etcd',
    explanation: 'Too few of the remaining members are known to be healthy to form a quorum, or this is the last one.',
    fix: 'Remove or repair the dead members first. To take down the last control plane, run `nodeboot reset` on it. If the cluster is gone for good, add `--allow-quorum-loss` to that.',
  },
  'etcd-data-foreign': {
    title: "etcd's data directory holds another member's data",
    explanation: 'A new member has to start empty. nodeboot deletes only the copy that its own unfinished join made.',
    fix: 'Move the directory away if it matters, or run `nodeboot reset`. Then join again.',
  },
  'etcd-snapshot-broken': {
    title: 'A snapshot did not arrive whole',
    explanation: 'The stream from etcd broke off or fails its checksum, so it was not kept.',
    fix: 'Check that the member is healthy with `nodeboot etcd members`, and try again.',
  },
} satisfies FindingDefinitions;
