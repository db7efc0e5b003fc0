import { afterAll, describe } from 'vitest';
import { initCluster, joinArguments } from '../../lab/cluster.ts';
import { sharedLab, test } from '../../lab/fixture.ts';
import { expectCause, expectRecovery, report, type Diagnosis, type Fault } from './fault.ts';

/**
 * A test for each fault, and a table of the seconds that each diagnosis took. NODEBOOT_FAULTS_UNDO=0 leaves out the
 * second run, and NODEBOOT_FAULTS_VERBOSE=1 prints what the first one said.
 */
export function faultSuite(faults: Fault[]): void {
  const undo = process.env.NODEBOOT_FAULTS_UNDO !== '0';
  const diagnoses: Diagnosis[] = [];
  afterAll(() => {
    if (diagnoses.length > 0) console.log(report(diagnoses));
  });

  for (const fault of faults.filter(({ join }) => !join)) {
    test(`${fault.name}: ${fault.what}`, async ({ lab }) => {
      const host = await lab.host('cp', { init: fault.init });
      diagnoses.push(await expectCause(host, fault));
      if (undo) await expectRecovery(host, fault);
    });
  }

  const joins = faults.filter(({ join }) => join);
  if (joins.length === 0) return;
  describe('joining a healthy cluster', () => {
    const shared = sharedLab(async (lab) => {
      const controlPlane = await lab.host('cp');
      await initCluster(controlPlane);
      const [apiServerEndpoint = '', , token = '', , hash = ''] = await joinArguments(controlPlane);
      return { lab, controlPlane, target: { apiServerEndpoint, token, caCertHashes: [hash] } };
    });
    for (const fault of joins) {
      test(`${fault.name}: ${fault.what}`, async () => {
        const { lab, ...cluster } = shared();
        const host = await lab.host(fault.name, { init: fault.init });
        diagnoses.push(await expectCause(host, fault, cluster.target));
        if (undo) await expectRecovery(host, fault, cluster);
        await host.powerOff();
      });
    }
  });
}
