import { isObject } from './json.ts';
import { isHarmlessVariable, MASK, maskSecrets, redact } from './secrets.ts';
import { toSortedYaml, tryFromYaml } from './yaml.ts';

const DOCUMENT_FILE = /\.(ya?ml|json)\b|^\/etc\/kubernetes\/(manifests\/|[\w-]+\.conf$)/;
const ENVIRONMENT_FILE = /^\/etc\/(default|sysconfig|conf\.d)\/|(\.env|\/environment|\/conf)$/;
/** Those that hold the kubelet's flags, which are judged one by one. */
const ARGUMENT_VARIABLE = /^(KUBELET_\w*ARGS|OPTS|command_args)$/;
/** To the end of its line, which a quote or a backslash puts off. One that is commented out counts too. */
const ASSIGNMENT = /^([ \t#]*(?:export[ \t]+)?)(\w+)=((?:"(?:[^"\\]|\\[^])*"|'[^']*'|\\[^]|[^\n])*)/gm;
const UNIT_ENVIRONMENT = /^[ \t#;]*Environment=(?:\\\n|.)*/gm;
const UNIT_ASSIGNMENT = /(?<=["'])(\w+)=(?:[^"'\\]|\\[^])*|(?<=[\s=])(\w+)=\S*/g;

/** A file as it may be shown: masked by its structure where its name tells what that is, and otherwise as text. */
export function maskFile(path: string, text: string): string {
  if (DOCUMENT_FILE.test(path))
    return text
      .split(/^(?=---\s)/m)
      .map(maskDocument)
      .join('');
  if (ENVIRONMENT_FILE.test(path)) return redact(text.replace(ASSIGNMENT, maskAssignment));
  return redact(text.replace(UNIT_ENVIRONMENT, maskUnitEnvironment));
}

/** Written afresh, so that a value which was commented out is gone too, and a diff shows only changes of meaning. */
function maskDocument(text: string, index: number): string {
  const document = tryFromYaml(text);
  if (document === null) return '';
  const isStructured = isObject(document) || Array.isArray(document);
  const shown = isStructured
    ? toSortedYaml(maskSecrets(document))
    : `# ${text.length} characters that are not valid YAML, and not shown\n`;
  return index > 0 ? `---\n${shown}` : shown;
}

function isShown(name: string): boolean {
  return isHarmlessVariable(name) || ARGUMENT_VARIABLE.test(name);
}

function maskAssignment(whole: string, lead: string, name: string): string {
  return isShown(name) ? whole : `${lead}${name}=${MASK}`;
}

function maskUnitEnvironment(line: string): string {
  const start = line.indexOf('Environment=') + 'Environment'.length;
  const mask = (whole: string, quoted?: string, bare?: string): string =>
    maskAssignment(whole, '', quoted ?? bare ?? '');
  return line.slice(0, start) + line.slice(start).replace(UNIT_ASSIGNMENT, mask);
}
