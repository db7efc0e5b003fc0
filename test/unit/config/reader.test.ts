import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { validateFile } from '../../../src/config/validate.ts';
import { toYaml } from '../../../src/model/yaml.ts';
import { doc, fixture, hostWith, initFrom, validationOf, KEY, linesOf, TOKEN } from './support.ts';

const clean = fixture('v1beta3-ha-defaults-dump');
const asJson = (indent?: string) => parseAllDocuments(clean).map((one) => JSON.stringify(one, null, indent));
const utf16 = (text: string) => Buffer.from(text, 'utf16le');
const KUBELET = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';
const seeded = { seed: 20_240_611, numRuns: 300 };

describe('the same result as a clean file', () => {
  test.each(
    Object.entries({
      'a byte order mark': `\uFEFF${clean}`,
      'a mark before each document': `\uFEFF${clean.replaceAll('---\n', '---\n\uFEFF')}`,
      CRLF: clean.replaceAll('\n', '\r\n'),
      CR: clean.replaceAll('\n', '\r'),
      'UTF-16LE': utf16(`\uFEFF${clean}`),
      'UTF-16BE': utf16(`\uFEFF${clean}`).swap16(),
      'UTF-16LE without a mark': utf16(clean),
      'UTF-16BE without a mark': utf16(clean).swap16(),
      'Latin-1 in a comment': Buffer.from(`# caf\xe9\n${clean}`, 'latin1'),
      JSON: asJson().join('\n---\n'),
      'JSON with tabs': asJson('\t').join('\n---\n'),
      'JSON objects one after another': asJson('  ').join('\n'),
      'JSON lines': asJson().join('\n'),
      'a JSON array': `[${asJson().join(',')}]`,
      'empty documents': `---\n# nothing\n---\n${clean}\n---\n\n---\n...\n`,
      'a directive': `%YAML 1.2\n---\n${clean}`,
    }),
  )('%s', async (_name, text) => {
    const { init, cluster, proxy } = await initFrom(clean);
    expect(await initFrom(text)).toMatchObject({ init, cluster, proxy });
  });

  test('standard input, which findings name', async () => {
    const host = hostWith('', { files: { '/dev/stdin': doc('Cluster', 'clusterNam: x') } });
    expect(await linesOf(validateFile(host, '-'))).toEqual([expect.stringContaining('standard input, line 3')]);
  });
});

test('values are read as Kubernetes reads YAML', async () => {
  const body =
    'a: 0644\nb: on\nc: 2030-01-01\nd: 1:2:3\ne: &e {x: 1}\nf: {<<: *e, y: 2}\ng: null\nh: !!binary aGk=\non: 1';
  expect((await initFrom(KUBELET + body)).kubelet).toMatchObject({
    a: 420,
    b: true,
    c: '2030-01-01',
    d: '1:2:3',
    f: { x: 1, y: 2 },
    g: null,
    on: 1,
  });
});

test('a token of digits alone is not rounded', async () => {
  const { init } = await initFrom(doc('Init', 'bootstrapTokens:\n- token: 123456.1234567890123450'));
  expect(init.bootstrapTokens[0]?.token).toBe('123456.1234567890123450');
});

describe('refuses', () => {
  const bomb = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`).join('\n');
  const stairs = Array.from({ length: 200 }, (_, i) => `${' '.repeat(i)}a:`).join('\n');

  test.each([
    ['more than 1 MiB', `${clean}#${'x'.repeat(1 << 20)}`, /config-unreadable .*larger than 1 MiB/],
    ['aliases that multiply', `${KUBELET}a0: &a0 x\n${bomb}`, /config-unreadable .*aliases expand/],
    ['an alias within itself', `${KUBELET}a: &a [*a]`, /config-unreadable .*aliases expand/],
    ['deep brackets', '['.repeat(500_000), /config-unreadable .*nesting is too deep/],
    ['deep indentation', stairs, /config-unreadable .*nesting is too deep/],
    ['a program', Buffer.from('\x7fELF\x02\x01\x01\0\0\0'), /config-unreadable .*not text/],
    ['an empty file', '# nothing\n', /config-document c.yaml: there is no kubeadm document/],
    ['a tab', doc('Cluster', 'networking:\n\tdnsDomain: a'), /config-syntax c.yaml, line 4: .*Indent with spaces/],
    ['a key twice', doc('Cluster', 'dns: {}\ndns: {}'), /line 4: dns is given twice; the first is at c.yaml, line 3/],
    ['a missing ---', doc('Init') + doc('Cluster'), /line 4: apiVersion is given twice.*---/],
    ['a kind twice', `${doc('Init')}---\n${doc('Init')}`, /line 5: InitConfiguration is given twice/],
    ['a bare wildcard', doc('Cluster', 'apiServer:\n  certSANs:\n  - *.example.test'), /line 5: .*Quote a value/],
    ['a template', doc('Cluster', 'clusterName: {{ name }}'), /line 3: .*fill it in/],
    ['a variable', doc('Cluster', 'controlPlaneEndpoint: ${LB}:6443'), /line 3: .*not expanded/],
    ['a misspelt kind', doc('Clustr'), /line 2: .*Did you mean ClusterConfiguration/],
    ['an unknown version', doc('Init', '', 'v1beta1'), /line 1: .*Write apiVersion: kubeadm.k8s.io\/v1beta4/],
    ['no kind', 'apiVersion: kubeadm.k8s.io/v1beta4\n', /has no kind/],
    ['a no-break space', doc('Cluster', 'clusterName:\u00a0a\ndns: {}'), /line 3: .*no-break space/],
    ['a Markdown fence', `${doc('Cluster')}\`\`\`\n`, /line 4: .*Remove this line/],
    ['plain text', 'hello\n', /must be a mapping/],
    ['Latin-1 in a value', Buffer.from(doc('Cluster', 'clusterName: caf\xe9'), 'latin1'), /line 3: .*not UTF-8/],
  ])('%s', async (_name, text, expected) => {
    expect((await validationOf(text))[0]).toMatch(new RegExp(`^error .*(${expected.source})`));
  });

  test('a flood of errors with the first hundred', async () => {
    const lines = await validationOf(doc('Cluster', Array.from({ length: 5000 }, (_, i) => `key${i}: 1`).join('\n')));
    expect(lines).toHaveLength(101);
    expect(lines.at(-1)).toContain('line 103: there are more than 100 errors');
  });

  test('an empty name, as from a variable that is not set', async () => {
    expect(await linesOf(validateFile(hostWith(), ''))).toEqual([expect.stringContaining('is empty')]);
  });

  test('a file that is not there', async () => {
    expect(await linesOf(validateFile(hostWith(), 'other.yaml'))).toEqual([
      expect.stringMatching(/other.yaml: there is no such/),
    ]);
  });
});

describe('properties', () => {
  const withSecrets = clean
    .replace('abcdef.0123456789abcdef', TOKEN)
    .replace('kind: Init', `certificateKey: ${KEY}\nkind: Init`);
  const piece = fc.constantFrom('', ...':-[]{}"\'&*!|>#, \n\t'.split(''), '<<: ', '---\n', '? ', '__proto__: ', 'null');
  const damage = fc.array(fc.tuple(fc.nat(withSecrets.length), fc.nat(3), piece), { minLength: 1, maxLength: 4 });

  test('a damaged file is read or refused, with a line, and never with a secret', async () => {
    const property = fc.asyncProperty(damage, async (edits) => {
      const text = edits.reduce((all, [at, cut, added]) => all.slice(0, at) + added + all.slice(at + cut), withSecrets);
      for (const line of await linesOf(initFrom(text))) {
        expect(line).toMatch(/c\.yaml/);
        expect(line).not.toContain(TOKEN.slice(7));
        expect(line).not.toContain(KEY);
      }
    });
    await fc.assert(property, seeded);
  });

  test('any value in any field is read or refused', async () => {
    const paths = [
      'apiServer.extraArgs',
      'apiServer.extraVolumes',
      'etcd.external',
      'etcd.external.endpoints',
      'etcd',
      'featureGates',
      'networking.podSubnet',
      'kubernetesVersion',
      'certificateValidityPeriod',
      'scheduler.extraEnvs',
    ];
    const property = fc.asyncProperty(fc.constantFrom(...paths), fc.jsonValue({ maxDepth: 3 }), async (path, value) => {
      const body = path.split('.').reduceRight((inner, key) => ({ [key]: inner }), value);
      const flags = { 'apiserver-extra-args': ['v=2'], 'feature-gates': ['PublicKeysECDSA=true'] };
      for (const line of await linesOf(initFrom(doc('Cluster', toYaml(body)), flags)))
        expect(line).toMatch(/, line \d+: /);
    });
    await fc.assert(property, seeded);
  });

  test("a kubelet's document passes through whole", async () => {
    const property = fc.asyncProperty(fc.jsonValue({ maxDepth: 3, stringUnit: 'grapheme-ascii' }), async (value) => {
      const text = JSON.stringify({ apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', value });
      expect(JSON.stringify((await initFrom(text)).kubelet)).toBe(text);
    });
    await fc.assert(property, seeded);
  });
});
