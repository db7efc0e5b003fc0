import { expect } from 'vitest';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';

const NAMESPACE = 'writes';
const PREFIX = `/registry/configmaps/${NAMESPACE}/`;

/** Starts a client that writes through the cluster's endpoint until it is stopped, and `lifetimeMs` at most. */
export async function startWriting(cp: Host, lifetimeMs: number) {
  await cp.kubectl('create', 'namespace', NAMESPACE);
  const script = await cp.installScript('test/e2e/support/writer.ts');
  const writer = cp.start(['node', script, NAMESPACE, String(lifetimeMs)]);
  const printed = (on: string) => writer.lines.filter(({ stream }) => stream === on).map(({ text }) => text);

  async function expectProgress(): Promise<void> {
    const before = printed('stdout').length;
    await eventually(() => expect(printed('stdout').length, printed('stderr').at(-1)).toBeGreaterThan(before + 5));
  }

  /** Stops the client. Each write has to be on each member, at the revision that the client was told. */
  async function expectNoneLost(members: Host[]): Promise<void> {
    await expectProgress();
    await writer.signal('SIGKILL');
    await writer.result;
    const acknowledged = printed('stdout');
    console.log(`${acknowledged.length} writes were acknowledged, and ${printed('stderr').length} were not`);
    for (const member of members) {
      const held = await eventually(() => writesOn(member));
      expect(
        acknowledged.filter((write) => !held.has(write)),
        `lost on ${member.name}`,
      ).toEqual([]);
    }
  }

  await expectProgress();
  return { expectProgress, expectNoneLost };
}

/** A member answers a linearizable read from its own database, once it has caught up with the leader. */
async function writesOn(member: Host): Promise<Set<string>> {
  const { kvs = [] } = JSON.parse(await member.etcdctl('get', PREFIX, '--prefix', '--keys-only', '-w', 'json'));
  return new Set(kvs.map(({ key, mod_revision }) => `${atob(key).slice(PREFIX.length)} ${mod_revision}`));
}
