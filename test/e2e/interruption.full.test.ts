import { describe } from 'vitest';
import { expectPodRuns, initCluster, joinCluster } from '../lab/cluster.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import { initSurvives, joinSurvives, moments } from './support/interruptions.ts';

const BLOWS = ['kill -9', 'a power cut'] as const;

describe('init', () => {
  for (const moment of BLOWS.flatMap((blow) => moments('init', blow))) {
    test(`survives ${moment.blow} at line ${moment.line} under ${moment.init}`, async ({ lab }) => {
      await initSurvives(lab, moment);
    });
  }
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
