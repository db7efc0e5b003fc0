import { expect } from 'vitest';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import { outcomeOf } from './support/lifecycle.ts';
import * as maintenance from './support/maintenance.ts';

test('a control plane backs itself up, approves only honest requests, and rotates its key', async ({ lab }) => {
  const cp = await lab.host('cp');
  await maintenance.initWith(cp, maintenance.EVERYTHING);
  await maintenance.expectKubeletVerifies(cp, cp);
  const first = await maintenance.expectOneKey([cp]);
  await cp.kubectl('create', 'secret', 'generic', 'word', '--from-literal=word=kept');

  await maintenance.requestAs(cp, cp, 'dishonest', `DNS:kubernetes.default,IP:${cp.address}`);
  await maintenance.requestAs(cp, cp, 'honest', `DNS:cp,IP:${cp.address}`);
  await eventually(async () => (await maintenance.conditionOf(cp, 'honest')) === 'Approved');
  expect(await maintenance.conditionOf(cp, 'dishonest')).toBe('');
  await eventually(async () => (await maintenance.archivesIn(cp)).length > 0);

  const { keys } = await outcomeOf(cp, ['secrets', 'rotate-key', '--yes']);
  expect(keys).not.toEqual([first]);
  expect([await maintenance.expectOneKey([cp])]).toEqual(keys);
  expect(await cp.kubectl('get', 'secret', 'word', '-o', 'jsonpath={.data.word}')).toBe(btoa('kept'));
  expect(await cp.must('nodeboot status || true')).toMatch(/Last backup .* ago, [^]*Secrets +encrypted with key-/);

  await cp.must('nodeboot reset --force');
  expect(await cp.must('find /etc/systemd /etc/kubernetes -name "nodeboot-*"')).toBe('');
  expect(await maintenance.archivesIn(cp)).not.toEqual([]);
});
