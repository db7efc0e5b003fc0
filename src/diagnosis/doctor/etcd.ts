import { EtcdClient, isEtcdError } from '../../etcd/client.ts';
import { hasQuorum, isHealthy, memberHealth, type MemberHealth } from '../../etcd/health.ts';
import { labelOf, quorumOf, votersOf } from '../../etcd/member.ts';
import { podArguments } from '../../kube/manifest.ts';
import { argumentValue } from '../../model/arguments.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice, command } from '../../model/remedy.ts';
import type { DoctorContext } from './context.ts';

/** Asks etcd as this node's API server does, whether it is stacked or external. Undefined if no member answers. */
export async function examineEtcd({ host, node }: DoctorContext): Promise<Finding[] | undefined> {
  const flags = podArguments(node.manifests['kube-apiserver']);
  const read = (name: string): Promise<string | undefined> => host.files.tryRead(argumentValue(flags, name) ?? '');
  const [ca, cert, key] = await Promise.all(['etcd-cafile', 'etcd-certfile', 'etcd-keyfile'].map(read));
  const endpoints = (argumentValue(flags, 'etcd-servers') ?? '').split(',').filter((url) => URL.canParse(url));
  const etcd = new EtcdClient(host, { endpoints, tls: { ca, cert, key } });
  const members = await memberHealth(etcd).catch((error: unknown) => {
    if (isEtcdError(error)) return undefined;
    throw error;
  });
  if (!members) return undefined;

  const alarms = new Set(members.flatMap(({ status }) => status?.errors ?? []).filter((error) => /alarm/i.test(error)));
  const evidence = [{ source: 'etcd', lines: members.map(describeMember) }];
  const findings = [...alarms].map((alarm) =>
    errorFinding('etcd-alarm', `etcd has raised an alarm and accepts no writes: ${alarm.trim()}.`, {
      remedies: [advice('For NOSPACE, compact and defragment each member, then run etcdctl alarm disarm.')],
    }),
  );
  if (!hasQuorum(members)) {
    const voters = votersOf(members).length;
    const cause = `etcd has lost quorum: it needs ${quorumOf(voters)} of its ${voters} members, and accepts no writes.`;
    const remedies = [advice('Start the missing members, or restore from a backup.')];
    return [...findings, errorFinding('etcd-no-quorum', cause, { evidence, remedies })];
  }
  for (const member of members.filter((each) => !isHealthy(each) || each.learner)) {
    const cause = `The etcd member ${describeMember(member)}.`;
    const remove = command('If it is permanently gone, remove it:', 'nodeboot', 'etcd', 'remove', labelOf(member));
    findings.push(
      member.learner
        ? warningFinding('etcd-learner-pending', cause, { remedies: [advice('Run its join command again.'), remove] })
        : errorFinding('etcd-member-dead', cause, { evidence, remedies: [remove] }),
    );
  }
  return findings;
}

function describeMember(member: MemberHealth): string {
  const states = {
    healthy: member.learner ? 'is a non-voting learner' : 'is healthy',
    'no-leader': 'has no leader',
    unreachable: `is unreachable (${member.error?.message})`,
    unstarted: 'was added but has never started',
  };
  return `${labelOf(member)} at ${member.peerUrls.join(',')} ${states[member.state]}`;
}
