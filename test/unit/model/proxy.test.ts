import { expect, test } from 'vitest';
import { proxyFor } from '../../../src/model/proxy.ts';

test.each([
  ['', 'https://10.0.0.1', true],
  ['', 'https://127.0.0.2', false],
  ['', 'https://localhost', false],
  ['', 'https://[::1]', false],
  ['*', 'https://a.test', false],
  ['a.test', 'https://a.test', false],
  ['A.test', 'https://x.a.test', false],
  ['a.test', 'https://xa.test', true],
  ['.a.test', 'https://a.test', true],
  ['*.a.test', 'https://x.a.test', false],
  ['a.test:6443', 'https://a.test', true],
  ['a.test:443', 'https://a.test', false],
  ['b.test, 10.0.0.0/8', 'https://10.1.2.3:6443', false],
  ['10.*', 'https://10.1.2.3', true],
  ['.3', 'https://10.1.2.3', true],
  ['[fd00:0::1]:6443', 'https://[fd00::1]:6443', false],
  ['[fd00::1]', 'https://[fd00::1]', true],
  ['fd00::1', 'https://[fd00::1]', false],
  ['fd00::/8', 'https://[fd00::1]', false],
])('with NO_PROXY=%s, %s is proxied: %s', (NO_PROXY, url, proxied) => {
  expect(proxyFor({ HTTPS_PROXY: 'proxy.test:3128', NO_PROXY }, url)?.href).toBe(
    proxied ? 'http://proxy.test:3128/' : undefined,
  );
});

test('upper case wins, empty is unset, and https never takes HTTP_PROXY', () => {
  const host = (environment) => proxyFor(environment, 'https://a.test')?.host;
  expect(host({ HTTPS_PROXY: 'upper', https_proxy: 'lower' })).toBe('upper');
  expect(host({ HTTPS_PROXY: '', https_proxy: 'lower' })).toBe('lower');
  expect(host({ HTTP_PROXY: 'plain', ALL_PROXY: 'all' })).toBeUndefined();
});
