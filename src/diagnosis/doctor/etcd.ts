import { EtcdClient, ignoreEtcdError } from '../../etcd/client.ts';
import { lostQuorum } from '../../etcd/errors.ts';
import { alarmsOf, hasQuorum, isHealthy, memberHealth, type MemberHealth } from '../../etcd/health.ts';
import { labelOf, quorumOf, votersOf } from '../../etcd/member.ts';
import { podArguments } from '../../kube/manifest.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { Argument } from '../../model/config.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice, command } from '../../model/remedy.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { adminKubectl } from '../cluster/kubectl.ts';
import { explainNoPeers } from '../components/etcd-peers.ts';
import type { DoctorContext } from './context.ts';

/** Asks etcd as this node's API server does, whether it is stacked or external. Undefined if no member answers. */
export async function examineEtcd({ host, node }: DoctorContext): Promise<Finding[] | undefined> {
  const flags = podArguments(node.manifests['kube-apiserver']);
  const read = (name: string): Promise<string | undefined> => host.files.tryRead(argumentValue(flags, name) ?? '');
  const [ca, cert, key] = await Promise.all(['etcd-cafile', 'etcd-certfile', 'etcd-keyfile'].map(read));
  const endpoints = (argumentValue(flags, 'etcd-servers') ?? '').split(',').filter((url) => URL.canParse(url));
  const etcd = new EtcdClient(host, { endpoints, tls: { ca, cert, key } });
  const first = await memberHealth(etcd).catch(ignoreEtcdError);
  // On a starved host every request may time out at once, and the fix for a lost quorum is drastic.
  const members = first && !hasQuorum(first) ? ((await memberHealth(etcd).catch(ignoreEtcdError)) ?? first) : first;
  if (!members) return undefined;

  const evidence = [{ source: 'etcd', lines: members.map(describeMember) }];
  const findings = alarmsOf(members).map((alarm) => explainAlarm(alarm, members, etcdctl(node, flags)));
  // A read through the quorum proves it, even if this host cannot reach the members' own ports.
  if (!hasQuorum(members) && !(await etcd.health().then(() => true, ignoreEtcdError))) {
    const voters = votersOf(members).length;
    const cause = `etcd has lost quorum: it needs ${quorumOf(voters)} of its ${voters} members, and accepts no writes.`;
    const remedies = lostQuorum(members).remedies;
    return [...findings, errorFinding('etcd-no-quorum', cause, { evidence, remedies })];
  }
  const ownName = argumentValue(podArguments(node.manifests.etcd), 'name');
  const peers = votersOf(members).filter((member) => isHealthy(member) && member.name !== ownName);
  const blocked = await explainNoPeers(host, members.length > 1 ? peers.flatMap(({ peerUrls }) => peerUrls) : []);
  if (blocked) findings.push(blocked);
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

/** The etcd image has etcdctl, and `kubectl exec` needs no write. */
function etcdctl({ name, certificatesDir, manifests }: InstalledNode, apiServer: Argument[]): string[] {
  if (!manifests.etcd) {
    const flags = { endpoints: 'etcd-servers', cacert: 'etcd-cafile', cert: 'etcd-certfile', key: 'etcd-keyfile' };
    return ['etcdctl', ...Object.entries(flags).map(([flag, from]) => `--${flag}=${argumentValue(apiServer, from)}`)];
  }
  const tls = Object.entries({ cacert: 'ca.crt', cert: 'peer.crt', key: 'peer.key' }).map(
    ([flag, file]) => `--${flag}=${certificatesDir}/etcd/${file}`,
  );
  return [...adminKubectl('-n', 'kube-system', 'exec', `etcd-${name}`), '--', 'etcdctl', ...tls];
}

function explainAlarm(alarm: string, members: MemberHealth[], program: string[]): Finding {
  const revision = members.find(({ status }) => status?.revision)?.status?.revision ?? '';
  const disarm = command('Then allow writes again:', ...program, 'alarm', 'disarm');
  const forSpace = [
    command('Discard old revisions:', ...program, 'compact', revision),
    command(
      'Free their space. If that is too little, raise quota-backend-bytes:',
      ...program,
      'defrag',
      '--cluster',
      '--command-timeout=5m',
    ),
  ];
  const why = alarm === 'NOSPACE' ? ': its database has reached its quota' : '';
  return errorFinding('etcd-alarm', `etcd has raised the alarm ${alarm}, and accepts no writes${why}.`, {
    evidence: [{ source: 'etcd', lines: [...new Set(members.flatMap(({ status }) => status?.errors ?? []))] }],
    remedies: [
      ...(alarm === 'NOSPACE' ? forSpace : [advice('Reset the node of the member that it names, and join it again.')]),
      disarm,
    ],
  });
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
