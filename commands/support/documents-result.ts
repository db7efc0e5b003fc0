import { toYaml } from '../../src/model/yaml.ts';
import type { CommandResult } from '../../src/state/session.ts';

/** Configuration documents as one YAML file, or under `documents` with `--json`. */
export function documentsResult(documents: unknown[]): CommandResult & { text: string } {
  return { text: documents.map(toYaml).join('---\n'), fields: { documents } };
}
