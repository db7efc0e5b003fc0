import { ConnectionError, type HttpRequest, type HttpResponse } from '../../../src/host/network.ts';

export interface FakeMember {
  id: string;
  /** Empty until it has started. */
  name: string;
  address: string;
  learner?: boolean;
  up: boolean;
}

/** etcd's gateway, with its rules for membership. Members are cp1 at 192.0.2.1, cp2 at 192.0.2.2, and so on. */
export function fakeEtcd(...up: boolean[]) {
  // Beyond what a number holds exactly, as real IDs are.
  let lastId = 18_000_000_000_000_000_000n;
  const nextId = () => String(++lastId);
  const members: FakeMember[] = up.map((isUp, at) => ({
    id: nextId(),
    name: `cp${at + 1}`,
    address: `192.0.2.${at + 1}`,
    up: isUp,
  }));
  const changes: string[] = [];
  const voters = () => members.filter(({ learner }) => !learner);
  const hasQuorum = () => voters().filter((member) => member.up).length > voters().length / 2;
  let chosenLeader: string | undefined;
  const leader = () => {
    const able = hasQuorum() ? voters().filter((member) => member.up) : [];
    return able.find(({ id }) => id === chosenLeader) ?? able[0];
  };
  const list = () => ({
    members: members.map(({ id, name, address, learner }) => ({
      ID: id,
      peerURLs: [`https://${address}:2380`],
      ...(name && { name, clientURLs: [`https://${address}:2379`] }),
      ...(learner && { isLearner: true }),
    })),
  });

  function answer(self: FakeMember, action: string, sent): object | string {
    if (action === 'status') return { header: { member_id: self.id }, version: '3.5.16', leader: leader()?.id };
    if (self.learner) return 'etcdserver: rpc not supported for learner';
    if (action === 'list' && !sent.linearizable) return list();
    if (!hasQuorum()) return 'etcdserver: request timed out';
    if (action === 'list') return list();

    let member = members.find(({ id }) => id === (sent.ID ?? sent.targetID));
    if (action === 'add') {
      if (voters().some((voter) => !voter.up)) return 'etcdserver: unhealthy cluster';
      if (members.some(({ learner }) => learner)) return 'etcdserver: too many learner members in cluster';
      member = {
        id: nextId(),
        name: '',
        address: new URL(sent.peerURLs[0]).hostname,
        learner: sent.isLearner,
        up: false,
      };
      members.push(member);
    }
    if (!member) return 'etcdserver: member not found';
    if (action === 'promote' && !member.up)
      return 'etcdserver: can only promote a learner member which is in sync with leader';
    if (action === 'promote') member.learner = false;
    if (action === 'remove') members.splice(members.indexOf(member), 1);
    if (action === 'transfer-leadership') chosenLeader = member.id;
    changes.push(`${action} ${member.address}`);
    return list();
  }

  async function request({ url, body = '{}' }: HttpRequest): Promise<HttpResponse> {
    const { host: target, hostname, port, pathname } = new URL(url);
    const self = members.find((member) => member.address === hostname && member.up && port === '2379');
    if (!self) throw new ConnectionError('connect ECONNREFUSED', { stage: 'connect', code: 'ECONNREFUSED', target });
    const result = answer(self, pathname.split('/').at(-1)!, JSON.parse(body));
    const refused = typeof result === 'string';
    return { status: refused ? 503 : 200, headers: {}, body: JSON.stringify(refused ? { message: result } : result) };
  }
  return { members, changes, request, hasQuorum };
}
