import { expect, test } from 'vitest';
import { RELEASES } from '../../../src/model/releases.ts';
import { fileDifferences, objectDifferences } from '../../oracle/support/differences.ts';
import { documented } from '../../oracle/support/documented.ts';

test('the page lists exactly what the oracle allows, each with a reason', () => {
  const rows = documented('Files and objects');
  expect(new Set(rows.map(([name]) => name))).toEqual(
    new Set(Object.keys({ ...fileDifferences, ...objectDifferences })),
  );
  expect(rows.filter(([, , why]) => !why)).toEqual([]);
});

test("the page's releases are those of the table", () => {
  expect(documented('Releases')).toEqual(
    RELEASES.map(({ minor, etcd, coreDns, pause, tested = 'untested' }) => [
      `1.${minor}`,
      etcd,
      coreDns,
      pause,
      tested,
    ]),
  );
});
