import { toYaml } from '../model/yaml.ts';

/** The document as `-o json` or `-o yaml` prints it in kubeadm. Undefined for any other format. */
export function formatDocument(format: string | undefined, document: object, indent = 4): string | undefined {
  if (format === 'json') return JSON.stringify(document, null, indent);
  return format === 'yaml' ? toYaml(document) : undefined;
}
