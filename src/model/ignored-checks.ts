import type { NodeRegistration } from './config.ts';

type Choices = Pick<NodeRegistration, 'ignorePreflightErrors'>;

/** Whether `--ignore-preflight-errors` lists this check by name, ignoring case. */
export function isNamed({ ignorePreflightErrors }: Choices, check: string | undefined): boolean {
  return ignorePreflightErrors.some((each) => each.trim().toLowerCase() === check?.toLowerCase());
}

export function isIgnored(node: Choices, check: string | undefined): boolean {
  return isNamed(node, 'all') || isNamed(node, check);
}

/** The name of a check on one path, as kubeadm spells it: `DirAvailable--var-lib-etcd`. */
export function pathCheck(kind: string, path: string): string {
  return `${kind}-${path.replaceAll('/', '-')}`;
}
