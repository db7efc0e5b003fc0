import { isObject } from './json.ts';
import { isShownVariable, MASK, maskFlags, maskScript, maskSecrets, redact } from './secrets.ts';
import { toSortedYaml, tryFromYaml } from './yaml.ts';

const DOCUMENT_FILE = /\.(ya?ml|json)\b|^\/etc\/kubernetes\/(manifests\/|[\w-]+\.conf$)/;
const ENVIRONMENT_FILE = /^\/etc\/(default|sysconfig|conf\.d)\/|(\.env|\/environment|\/conf)$/;
const UNIT_ENVIRONMENT = /^[ \t#;]*Environment=(?:\\\n|.)*/gm;
const UNIT_ASSIGNMENT = /(?<=["'])(\w+)=(?:[^"'\\]|\\[^])*|(?<=[\s=])(\w+)=\S*/g;

/** Masks a file's secrets: by structure if its name shows the format, and otherwise as plain text. */
export function maskFile(path: string, text: string): string {
  if (DOCUMENT_FILE.test(path))
    return text
      .split(/^(?=---\s)/m)
      .map(maskDocument)
      .join('');
  if (ENVIRONMENT_FILE.test(path)) return maskScript(text);
  return maskFlags(redact(text.replace(UNIT_ENVIRONMENT, maskUnitEnvironment)));
}

/** Serialized again, which drops values that were commented out and keeps formatting changes out of a diff. */
function maskDocument(text: string, index: number): string {
  const document = tryFromYaml(text);
  if (document === null) return '';
  const isStructured = isObject(document) || Array.isArray(document);
  const shown = isStructured
    ? toSortedYaml(maskSecrets(document))
    : `# ${text.length} characters that are not valid YAML, and not shown\n`;
  return index > 0 ? `---\n${shown}` : shown;
}

function maskUnitEnvironment(line: string): string {
  const start = line.indexOf('Environment=') + 'Environment'.length;
  const mask = (whole: string, quoted?: string, bare?: string): string => {
    const name = quoted ?? bare ?? '';
    return isShownVariable(name) ? whole : `${name}=${MASK}`;
  };
  return line.slice(0, start) + line.slice(start).replace(UNIT_ASSIGNMENT, mask);
}
