import { expect, test } from 'vitest';
import { settingFiles } from '../../../../templates/services/prepare.ts';
import { preflightNode } from '../../support/preflight-node.ts';

const conf = (rest: string) => `/proc/sys/net/ipv6/conf/${rest}`;
const route = (name: string, flags: string) =>
  `${'0'.repeat(32)} 00 ${'0'.repeat(32)} 00 fe80${'0'.repeat(27)}1 00000400 00000001 00000000 ${flags} ${name.padStart(8)}\n`;
const [LEARNT, STATIC] = ['00450003', '00000003'];

async function fixWith(routes: string, more = {}) {
  const persisted = [];
  const { host, run } = preflightNode({
    files: {
      '/proc/net/ipv6_route': routes,
      '/proc/sys/net/bridge/bridge-nf-call-ip6tables': '1',
      ...Object.fromEntries(['default', 'all'].map((name) => [conf(`${name}/forwarding`), '0'])),
      ...Object.fromEntries(['eth0', 'eth1.100'].map((name) => [conf(`${name}/accept_ra`), '1\n'])),
      [conf('managed/accept_ra')]: '0\n',
    },
    cluster: { networking: { serviceSubnet: '10.96.0.0/12', podSubnet: '10.244.0.0/16,fd44::/56' } },
    init: { persist: async (setting) => persisted.push(setting) },
    subject: { fix: true },
    ...more,
  });
  const { findings } = await run();
  return { set: host.effects.filter((effect) => effect.startsWith('set ')), persisted, findings };
}

test('each interface with a learnt route accepts advertisements before forwarding is on, now and at boot', async () => {
  const { set, persisted } = await fixWith(
    route('eth1.100', LEARNT) + route('eth0', STATIC) + route('managed', LEARNT),
  );
  expect(set).toEqual([`set ${conf('eth1.100/accept_ra')} to 2`, `set ${conf('all/forwarding')} to 1`]);
  for (const kind of ['script', 'conventional']) {
    const paths: string[] = persisted.map((setting) => settingFiles(setting)[kind].path);
    expect(paths).toHaveLength(2);
    expect(paths.toSorted()).toEqual(paths);
  }
});

test.each([
  ['written', route('eth0', LEARNT), { readOnly: [conf('eth0/accept_ra')] }],
  ['read', route('gone', LEARNT), {}],
])('forwarding stays off where accept_ra cannot be %s', async (_name, routes, more) => {
  const { set, persisted, findings } = await fixWith(routes, more);
  expect([set, persisted]).toEqual([[], []]);
  expect(findings.find(({ id }) => id === 'forwarding-off')).toMatchObject({
    severity: 'error',
    remedies: [{ kind: 'advice', text: expect.stringContaining('accept_ra=2') }],
  });
});
