import { expect, test } from 'vitest';
import Backup from '../../../commands/backup.ts';
import Explain from '../../../commands/explain.ts';
import { TerminalSession } from '../../../commands/support/terminal-session.ts';
import TokenDelete from '../../../commands/token/delete.ts';
import { once } from '../../../src/model/once.ts';
import { fakeHost } from '../support/fake-host.ts';
import { fakeSession } from '../support/simulation/session.ts';
import { cleanHost, NOW, World } from '../support/simulation/world.ts';

const controlPlane = once(async () => {
  const world = new World(cleanHost({ '/root/backup.tar.gz': 'an earlier backup' }));
  await world.run('init');
  return world.state();
});

/** Runs a command on a simulated control plane. */
async function execute(Command, ...argv: string[]) {
  const { api, files } = new World(await controlPlane());
  const host = { ...fakeHost({ now: NOW, network: { request: api.request } }), files };
  const { session, findings } = fakeSession(host, host.stop);
  const config = { runHook: async () => ({ successes: [] }) };
  return { ...(await new Command(argv, config).execute(session)), findings };
}

test('token delete reports a token that does not exist', async () => {
  expect(await execute(TokenDelete, 'zzzzzz')).toMatchObject({ changed: false, findings: [{ id: 'token-not-found' }] });
});

test('backup does not overwrite a file', async () => {
  await expect(execute(Backup, 'backup.tar.gz')).rejects.toMatchObject({ findings: [{ id: 'backup-exists' }] });
});

test('a second nodeboot is refused', async () => {
  const host = { ...fakeHost(), lock: async () => ({ taken: false, holder: 99 }) };
  await expect(TerminalSession.prototype.lock.call({ host, say() {} })).rejects.toMatchObject({
    kind: 'refused',
    findings: [{ id: 'already-running', cause: expect.stringContaining('99') }],
  });
});

test.each(['swap-enabled', '[swap-enabled]', 'failed to run Kubelet: running with swap on is not supported'])(
  'explain "%s"',
  async (query) => {
    const [definition] = (await execute(Explain, query)).fields.definitions;
    expect(definition.id).toBe('swap-enabled');
    expect(Object.keys(definition)).toEqual(['id', 'title', 'explanation', 'fix']);
  },
);

test.each([
  ['swap-enabeld', 'The nearest is swap-enabled'],
  ['an unheard-of message', 'nodeboot doctor'],
])('explain "%s" is a usage error', async (query, remedy) => {
  await expect(execute(Explain, query)).rejects.toMatchObject({
    findings: [{ id: 'usage', remedies: [{ text: expect.stringContaining(remedy) }] }],
  });
});
