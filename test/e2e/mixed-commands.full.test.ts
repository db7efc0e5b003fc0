import { describe, expect, test } from 'vitest';
import { awaitMirrorPods, expectNodeReady, joinCluster, kubeadmLeniency } from '../lab/cluster.ts';
import { sharedLab } from '../lab/fixture.ts';
import { asControlPlane, expectServes, initFirst, jsonOf, membersOf } from './support/control-planes.ts';

describe('in a cluster that kubeadm made', () => {
  const shared = sharedLab(async (lab) => {
    const [cp1, cp2] = await Promise.all([lab.host('cp1'), lab.host('cp2')]);
    await initFirst(cp1, { tool: 'kubeadm' });
    return { lab, cp1, cp2 };
  });

  test("tokens are made, listed and deleted as kubeadm's are", async () => {
    const { cp1 } = shared();
    const token = await cp1.must('nodeboot token generate');
    await cp1.must(`nodeboot token create ${token} --dry-run`);
    expect(await cp1.must('kubeadm token list')).not.toContain(token);
    const flags = '--ttl 0 --description "a b" --usages authentication --groups system:bootstrappers:a';
    expect(await cp1.must(`nodeboot token create ${token} ${flags}`)).toBe(token);
    expect(await cp1.run(['nodeboot', 'token', 'create', token])).toMatchObject({ status: 2 });

    const listed = async (tool: string, format: string) => {
      const text = await cp1.must([tool, 'token', 'list', '-o', format]);
      return format === 'yaml' ? text.split('\n').toSorted() : text.split(/\s+/);
    };
    for (const format of ['text', 'json', 'jsonpath={.token} {.usages}{"\\n"}']) {
      expect(await listed('nodeboot', format)).toEqual(await listed('kubeadm', format));
    }
    expect(await listed('nodeboot', 'yaml')).toEqual(await listed('kubeadm', 'yaml'));

    const deletion = await cp1.nodeboot('token', 'delete', 'zzzzzz', token);
    expect(deletion).toMatchObject({ status: 1, stdout: `bootstrap token "${token.slice(0, 6)}" deleted\n` });
    expect(await cp1.must('kubeadm token list')).not.toContain(token);
  });

  test("kubeadm joins with nodeboot's token, and nodeboot's reset takes that node out of etcd", async () => {
    const { cp1, cp2 } = shared();
    const printed = await cp1.must(['nodeboot', 'token', 'create', '--print-join-command', ...asControlPlane.slice(1)]);
    await cp2.packageKubelet();
    await cp2.must(['kubeadm', ...printed.split(' ').slice(1), ...kubeadmLeniency]);
    const { members } = await jsonOf(cp2.nodeboot('etcd', 'members', '--json'));
    expect(members).toMatchObject([
      { name: 'cp1', state: 'healthy' },
      { name: 'cp2', state: 'healthy' },
    ]);
    expect(await cp1.etcdctl('member', 'list')).toContain(`${members[1].id}, started, cp2`);
    expect(await cp1.nodeboot('etcd', 'remove', 'cp2')).toMatchObject({ status: 2 });
    await cp1.must('nodeboot etcd remove cp2 --dry-run');
    expect(await membersOf(cp1)).toEqual(['cp1', 'cp2']);

    await cp2.must('nodeboot reset --force');
    expect(await membersOf(cp1)).toEqual(['cp1']);
    await expectServes(cp1);
  });

  test("nodeboot joins with kubeadm's upload, and kubeadm's reset takes that node out of etcd", async () => {
    const { lab, cp1 } = shared();
    const cp3 = await lab.host('cp3');
    await joinCluster(cp3, cp1, { args: asControlPlane });
    await expectNodeReady(cp1, 'cp3');
    expect(await membersOf(cp1)).toEqual(['cp1', 'cp3']);
    const token = await cp3.must('kubeadm token create');
    expect(await cp3.must('nodeboot token list')).toContain(token);

    // kubeadm looks for its own node among the mirror pods.
    await awaitMirrorPods(cp3);
    await cp3.must('kubeadm reset --force');
    expect(await membersOf(cp1)).toEqual(['cp1']);
    await expectServes(cp1);
  });
});
