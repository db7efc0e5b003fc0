import { describe, expect, test } from 'vitest';
import { EtcdClient } from '../../../src/etcd/client.ts';
import { memberHealth } from '../../../src/etcd/health.ts';
import { removeLocalMember } from '../../../src/etcd/leave.ts';
import { findMember, guardQuorum } from '../../../src/etcd/membership.ts';
import { fakeEtcd } from '../support/fake-etcd.ts';
import { fakeHost, fakeContext } from '../support/fake-host.ts';

const peer = (number: number) => `https://192.0.2.${number}:2380`;

function surveyOf(...up: boolean[]) {
  const host = fakeHost({ network: { request: fakeEtcd(...up).request } });
  return memberHealth(new EtcdClient(host, { endpoints: ['https://192.0.2.1:2379'], tls: {} }));
}

test('a member is found by its name or its exact ID', async () => {
  const members = await surveyOf(true, true);
  expect(findMember(members, 'f9ccd8a1c5080002')).toBe(findMember(members, 'cp2'));
  expect(() => findMember(members, 'cp9')).toThrow('Its members are cp1, cp2.');
  const twins = members.map((member) => ({ ...member, name: 'cp' }));
  expect(() => findMember(twins, 'cp')).toThrow(/Give one of their IDs/);
});

test.each([
  [[true, true, false], 'cp3', undefined],
  [[true, true], 'cp2', undefined],
  [[true, true, true, false, false], 'cp4', undefined],
  [[true, true, false], 'cp2', /1 of 2 members would be healthy, and etcd needs 2/],
  [[true, false], 'cp2', /no quorum/],
  [[true], 'cp1', /last voting member/],
])('with %j up, removing %s is refused with %s', async (up, name, refusal) => {
  const members = await surveyOf(...up);
  const guard = expect(() => guardQuorum(members, findMember(members, name)));
  if (refusal) guard.toThrow(refusal);
  else guard.not.toThrow();
});

describe('removeLocalMember', () => {
  /** The node cpN, which joined those before it, with `stored` members in its database. */
  function leave(number: number, etcd, { stored = [] as number[], manifest = true, ...rest } = {}) {
    const founders = Array.from({ length: number }, (_, at) => `cp${at + 1}=${peer(at + 1)}`);
    const command = [
      `--name=cp${number}`,
      `--initial-advertise-peer-urls=${peer(number)}`,
      `--advertise-client-urls=https://192.0.2.${number}:2379`,
      `--initial-cluster=${founders.join(',')}`,
    ];
    const pod = JSON.stringify({ spec: { containers: [{ command }] } });
    const files = {
      ...Object.fromEntries(
        ['ca.crt', 'healthcheck-client.crt', 'healthcheck-client.key'].map((name) => [`/pki/etcd/${name}`, 'pem']),
      ),
      ...(manifest && { '/etc/kubernetes/manifests/etcd.yaml': pod }),
      '/var/lib/etcd/member/snap/db': stored.map((id) => `\0{"id":${id},"peerURLs":["${peer(id)}"]}`).join(''),
    };
    const context = fakeContext(fakeHost({ files, network: { request: etcd.request } }));
    return removeLocalMember(context, { certificatesDir: '/pki', timeoutMs: 120_000, ...rest });
  }

  test('a leader hands over first, and a second reset finds nothing to do', async () => {
    const etcd = fakeEtcd(true, true, true);
    expect(await leave(1, etcd, { stored: [1, 2, 3] })).toBe('left');
    expect(etcd.changes).toEqual(['transfer-leadership 192.0.2.2', 'remove 192.0.2.1']);
    expect(await leave(1, etcd, { stored: [1, 2, 3] })).toBe('not-a-member');
  });

  test('a member that is down, or a learner that never started, leaves through the others', async () => {
    expect(await leave(3, fakeEtcd(true, true, false))).toBe('left');
    expect(await leave(1, fakeEtcd(false, true, true), { stored: [1, 2, 3] })).toBe('left');
    const etcd = fakeEtcd(true, false);
    Object.assign(etcd.members[1], { learner: true, name: '' });
    expect(await leave(2, etcd, { joining: { peerUrl: peer(2) } })).toBe('left');
    expect(etcd.members).toHaveLength(1);
  });

  test('the only member has nothing to leave, running or not', async () => {
    expect(await leave(1, fakeEtcd(true))).toBe('last-member');
    expect(await leave(1, fakeEtcd(false), { stored: [1] })).toBe('last-member');
    expect(await leave(1, fakeEtcd(false), { neverStarted: true })).toBe('last-member');
    expect(await leave(1, fakeEtcd(), { manifest: false, neverStarted: true })).toBe('not-a-member');
  });

  test.each([true, false])('a missing database proves nothing by itself (manifest: %s)', async (manifest) => {
    await expect(leave(1, fakeEtcd(false, true), { manifest })).rejects.toMatchObject({ kind: 'failed' });
  });

  test.each([
    ['there is no quorum', 2, [false, true], 'etcd-no-quorum'],
    ['the rest would have none', 2, [true, true, false], 'etcd-quorum-guard'],
    ['all are down', 2, [false, false], 'connection-refused'],
    ['all are down, and only the database knows of the others', 1, [false, false], 'connection-refused'],
  ])('it fails when %s', async (_name, number, up, id) => {
    const etcd = fakeEtcd(...up);
    const leaving = leave(number, etcd, { stored: [1, 2] });
    await expect(leaving).rejects.toMatchObject({ findings: [{ id }] });
    expect(etcd.changes).toEqual([]);
  });
});
