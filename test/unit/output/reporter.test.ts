import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { initWorkflow } from '../../../phases/init/workflow.ts';
import { errorFinding, warningFinding } from '../../../src/model/finding.ts';
import { advice } from '../../../src/model/remedy.ts';
import { Reporter } from '../../../src/output/reporter.ts';
import type { PhaseResult } from '../../../src/pipeline/events.ts';
import { shownAsDone } from '../../../src/pipeline/plan.ts';

const TOKEN = 'abcdef.0123456789abcdef';

function listen(phases: string[], verbose = false, done: string[] = []) {
  const screen = { lines: [] as string[], underWay: undefined as string | undefined };
  const reporter = new Reporter({
    screen: { line: (text) => screen.lines.push(text), status: (text) => (screen.underWay = text) },
    paint: (_colour, text) => text,
    verbose,
    wording: async () => {
      await turn();
      return { word: ({ kind }) => ({ kind, purpose: 'fix', commands: ['fix it'] }) };
    },
  });
  reporter.onEvent({ type: 'planned', phases, shownAsDone: done });
  const end = (name: string, status: PhaseResult['status'] = 'changed', note?: string) =>
    reporter.onEvent({ type: 'ended', result: { name, status, note, startMs: 0, ms: 4000 } });
  return { reporter, screen, end };
}

test('phases are shown in their declared order, and a group once all of it is done', async () => {
  const { screen, end } = listen(['certs/ca', 'certs/sa', 'etcd']);
  end('etcd', 'unchanged');
  end('certs/ca');
  await turn();
  expect(screen.lines).toEqual([]);
  end('certs/sa', 'unchanged');
  await turn();
  expect(screen.lines).toEqual(['✔ certs', '✔ etcd (unchanged)']);
});

test('a wait or a check that passed is not called unchanged, except in JSON', async () => {
  const phases = ['preflight', 'wait-control-plane/scheduler', 'show-join-command'];
  const { reporter, screen, end } = listen(phases, false, shownAsDone(initWorkflow));
  end('preflight', 'unchanged');
  end('wait-control-plane/scheduler', 'unchanged');
  end('show-join-command', 'unchanged', 'no token');
  await reporter.flush();
  expect(screen.lines).toEqual(['✔ preflight', '✔ wait-control-plane', '✔ show-join-command (no token)']);
  expect(reporter.phases.map(({ status }) => status)).toEqual(['unchanged', 'unchanged', 'unchanged']);
});

test('only -v shows each phase and each effect', async () => {
  const lines = async (verbose: boolean) => {
    const { reporter, screen, end } = listen(['certs/ca', 'certs/sa'], verbose);
    reporter.onEvent({ type: 'effect', effect: { kind: 'file', summary: 'write ca.crt' } });
    end('certs/ca');
    end('certs/sa');
    await reporter.flush();
    return screen.lines;
  };
  expect(await lines(false)).toEqual(['✔ certs']);
  expect(await lines(true)).toEqual(['  write ca.crt', '✔ certs/ca', '✔ certs/sa']);
});

test('the status names what is under way, or what it waits for, and goes at the end', async () => {
  const { reporter, screen } = listen(['certs/ca', 'wait/etcd']);
  for (const phase of ['certs/ca', 'wait/etcd']) reporter.onEvent({ type: 'started', phase });
  await turn();
  expect(screen.underWay).toBe('certs, wait');
  reporter.onEvent({ type: 'progress', phase: 'wait/etcd', text: 'waiting for etcd' });
  await turn();
  expect(screen.underWay).toBe('wait: waiting for etcd');
  await reporter.flush();
  expect(screen.underWay).toBeUndefined();
});

test('a failure comes after all that was done or skipped, with its fix and how to resume', async () => {
  const { reporter, screen, end } = listen(['a', 'b', 'wait/etcd', 'wait/api', 'c', 'd']);
  for (const name of ['a', 'b']) end(name, 'skipped', 'asked for');
  end('c');
  end('wait/etcd', 'failed');
  end('wait/api', 'aborted');
  const finding = errorFinding('component-exits', 'etcd exits.', { remedies: [advice('')] });
  await reporter.showFailure([finding], 'nodeboot init');

  expect(screen.lines.join('\n').split('\n')).toEqual([
    '✔ c',
    '– a, b (skipped: asked for)',
    '✖ wait/etcd, after 4.0 s',
    '',
    'etcd exits.   [component-exits]',
    '',
    '  Fix     fix it',
    '  Resume  nodeboot init',
  ]);
  expect(reporter.phases.at(-1)).toMatchObject({ name: 'd', status: 'pending' });
});

test('a warning is shown once, and nothing overtakes it while it is worded', async () => {
  const { reporter, screen, end } = listen(['preflight']);
  const finding = warningFinding('swap-enabled', 'Swap is on.', { remedies: [advice('')] });
  reporter.onEvent({ type: 'finding', finding });
  reporter.onEvent({ type: 'finding', finding });
  end('preflight');
  await reporter.flush();
  expect(screen.lines).toEqual(['Warning: Swap is on.   [swap-enabled]\n  Fix     fix it', '✔ preflight']);
  expect(reporter.findings).toHaveLength(1);
});

test('a reason for waiting is news only if more than a number in its first sentence has changed', async () => {
  const { reporter, screen } = listen([]);
  for (const cause of ['Silent for 2 s.', 'Silent for 10 s.', 'Refused.', 'Refused. It said: later.']) {
    reporter.onEvent({ type: 'waiting', reason: errorFinding('component-exits', cause) });
  }
  await reporter.flush();
  expect(screen.lines.map((line) => line.replace(/ +\[.*/, ''))).toEqual([
    'Still waiting: Silent for 2 s.',
    'Still waiting: Refused.',
  ]);
  expect(reporter.findings).toEqual([]);
});

test('no way to the screen or to --json lets a token through', async () => {
  const { reporter, screen, end } = listen(['join'], true);
  const finding = errorFinding('component-exits', TOKEN, { evidence: [{ source: 'log', lines: [TOKEN] }] });
  reporter.onEvent({ type: 'progress', text: TOKEN });
  await turn();
  const { underWay } = screen;
  reporter.say(TOKEN);
  reporter.onEvent({ type: 'effect', effect: { kind: 'file', summary: TOKEN } });
  reporter.onEvent({ type: 'waiting', reason: finding });
  reporter.onEvent({ type: 'finding', finding });
  end('join', 'changed', TOKEN);
  await reporter.showFailure([finding], `nodeboot join --token ${TOKEN}`);

  const shown = [underWay, ...screen.lines, JSON.stringify(reporter.findings), JSON.stringify(reporter.phases)];
  expect(shown).toHaveLength(10);
  for (const text of shown) expect(text).toContain('abcdef.***');
  expect(shown.join('\n')).not.toContain(TOKEN);
});
