// Writes .oxlintrc.json, whose import rules follow from the order in layers.ts.
import { readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { LAYERS } from './layers.ts';

interface Restriction {
  group: string[];
  message: string;
}

const root = join(import.meta.dirname, '..');
const MACHINE = ['fs', 'fs/*', 'child_process', 'http', 'https', 'http2', 'dns', 'dns/*', 'os'];

function restrictionsOf(layer: string): Restriction[] {
  const later = LAYERS.slice(LAYERS.indexOf(layer) + 1);
  const restrictions: (Restriction | false)[] = [
    { group: later.map((folder) => `**/${basename(folder)}/**`), message: 'scripts/layers.ts has the order.' },
    { group: ['@oclif/*'], message: 'Only commands/ knows oclif.' },
    layer !== 'src/host' && {
      group: [...MACHINE.map((name) => `node:${name}`), 'execa'],
      message: 'Use the Host, so that --dry-run can swap it.',
    },
    layer === 'phases' && { group: ['**/output/**'], message: 'Phases never print.' },
  ];
  return restrictions.filter((restriction) => restriction !== false);
}

const unlisted = readdirSync(join(root, 'src'), { withFileTypes: true }).find(
  (entry) => entry.isDirectory() && !LAYERS.includes(`src/${entry.name}`),
);
if (unlisted) throw new Error(`Give src/${unlisted.name} its place in scripts/layers.ts.`);

const config = {
  plugins: ['typescript', 'import', 'unicorn', 'oxc'],
  categories: { correctness: 'error' },
  ignorePatterns: ['dist', 'release'],
  rules: {
    'import/no-cycle': 'error',
    'typescript/no-explicit-any': 'error',
    'typescript/no-floating-promises': 'error',
    'typescript/no-misused-promises': 'error',
    'typescript/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    eqeqeq: 'error',
    'prefer-const': 'error',
  },
  overrides: [
    {
      files: ['{commands,phases,src,templates,scripts}/**/*.ts'],
      rules: {
        'typescript/explicit-function-return-type': ['error', { allowExpressions: true }],
        'typescript/no-non-null-assertion': 'error',
        'typescript/no-unsafe-assignment': 'error',
        'typescript/no-unsafe-return': 'error',
        'typescript/no-unsafe-member-access': 'error',
      },
    },
    ...LAYERS.filter((layer) => layer !== 'commands').map((layer) => ({
      files: [`${layer}/**`],
      rules: { 'no-restricted-imports': ['error', { patterns: restrictionsOf(layer) }], 'no-console': 'error' },
    })),
  ],
};

writeFileSync(join(root, '.oxlintrc.json'), JSON.stringify(config, null, 2));
