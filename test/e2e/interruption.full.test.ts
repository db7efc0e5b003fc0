import { describe, expect } from 'vitest';
import { configPath, expectPodRuns, initCluster, joinCluster, writeClusterConfig } from '../lab/cluster.ts';
import { EMPTY_WAL, FIRST_WAL } from '../lab/etcd-wal.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import { initSurvives, joinSurvives, moments } from './support/interruptions.ts';
import { killOnceWritten } from './support/kill.ts';
import { outcomeOf } from './support/lifecycle.ts';

const BLOWS = ['kill -9', 'a power cut'] as const;

describe('init', () => {
  for (const moment of BLOWS.flatMap((blow) => moments('init', blow))) {
    test(`survives ${moment.blow} at line ${moment.line} under ${moment.init}`, async ({ lab }) => {
      await initSurvives(lab, moment);
    });
  }

  test('survives an etcd that was killed before its first log entry', async ({ lab }) => {
    const cp = await lab.host('cp');
    await writeClusterConfig(cp);
    const init = ['init', '--config', configPath];
    await killOnceWritten(cp, ['nodeboot', ...init], '/etc/kubernetes/manifests/kube-scheduler.yaml', 'kube-scheduler');
    // That moment lasts milliseconds, so this puts in place what a real kill left.
    await cp.must('systemctl stop kubelet && kill -9 $(pidof etcd kube-apiserver) && rm -r /var/lib/etcd/member/*/*');
    await cp.must(
      `echo ${EMPTY_WAL.toString('base64')} | base64 -d >${FIRST_WAL} && truncate -s 64000000 ${FIRST_WAL}`,
    );
    await cp.must('systemctl start kubelet');
    await eventually(() => cp.must('grep -rq "no leader at term 0" /var/log/pods/kube-system_etcd-*'));

    expect((await outcomeOf(cp, init)).joinCommand).toContain('join');
    await expectPodRuns(cp);
  });
});

describe('join', () => {
  const shared = sharedLab(async (lab) => {
    const cp = await lab.host('cp');
    await initCluster(cp);
    return { lab, cp };
  });
  for (const [index, moment] of BLOWS.flatMap((blow) => moments('join', blow)).entries()) {
    test(`survives ${moment.blow} at line ${moment.line} under ${moment.init}`, async () => {
      await joinSurvives(shared().lab, shared().cp, `worker${index}`, moment);
    });
  }

  test('survives a boot at which s6 found a service directory with no run script', async () => {
    const { lab, cp } = shared();
    const host = await lab.host('empty-service', { init: 's6' });
    await host.must('mkdir /etc/s6/services/kubelet');
    await host.powerCut();
    await joinCluster(host, cp);
    await expectPodRuns(cp, host.name);
  });
});
