import type { BootstrapToken } from '../model/config.ts';
import { parseDuration } from '../model/duration.ts';
import { refuseExampleToken } from '../model/example-token.ts';
import { invalid } from '../model/failure.ts';
import { completeToken } from './defaults.ts';
import * as value from './schema/values.ts';
import { checkValue } from './secret-files.ts';

/** What `token create` takes on its command line. */
interface TokenRequest {
  token?: string;
  description?: string;
  ttl?: string;
  usages?: string[];
  groups?: string[];
}

const USAGES = ['signing', 'authentication'];

/** Applies a request to the tokens of a configuration file, or to the default token. */
export function requestedTokens(request: TokenRequest, configured = [completeToken({})]): BootstrapToken[] {
  const split = (list?: string[]): string[] | undefined => list?.flatMap((item) => item.split(',')).filter(Boolean);
  const { token, description, ttl } = request;
  const [usages, groups] = [split(request.usages), split(request.groups)];
  checkValue('The token', token, value.token);
  refuseExampleToken('The token', token);
  for (const group of groups ?? []) checkValue(`--groups: ${group}`, group, value.tokenGroup);
  if (ttl !== undefined && parseDuration(ttl) === undefined) {
    throw invalid('usage', `--ttl must be a duration such as 30m or 24h, or 0 for no expiry, not "${ttl}".`);
  }
  const unknown = usages?.find((usage) => !USAGES.includes(usage));
  if (unknown) throw invalid('usage', `--usages takes ${USAGES.join(' and ')}, not "${unknown}".`);

  return configured.map((base, index) => {
    const authenticates = (usages ?? base.usages).includes('authentication');
    if (groups?.length && !authenticates) throw invalid('usage', '--groups needs authentication among the --usages.');
    return {
      ...base,
      ...(ttl !== undefined && { ttl, expires: undefined }),
      token: (index === 0 ? token : undefined) ?? base.token,
      description: description ?? base.description,
      usages: usages ?? base.usages,
      groups: authenticates ? (groups ?? base.groups) : [],
    };
  });
}
