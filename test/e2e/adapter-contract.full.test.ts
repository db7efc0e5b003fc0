import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect } from 'vitest';
import { initNames } from '../lab/disks.ts';
import { test } from '../lab/fixture.ts';
import { entrypointLine, expectLifeCycle } from './support/adapter-contract.ts';
import { Adapter } from './support/adapter.ts';

test.concurrent.for(initNames)('the adapter for %s keeps the contract', async (name, { lab }) => {
  const init = await Adapter.on(lab, name, { init: name });
  expect(await init.call('name')).toBe(name);
  await expectLifeCycle(init, name === 'none' ? await entrypointLine(init) : undefined);
});

test.concurrent('the example adapter in the manual keeps the contract', async ({ lab }) => {
  const example = /```js\n(.*?)```/s.exec(readFileSync('docs/init-systems.md', 'utf8'))![1];
  const files = { '/root/boot-d.mjs': example, '/etc/boot.d/README': '' };
  const init = await Adapter.on(lab, 'example', { init: 'none', files }, './boot-d.mjs');
  expect(await init.call('name')).toBe('boot.d');
  await expectLifeCycle(init, '/etc/boot.d/kubelet start');
});

// A folder with adapter.mjs and boot.sh, as docs/init-systems.md describes.
const plugIn = process.env.NODEBOOT_ADAPTER;
if (plugIn) {
  test('the plug-in keeps the contract', async ({ lab }) => {
    const binds = { '/opt/adapter': resolve(plugIn) };
    const init = await Adapter.on(lab, 'plug-in', { init: 'none', binds }, '/opt/adapter/adapter.mjs');
    const boot = 'sh /opt/adapter/boot.sh';
    await init.host.must(boot);
    await expectLifeCycle(init, boot);
  });
}
