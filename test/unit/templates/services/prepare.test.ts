import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { kubeletService } from '../../../../templates/services/kubelet.ts';
import { prepareScript, settingFiles } from '../../../../templates/services/prepare.ts';

/** Whether the line would act. It reads these files in place of the machine's, and its command is only printed. */
function acts(line: string, files: Record<string, string>): boolean {
  const cwd = mkdtempSync(join(tmpdir(), 'prepare-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const harmless = line.replace(/\|\| (mount|swapoff) .*$/, '|| echo acts');
  expect(harmless).not.toBe(line);
  const script = harmless.replace(/ (\/(?:proc|var|etc)\/\S+)/g, (_all, path) => ` ${basename(path)}`);
  return execFileSync('sh', ['-c', script], { cwd, encoding: 'utf8' }) === 'acts\n';
}

const mounts = (...lines: string[]) => ({ mountinfo: lines.map((line) => `1 0 8:1 / ${line} - ext4 a rw\n`).join('') });

test.each([
  [['/ rw shared:1', '/srv rw'], false, false],
  [['/ rw shared:1', '/sys rw'], false, true],
  [['/ rw', '/srv rw shared:2'], true, true],
])('with the mounts %j, the service shares them: %s, and the fix: %s', (lines, byService, byFix) => {
  const script = prepareScript(kubeletService({ program: 'k', environment: {} }), { sharedMounts: true });
  expect(acts(/.*make-rshared.*/.exec(script)![0], mounts(...lines))).toBe(byService);
  expect(acts(settingFiles({ kind: 'share-mounts' }).script.line, mounts(...lines))).toBe(byFix);
});

test.each([
  [0, {}, true],
  [500_000, {}, true],
  [950_000, {}, false],
  [0, { 'config.yaml': 'kind: a\nfailSwapOn: false\n' }, false],
  [0, { kubelet: 'KUBELET_EXTRA_ARGS=--fail-swap-on=false\n' }, false],
  [0, { kubelet: '#KUBELET_EXTRA_ARGS=--fail-swap-on=false\n' }, true],
])('with %d kB of swap in use and %j, it is turned off: %s', (used, files, expected) => {
  const swaps = `Filename Type Size Used Priority\n/swapfile file 2000000 ${used} -2\n`;
  const { line } = settingFiles({ kind: 'disable-swap' }).script;
  expect(acts(line, { swaps, meminfo: 'MemAvailable: 1000000 kB\n', ...files })).toBe(expected);
});
