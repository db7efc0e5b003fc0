import { expect, test } from 'vitest';
import { readContainerLog } from '../../../src/cri/container-log.ts';
import { encode } from '../../../src/cri/messages.ts';
import { containerConfig } from '../../../src/cri/specs.ts';
import { fakeHost } from '../support/fake-host.ts';

test("CRI-O gets the image's name in field 18 too", () => {
  const config = containerConfig({ name: 'job', image: 'img', command: [], directories: [] });
  expect(Buffer.from(encode('ContainerConfig', config)).includes(Buffer.from('\x92\x01\x03img', 'latin1'))).toBe(true);
});

test("Docker's records are decoded and joined before secrets are masked", async () => {
  const records = ['flag "a"\n', 'via http://me:hun', 'ter2@proxy\n', '{"log":"its own JSON"}\n'];
  const text = records.map((log) => `${JSON.stringify({ log, stream: 'stderr', time: '2030' })}\n`).join('');
  expect(await readContainerLog(fakeHost({ files: { '/0.log': text } }), '/0.log')).toEqual([
    'flag "a"',
    expect.stringMatching(/^via http:\/\/(me:)?\*+@proxy$/),
    '{"log":"its own JSON"}',
  ]);
});
