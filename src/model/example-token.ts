import { invalid } from './failure.ts';
import { advice } from './remedy.ts';

/** What kubeadm prints among its defaults, and so what many guides and files hold. */
export const EXAMPLE_TOKEN = 'abcdef.0123456789abcdef';
export const EXAMPLE_TOKEN_DANGER = 'is the public example token, with which anyone who can reach the API may join.';
export const EXAMPLE_TOKEN_FIX =
  'Use one from nodeboot token create. If the cluster has the example, remove it with: nodeboot token delete abcdef';

export function refuseExampleToken(what: string, token: string | undefined): void {
  if (token !== EXAMPLE_TOKEN) return;
  throw invalid('token-public', `${what} ${EXAMPLE_TOKEN_DANGER}`, { remedies: [advice(EXAMPLE_TOKEN_FIX)] });
}
