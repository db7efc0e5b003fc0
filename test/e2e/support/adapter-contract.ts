import { expect } from 'vitest';
import { FLAGS_ENV, PROXY, service, SET_UP, soon, type Adapter } from './adapter.ts';

const listFiles = 'find /etc -xdev \\( -name "*kubelet*" -o -name "*nodeboot*" \\) | sort';

async function expectOnlyChildAlive(init: Adapter, { pid, child }: { pid: number; child: number }) {
  expect(await init.isAlive(pid), "the service's process is gone").toBe(false);
  expect(await init.isAlive(child), 'its child survives').toBe(true);
}

/** A service's life from install to removal. `boot` is what has to follow a power cut where no init starts it. */
export async function expectLifeCycle(init: Adapter, boot = 'true') {
  const { host } = init;
  const before = await host.must(listFiles);
  await host.write(
    FLAGS_ENV,
    'KUBELET_KUBEADM_ARGS="--hard=memory<5% --a=$(touch${IFS}/root/ran) --b=`id`;* --c=%h"\n',
  );
  await host.write('/etc/default/kubelet', `# a comment\nKUBELET_EXTRA_ARGS=--d="two words" \\\n  --e=5\n`);

  await init.calls([...SET_UP, ['restart', 'kubelet'], ['stop', 'kubelet'], ['remove', 'kubelet']], { preview: true });
  expect(await host.must(listFiles)).toBe(`${before}\n/etc/default/kubelet`.trim().split('\n').sort().join('\n'));
  expect(await init.call('state', 'kubelet')).toEqual({ status: 'absent', enabled: false });

  // The terminal that `script` makes is hung up as soon as the calls return.
  await host.write(
    '/root/in-terminal',
    '#!/bin/sh\ncat >/root/input\nscript -qec "$* </root/input" /dev/null\n',
    0o755,
  );
  const [installed, , , state] = await init.calls([...SET_UP, ['state', 'kubelet']], {
    wrapper: ['/root/in-terminal'],
  });
  expect(installed.changed).toBe(true);
  expect(state).toMatchObject({ status: 'running', enabled: true });
  expect(await init.calls(SET_UP)).toMatchObject([{ changed: false }, false, false]);

  const first = await init.process();
  expect(first.pid).toBe(state.pid);
  expect(first.arguments).toEqual([
    ...service.arguments,
    '--hard=memory<5%',
    '--a=$(touch${IFS}/root/ran)',
    '--b=`id`;*',
    '--c=%h',
    '--d=two words',
    '--e=5',
  ]);
  expect(first.environment).toContain(`HTTPS_PROXY=${PROXY}`);
  expect(await host.exists('/root/ran')).toBe(false);
  expect(await host.must('find /etc -type f | xargs grep -l proxy.invalid | xargs stat -c %a')).toBe('600');

  // BusyBox's `grep -r` would wait on a supervisor's named pipes.
  const definitions = 'find /etc -type f | xargs grep -lE "kubelet-(launch|respawn|prepare)"';
  const unmarked = await host.sh(`${definitions} | xargs -r grep -LF '# Written by nodeboot.'`);
  expect(unmarked.stdout, 'each definition says that nodeboot wrote it').toBe('');

  // Each respawn reads the flags and prepares the host anew.
  await host.write(FLAGS_ENV, 'KUBELET_KUBEADM_ARGS="--new"\n');
  await host.must(`rm -r /etc/kubernetes/manifests; mount --make-rprivate /; kill -KILL ${first.pid}`);
  const second = await init.process(first.pid);
  expect(second.arguments).toContain('--new');
  await host.must(`test -d /etc/kubernetes/manifests; grep -q ' / / [^ ]* shared:' /proc/self/mountinfo`);

  await host.must('touch /root/fail');
  const [mark] = await init.calls([
    ['markLog', 'kubelet'],
    ['restart', 'kubelet'],
  ]);
  await soon(async () => {
    const [{ status }, log] = await init.calls([
      ['state', 'kubelet'],
      ['readLog', 'kubelet', { since: mark, maxLines: 99 }],
    ]);
    expect(status).toBe('exiting');
    expect(log.lines.at(-1)).toBe('last word');
    expect(log.lines).not.toContain(`started as ${second.pid}`);
  });
  // More exits than systemd's or dinit's default limit allows.
  await soon(async () => {
    const { lines } = await init.call('readLog', 'kubelet', { since: mark, maxLines: 99 });
    expect(lines.filter((line) => line === 'last word').length, 'restarts have no limit').toBeGreaterThan(6);
  });
  await host.must('rm /root/fail');
  await init.call('restart', 'kubelet');
  expect(await init.call('state', 'kubelet')).toMatchObject({ status: 'running' });

  const third = await init.process(second.pid);
  expect(await init.follow({ kind: 'read-log', service: 'kubelet' })).toContain(`started as ${third.pid}`);
  const stop = ['stop', 'kubelet'] as [string, string];
  expect(await init.calls([stop, ['state', 'kubelet'], stop])).toEqual([
    true,
    { status: 'stopped', enabled: true },
    false,
  ]);
  await expectOnlyChildAlive(init, third);

  await host.powerCut();
  await host.must(boot);
  const last = await init.process();

  const remove = ['remove', 'kubelet'] as [string, string];
  expect(await init.calls([remove, remove, ['state', 'kubelet']])).toEqual([
    true,
    false,
    { status: 'absent', enabled: false },
  ]);
  await expectOnlyChildAlive(init, last);
  await host.must('rm /etc/default/kubelet');
  expect(await host.must(listFiles)).toBe(before);
}

/** The line that nodeboot prints for the entrypoint of a host without an init. */
export async function entrypointLine(init: Adapter): Promise<string> {
  const [{ findings }] = await init.calls([['install', service]], { preview: true });
  expect(findings).toMatchObject([{ id: 'service-not-at-boot', severity: 'warning' }]);
  return (await init.call('word', findings[0].remedies[0])).commands[0];
}
