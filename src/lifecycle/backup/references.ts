// The paths that a command line or a configuration file names.
import { dirname, resolve } from 'node:path';
import type { Argument } from '../../model/config.ts';
import { isObject } from '../../model/json.ts';
import { tryFromYaml } from '../../model/yaml.ts';

/** The fields in which Kubernetes' own configuration files name another. */
const FILE_FIELD =
  /^(path|kubeconfig|certificate-authority|client-(certificate|key)|client(Cert|Key)|caBundle|\w+File)$/;

/** Whatever looks like an absolute path, in text of any format. */
export function pathsInText(text: string): string[] {
  return [...new Set(text.match(/(?<![\w./-])\/[\w.@+~-][\w./@+~-]*/g))].map((path) => resolve(path));
}

/** Some flags take a list, and `--tls-sni-cert-key` has host names after a colon. */
export function pathsInArgument({ value }: Argument): string[] {
  return value
    .split(/[,:]/)
    .filter((part) => /^\/[^/]/.test(part))
    .map((path) => resolve(path));
}

/** Every string of a document, by the name of its field. */
export function fieldsOf(document: unknown, name = ''): Argument[] {
  if (typeof document === 'string') return [{ name, value: document }];
  if (Array.isArray(document)) return document.flatMap((item) => fieldsOf(item, name));
  return isObject(document) ? Object.entries(document).flatMap(([key, value]) => fieldsOf(value, key)) : [];
}

/** As Kubernetes reads them: a relative one starts at the directory of the file that names it. */
export function pathsInConfiguration(text: string, path: string): string[] {
  return fieldsOf(tryFromYaml(text))
    .filter(({ name, value }) => FILE_FIELD.test(name) && value !== '')
    .map(({ value }) => resolve(dirname(path), value));
}
