import { expect, test } from 'vitest';
import { initWorkflow } from '../../../phases/init/workflow.ts';
import { joinWorkflow } from '../../../phases/join/workflow.ts';
import type { Workflow } from '../../../src/pipeline/phase.ts';
import { covers, flatten, plan } from '../../../src/pipeline/plan.ts';
import { RECORDED_PHASES } from '../../../src/state/journal.ts';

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

// Guards look these up in the journal, where a name that no phase has would simply never be found.
test.each(Object.entries(RECORDED_PHASES))('the phases that show %s exist', (_fact, names) => {
  const paths = [initWorkflow, joinWorkflow].flatMap((workflow) =>
    flatten<never>(workflow.phases).map(({ path }) => path),
  );
  expect(paths).toEqual(expect.arrayContaining([...names]));
});
