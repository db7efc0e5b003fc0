import { expect, test } from 'vitest';
import { hostResolvConf } from '../../../src/host/resolv-conf.ts';
import { fakeHost } from '../support/fake-host.ts';

const UPSTREAMS = '/run/systemd/resolve/resolv.conf';
const plain = { '/etc/resolv.conf': 'nameserver 192.0.2.1\n' };
const stub = { '/etc/resolv.conf': 'nameserver 127.0.0.53\n' };
const resolved = { ...stub, [UPSTREAMS]: 'nameserver 192.0.2.1\n' };

test.for<[string, Record<string, string>, string | undefined, boolean, string | undefined]>([
  ['a plain host keeps the default', plain, undefined, false, undefined],
  ["systemd-resolved's stub is passed over", resolved, undefined, false, UPSTREAMS],
  ['a stub without its list of upstreams is left', stub, undefined, false, undefined],
  ["the cluster's path is dropped where it is absent", plain, UPSTREAMS, false, undefined],
  ["the cluster's path is kept where it is there", { ...resolved, '/etc/pods': '' }, '/etc/pods', false, '/etc/pods'],
  ["the user's path is kept even if it is absent", resolved, '/etc/pods', true, '/etc/pods'],
  ['no file at all stays so', resolved, '', false, ''],
])('%s', async ([, files, value, isChosen, expected]) => {
  expect(await hostResolvConf(fakeHost({ files }).files, { value, isChosen })).toBe(expected);
});
