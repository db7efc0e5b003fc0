import { appendFile, mkdtemp, rm, truncate, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { readContainerLog } from '../../../src/cri/container-log.ts';
import { entriesSince, parseLog, recentTimeOf } from '../../../src/diagnosis/logs/entries.ts';
import { exitMessage } from '../../../src/diagnosis/logs/exit-message.ts';
import { Files } from '../../../src/host/files.ts';
import { realDisk } from '../../../src/host/real/disk.ts';
import { fakeHost } from '../support/fake-host.ts';
import { commandFailed, klog, START } from './support/fake-node.ts';

const zap = (level, msg, error?) => JSON.stringify({ level, ts: '2030-01-01T10:00:00Z', msg, error });
const dialling = (error) => klog('W', `[core] grpc: addrConn.createTransport failed to connect. Err: ${error}`);
const noStorage = klog('F', 'Error creating leases: error creating storage factory: context deadline exceeded');

// The shapes are those of Kubernetes 1.34 and etcd 3.5.
test.each([
  [
    'configuration',
    /^flag provided but not defined: -foo$/,
    ['flag provided but not defined: -foo', 'Usage:', '  etcd [flags]'],
  ],
  [
    'configuration',
    /--election-timeout.* should be/,
    [
      zap('info', 'Running: '),
      zap('warn', 'failed to verify flags', '--election-timeout[1000ms] should be at least 5 times'),
    ],
  ],
  ['configuration', /"--request-timeout"/, ['Error: invalid argument "x" for "--request-timeout" flag']],
  ['configuration', /plugin "Foo" is unknown/, [commandFailed('enable-admission-plugins plugin "Foo" is unknown')]],
  [
    'configuration',
    /^open \/x: no such file/,
    [`2030-01-01_10:00:00.12345 ${commandFailed('open /x: no such file or directory')}`],
  ],
  [
    'configuration',
    /^unrecognized feature gate: Foo$/,
    [JSON.stringify({ ts: 1.9e12, msg: 'command failed', err: 'unrecognized feature gate: Foo' })],
  ],
  [
    'configuration',
    /^failed to validate kubelet flags: unknown .* \[a\/b\]$/,
    [
      klog('E', '"command failed" err=<'),
      '\tfailed to validate kubelet flags: unknown labels: [a/b]',
      '\tmust begin with',
      ' >',
      'kubelet.service: Failed with result',
    ],
  ],
  [
    'configuration',
    /Invalid --cluster-cidr/,
    [klog('E', '"Error starting controllers" err="Invalid --cluster-cidr, mask size"'), klog('I', '"Shutting down"')],
  ],
  [
    'unknown',
    /^panic: runtime error/,
    [klog('I', 'Starting'), 'panic: runtime error: nil map', 'goroutine 1 [running]:', 'main.main()'],
  ],
  [
    'unknown',
    /address already in use$/,
    [zap('fatal', 'discovery failed', 'listen tcp :2380: bind: address already in use')],
  ],
  ['unknown', /unknown \(get configmaps/, [commandFailed('unable to load client CA: unknown (get configmaps x)')]],
  [
    'unknown',
    /deadline exceeded, after x509: certificate signed/,
    [dialling('tls: x509: certificate signed by unknown authority'), noStorage],
  ],
  [
    'unknown',
    /^failed to create WAL: no space left/,
    [zap('panic', 'failed to create WAL', 'no space left on device'), 'panic: failed to create WAL'],
  ],
  ['transient', /deadline exceeded$/, [dialling('connect: connection refused'), noStorage]],
])('last words are %s: %s', (kind, text, lines) => {
  expect(exitMessage(parseLog(lines))).toMatchObject({ kind, text: expect.stringMatching(text), final: true });
});

test('an error that a program outlived is not its last word', () => {
  expect(
    exitMessage(parseLog([klog('E', '"Failed to read" err="no such file"'), klog('I', '"Carrying on"')])),
  ).toBeUndefined();
});

test('any text can be read', () => {
  const line = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.json(),
    fc.string().map((text) => klog('E', text)),
  );
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      const entries = parseLog(lines);
      expect(entries.flatMap((entry) => entry.lines)).toEqual(lines);
      expect(typeof (exitMessage(entries)?.text ?? '')).toBe('string');
    }),
    { seed: 4 },
  );
});

test.each([0, -8, 5.75])('the time of an entry is known in a zone %d hours off', (hours) => {
  const [entry] = parseLog([klog('I', 'x', { at: START - 3000 + hours * 3600e3 })]);
  expect(recentTimeOf(entry, START)).toBe(START - 3000);
});

test("a container's lines are put together again", async () => {
  const host = fakeHost({ files: { '/0.log': 'T stdout P one \nT stdout F line\nT stderr F another\n' } });
  expect(await readContainerLog(host, '/0.log')).toEqual(['one line', 'another']);
});

test('the last words of a 1 GiB log cost one bounded read', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'nodeboot-log-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const path = join(folder, '0.log');
  await writeFile(path, '');
  await truncate(path, 1 << 30);
  await appendFile(path, `\nT stderr F ${commandFailed('the end')}\n`);

  const reads: number[] = [];
  const disk = Object.assign(Object.create(realDisk), {
    read: () => expect.unreachable('the whole file was read'),
    readRange: (file, offset, length) => reads.push(length) && realDisk.readRange(file, offset, length),
  });
  const lines = await readContainerLog({ ...fakeHost(), files: new Files(disk) }, path);
  expect(exitMessage(parseLog(lines))?.text).toBe('the end');
  expect(reads).toEqual([256 << 10]);
});

test('a line from an earlier quarter of an hour is not recent, though its minute is', () => {
  const now = Date.parse('2030-01-01T12:00:30Z');
  const entries = parseLog(
    ['11:45:25', '12:00:10', '12:00:20'].map((time) => `E0101 ${time}.000000 7 a.go:1] at ${time}`),
  );
  const since = (seconds: number) => entriesSince(entries, now - seconds * 1000, now).map(({ message }) => message);
  expect(since(60)).toEqual(['at 12:00:10', 'at 12:00:20']);
  expect(since(15)).toEqual(['at 12:00:20']);
});
