// Runs on a test host: cuts setting a service up, and removing it, short at each effect in turn, and does it again.
import assert from 'node:assert';
import { execSync } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { createRealHost } from '../../../src/host/real-host.ts';
import { openInitSystem } from '../../../src/init-systems/detect.ts';
import { installedFiles } from '../../../src/state/installed-files.ts';
import { openJournal } from '../../../src/state/journal.ts';

const service = JSON.parse(await text(process.stdin));
const shell = (script: string) => execSync(script, { encoding: 'utf8' }).trim();
const footprint = () =>
  shell('find /etc -name "*kubelet*" -o -name "*nodeboot*" | sort; pgrep -fxc "sleep 2000"; true');

const setUp = async (init, files) => {
  await init.install(service, files);
  await init.enable(service.name);
  await init.start(service.name);
};
const remove = (init, files) => init.remove(service.name, files);

/** Whether the work needed more effects than it was allowed. */
async function isCutShort(action, allowed = Infinity) {
  let effects = 0;
  const onEffect = () => assert(++effects <= allowed);
  const host = createRealHost({ onEffect });
  try {
    await action(await openInitSystem(host), installedFiles(host.files, await openJournal(host.files)));
  } catch (error) {
    if (effects <= allowed) throw error;
  }
  return effects > allowed;
}

const state = async () => (await openInitSystem(createRealHost())).state(service.name);
const before = footprint();
let allowed = 0;
for (let isCut = true; isCut; allowed++) {
  isCut = await isCutShort(setUp, allowed);
  await isCutShort(setUp);
  const { status, enabled } = await state();
  assert.deepEqual({ allowed, status, enabled }, { allowed, status: 'running', enabled: true });

  isCut = (await isCutShort(remove, allowed)) || isCut;
  await isCutShort(remove);
  assert.deepEqual({ allowed, footprint: footprint() }, { allowed, footprint: before });
}
console.log(allowed);
