import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { configPath, expectPodRuns, joinArguments, writeClusterConfig } from '../../lab/cluster.ts';
import { initNames } from '../../lab/disks.ts';
import type { Host } from '../../lab/host.ts';
import type { Lab } from '../../lab/lab.ts';
import { succeeded } from '../../lab/running.ts';

export type Blow = 'kill -9' | 'a power cut';

/** With `-v 1` each effect prints a line, so a count of lines is the same moment on a fast host and a slow one. */
const LINES = { init: 150, join: 30 };

/** Ten seeded moments, one in each tenth of a run, under the inits in turn. */
export function moments(command: keyof typeof LINES, blow: Blow) {
  const inits = initNames.filter((name) => name !== 'none' || blow === 'kill -9');
  const jitters = fc.sample(fc.tuple(fc.nat(99), fc.nat(300)), {
    seed: blow.length * 1000 + LINES[command],
    numRuns: 10,
    unbiased: true,
  });
  return jitters.map(([percent, delayMs], tenth) => ({
    blow,
    init: inits[tenth % inits.length]!,
    line: 1 + Math.floor(((tenth + percent / 100) / 10) * LINES[command]),
    delayMs: command === 'init' ? delayMs : delayMs / 10,
  }));
}
type Moment = ReturnType<typeof moments>[number];

/** A run that is nearly done before its line comes is struck in its last wait, so that each blow meets a live run. */
async function interrupt(host: Host, argv: string[], { blow, line, delayMs }: Moment) {
  let reached = () => {};
  const moment = new Promise<void>((resolve) => (reached = resolve));
  let seen = 0;
  const onLine = ({ text }) => (++seen >= line || text.includes('create DaemonSet')) && reached();
  const running = host.start(['nodeboot', ...argv, '-v', '1'], { onLine });
  await Promise.race([moment.then(() => sleep(delayMs)), running.result]);
  await (blow === 'kill -9' ? running.signal('SIGKILL') : host.powerCut());
  const { status } = await running.result;
  console.log(`${argv[0]} on ${host.init}: ${blow} after "${running.lines.at(-1)?.text.trim()}", status ${status}`);
}

async function expectFinished(host: Host, argv: string[]) {
  succeeded(await host.nodeboot(...argv));
  expect(JSON.parse((await host.nodeboot(...argv, '--json')).stdout)).toMatchObject({ ok: true, changed: false });
}

export async function initSurvives(lab: Lab, moment: Moment): Promise<Host> {
  const host = await lab.host('cp', { init: moment.init });
  await writeClusterConfig(host);
  const argv = ['init', '--config', configPath];
  await interrupt(host, argv, moment);
  const ca = await host.sh('cat /etc/kubernetes/pki/ca.crt');
  await expectFinished(host, argv);
  if (ca.status === 0) expect(await host.read('/etc/kubernetes/pki/ca.crt')).toBe(ca.stdout);
  const tokens = await host.kubectl('-n', 'kube-system', 'get', 'secret', '-o', 'name');
  expect(tokens.match(/bootstrap-token-/g)).toHaveLength(1);
  await expectPodRuns(host);
  return host;
}

export async function joinSurvives(lab: Lab, controlPlane: Host, name: string, moment: Moment) {
  const host = await lab.host(name, { init: moment.init });
  const argv = ['join', ...(await joinArguments(controlPlane))];
  await interrupt(host, argv, moment);
  await expectFinished(host, argv);
  await expectPodRuns(controlPlane, name);
  await host.destroy();
}
