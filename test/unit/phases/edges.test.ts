import { expect, test } from 'vitest';
import { initWorkflow } from '../../../phases/init/workflow.ts';
import type { Workflow } from '../../../src/pipeline/phase.ts';
import { covers, flatten, plan } from '../../../src/pipeline/plan.ts';

const modules = await Promise.all(
  ['init', 'join', 'reconfigure', 'renew', 'reset', 'restore', 'upgrade'].map(
    (name) => import(`../../../phases/${name}/workflow.ts`),
  ),
);
const workflows = modules.flatMap((exports) =>
  Object.values<Workflow<unknown>>(exports).filter((value) => value.command && value.phases),
);

test.each(workflows)('every edge of $command names one of its phases', (workflow) => {
  expect(plan(workflow).length).toBeGreaterThan(0);
});

test('no optional edge is mistyped: init has every phase that they name', () => {
  const entries = flatten(initWorkflow.phases);
  const edges = entries.flatMap(({ phase }) => phase.after ?? []).map((edge) => edge.replace('?', ''));
  expect(edges.filter((edge) => !entries.some(({ path }) => covers(edge, path)))).toEqual([]);
});
