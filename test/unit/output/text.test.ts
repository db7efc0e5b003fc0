import { PassThrough } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findingText, type WordedFinding } from '../../../src/output/finding-text.ts';
import { initText } from '../../../src/output/init-text.ts';
import { painterFor } from '../../../src/output/paint.ts';
import { waterfall, withGroups } from '../../../src/output/phase-lines.ts';
import { previewText } from '../../../src/output/preview-text.ts';
import { openScreen } from '../../../src/output/screen.ts';
import { tokenTable } from '../../../src/output/token-list.ts';
import type { PhaseResult } from '../../../src/pipeline/events.ts';

const paint = painterFor({}, {});

describe('a finding', () => {
  const finding: WordedFinding = {
    id: 'kubelet-exits',
    severity: 'error',
    cause: 'The kubelet exits as it starts, again and again.',
    evidence: [{ source: 'kubelet.log', lines: ['\u001B[2Jlast words'] }],
    remedies: [
      { kind: 'read-log', purpose: 'look', commands: ['tail kubelet.log'] },
      { kind: 'command', purpose: 'fix', text: 'Run:', commands: ['fix it'] },
    ],
  };

  test('reads cause, evidence, fix and look, and its log cannot drive the terminal', () => {
    expect(findingText(finding, { paint }).split('\n')).toEqual([
      'The kubelet exits as it starts, again and again.   [kubelet-exits]',
      '',
      '  kubelet.log',
      '  │ last words',
      '',
      '  Fix     Run:',
      '          fix it',
      '  Look    tail kubelet.log',
    ]);
  });

  test.for([16, 20, 33, 48, 49, 80])('is wrapped between words at %i columns', (columns) => {
    const lines = findingText({ ...finding, evidence: [], remedies: [] }, { paint, columns }).split('\n');
    expect(lines.filter((line) => line.length > columns)).toEqual([]);
    expect(lines.join(' ').split(/ +/)).toEqual([...finding.cause.split(' '), '[kubelet-exits]']);
  });

  test('says the same in colour', () => {
    const coloured = findingText(finding, { paint: painterFor({ isTTY: true }, {}) });
    expect(coloured).toContain('\u001B[31m');
    expect(stripVTControlCharacters(coloured)).toBe(findingText(finding, { paint }));
  });
});

test.for([{ NO_COLOR: '1' }, { TERM: 'dumb' }])('a terminal with %j gets no colour', (environment) => {
  expect(painterFor({ isTTY: true }, environment)('red', 'text')).toBe('text');
});

test('in a log, only a status that lasts gets a line, and only one', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const stream = new PassThrough({ encoding: 'utf8' });
  const screen = await openScreen(stream as unknown as NodeJS.WriteStream, {});
  for (const texts of [['brief', undefined], ['passing', 'lasting'], ['lasting']]) {
    for (const text of texts) screen.status(text);
    vi.runAllTimers();
  }
  expect(stream.read()).toBe('… lasting\n');
});

describe('timings', () => {
  const results: PhaseResult[] = [
    { name: 'certs/ca', status: 'unchanged', startMs: 0, ms: 1000 },
    { name: 'certs/sa', status: 'changed', startMs: 1000, ms: 3000 },
    { name: 'etcd', status: 'skipped', startMs: 0, ms: 0 },
    { name: 'last', status: 'changed', startMs: 4000, ms: 0 },
  ];

  test('are drawn on one axis, with a mark for the briefest', () => {
    expect(waterfall(results, 32).split('\n')).toEqual([
      'certs/ca ███            1.00 s',
      'certs/sa    █████████   3.00 s',
      'last                ▏   0.00 s',
      '         0      4.0 s',
    ]);
  });

  test("have a group's result before its phases'", () => {
    expect(withGroups(results)).toMatchObject([{ name: 'certs', status: 'changed' }, ...results]);
  });
});

test("init's last line is the worker's join command, as kubeadm's is", () => {
  const summary = {
    program: 'nodeboot',
    wasSetUp: false,
    sharesCertificates: true,
    controlPlane: 'join as a control plane',
  };
  expect(initText({ ...summary, worker: 'join as a worker' })).toMatch(/as a control plane[^]*join as a worker$/);
  expect(initText(summary)).toMatch(/nodeboot token create --print-join-command$/);
});

test('a preview that could not read a file says so, even if nothing would change', () => {
  expect(previewText({ files: [], actions: [], unknown: ['/etc/secret'] }, paint)).toBe(
    'Unknown: this user may not read /etc/secret\nThis was a dry run. Nothing would change.',
  );
});

describe('token list', () => {
  const now = Date.parse('2030-01-01T00:00:00Z');
  const token = { token: 'abcdef.0123456789abcdef', usages: ['signing'], groups: [] };

  test.for([
    [undefined, '<forever>'],
    ['2029-12-31T00:00:00Z', '<invalid>'],
    ['2030-01-01T23:59:00Z', '23h'],
  ])('gives one that ends at %s the TTL %s', ([expires, ttl]) => {
    const [, row = '', ...rest] = tokenTable([{ ...token, expires, description: 'a\nb' }], now).split('\n');
    expect(row.split(/ {3,}/)).toEqual([token.token, ttl, expires ?? '<never>', 'signing', 'a b', '<none>']);
    expect(rest).toEqual([]);
  });

  test('prints nothing where there is no token', () => {
    expect(tokenTable([], now)).toBe('');
  });
});
