import { expect, test } from 'vitest';
import { printerFor } from '../../../src/output/format.ts';
import { fakeHost } from '../support/fake-host.ts';

const host = fakeHost({ files: { '/root/template': '{.token}' } });
const print = async (output: string, allowMissing?: boolean) =>
  (await printerFor(host, output, allowMissing))?.({ token: 'T', usages: ['signing'], seconds: 31_535_999 });

test.for([
  ['text', undefined],
  ['jsonpath={.token}:{.usages}{"\\n"}', 'T:["signing"]\n'],
  ['jsonpath={.seconds}', '31535999'],
  ['go-template={{.seconds}}', '31535999'],
  ['jsonpath-file=template', 'T'],
])('-o %s', async ([output, expected]) => {
  expect(await print(output!)).toBe(expected);
});

test.for([
  ['wide', '--output takes text, json'],
  ['jsonpath', '--output takes text, json'],
  ['jsonpath-file=absent', 'absent does not exist'],
  ['jsonpath={.token', 'a { is not closed'],
  ['jsonpath={range .usages[*]}', 'has no {end}'],
  ['jsonpath={.a-b}', 'cannot be evaluated'],
  ['jsonpath={.usages[3]}', '[3] is out of bounds'],
  ['go-template={{printf "%03d" 5}}', 'printf cannot apply %03d'],
  ['go-template={{if', 'unclosed action'],
  ['go-template={{printf "%g" .seconds}}', 'printf cannot apply %g'],
])('-o %s is refused', async ([output, cause]) => {
  await expect(print(output)).rejects.toMatchObject({ kind: 'invalid', message: expect.stringContaining(cause) });
});
