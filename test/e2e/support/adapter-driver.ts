// Runs on a test host: makes the calls of the init's adapter that it is given as JSON, and prints their results.
import { text } from 'node:stream/consumers';
import { createPreviewHost } from '../../../src/host/preview-host.ts';
import { createRealHost } from '../../../src/host/real-host.ts';
import { realDisk } from '../../../src/host/real/disk.ts';
import { openInitSystem } from '../../../src/init-systems/detect.ts';
import { installedFiles } from '../../../src/state/installed-files.ts';
import { openJournal } from '../../../src/state/journal.ts';

const { calls, adapter, preview } = JSON.parse(await text(process.stdin));
const host = preview ? createPreviewHost(createRealHost(), realDisk) : createRealHost();
const init = await openInitSystem(host, adapter);
const files = installedFiles(host.files, await openJournal(host.files));

const results = [];
for (const [member, ...args] of calls) {
  if (['install', 'remove', 'persist'].includes(member)) args.push(files);
  results.push(typeof init[member] === 'function' ? await init[member](...args) : init[member]);
}
console.log(JSON.stringify(results));
