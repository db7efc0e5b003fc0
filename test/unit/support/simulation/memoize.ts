// Thousands of simulated runs parse the same few files, which would be half of their time. Import this first.
import { vi } from 'vitest';

const { memoized } = vi.hoisted(() => ({
  memoized: <Value>(pure: (input, ...rest) => Value, copy = (value: Value) => value) => {
    const known = new Map<string, Value>();
    return (input, ...rest) => {
      if (known.size > 5000) known.clear();
      if (!known.has(input)) known.set(input, pure(input, ...rest));
      return copy(known.get(input)!);
    };
  },
}));

vi.mock(import('../../../../src/model/yaml.ts'), async (original) => {
  const yaml = await original();
  const [fromYaml, tryFromYaml] = [yaml.fromYaml, yaml.tryFromYaml].map((parse) => memoized(parse, structuredClone));
  return { ...yaml, fromYaml, tryFromYaml };
});

vi.mock(import('../../../../src/pki/certificate.ts'), async (original) => {
  const pki = await original();
  const readCertificates = memoized(pki.readCertificates, (list) => [...list]);
  return {
    ...pki,
    readCertificates,
    readCertificate: memoized(pki.readCertificate),
    pinsOf: memoized(pki.pinsOf, (list) => [...list]),
  };
});
