import { invalid } from './failure.ts';
import { advice } from './remedy.ts';

/** kubeadm prints it in its default configuration, so many guides and files contain it. */
export const EXAMPLE_TOKEN = 'abcdef.0123456789abcdef';
export const EXAMPLE_TOKEN_DANGER = 'is the public example token, so anyone who can reach the API server could join.';
export const EXAMPLE_TOKEN_FIX =
  'Use a token from `nodeboot token create`. If the cluster has the example token, remove it with: nodeboot token delete abcdef';

export function refuseExampleToken(what: string, token: string | undefined): void {
  if (token !== EXAMPLE_TOKEN) return;
  throw invalid('token-public', `${what} ${EXAMPLE_TOKEN_DANGER}`, { remedies: [advice(EXAMPLE_TOKEN_FIX)] });
}
