import type { Host } from '../../host/host.ts';
import { scopeOf } from '../../model/addresses.ts';
import { EXAMPLE_TOKEN, EXAMPLE_TOKEN_DANGER, EXAMPLE_TOKEN_FIX } from '../../model/example-token.ts';
import { digString } from '../../model/json.ts';
import { nodeNameOf } from '../defaults.ts';
import type { Document } from '../document.ts';
import { checkVersion } from '../kubernetes-version.ts';
import type { Path } from '../reader/tree.ts';
import { isDnsName } from '../schema/values.ts';
import { quote } from '../report.ts';
import { checkKubeletArguments } from './kubelet-arguments.ts';

export const EXAMPLE_ADDRESS = '1.2.3.4';

type Init = Document<'InitConfiguration'>;
type Join = Document<'JoinConfiguration'>;

function checkAdvertised(node: Document, path: Path): void {
  const address = digString(node.contents(), ...path.split('.'));
  const fix = "Give an address at which the other nodes reach this one, or leave it out to use the default route's.";
  if (address === undefined) return;
  if (address === EXAMPLE_ADDRESS) node.warn('config-placeholder', path, `is the example address ${address}.`, fix);
  if (scopeOf(address) === 'multicast') node.error(path, `is ${address}, a multicast or broadcast address.`, fix);
  if (scopeOf(address) === 'link-local') {
    const why = 'Kubernetes refuses those as endpoints of a Service, so no pod could reach the API';
    node.error(path, `is ${address}, a link-local address. ${why}.`, fix);
  }
}

function checkRegistration(node: Init | Join, version: string | undefined): void {
  const taints = node.contents().nodeRegistration?.taints ?? [];
  for (const [index, { key, effect }] of taints.entries()) {
    const path = `nodeRegistration.taints.${index}.key`;
    if (key === 'node-role.kubernetes.io/master') {
      const text = `is the old taint ${key}, which CoreDNS and most network addons no longer tolerate.`;
      node.warn('config-harmful', path, text, 'Write node-role.kubernetes.io/control-plane.');
    }
    if (taints.slice(0, index).some((earlier) => earlier.key === key && earlier.effect === effect)) {
      node.error(path, `repeats the taint ${key}:${effect}.`, 'Keep one of them.');
    }
  }
  checkKubeletArguments(node, version);
}

function checkTokens(init: Init): void {
  const tokens = init.contents().bootstrapTokens ?? [];
  for (const [index, { token, ttl, expires, usages, groups }] of tokens.entries()) {
    const path = `bootstrapTokens.${index}`;
    if (ttl && expires) init.error(`${path}.expires`, 'cannot be set together with ttl.', 'Remove one of them.');
    if (groups?.length && usages?.length && !usages.includes('authentication')) {
      init.error(`${path}.groups`, 'needs authentication among the usages.');
    }
    if (token && tokens.slice(0, index).some((earlier) => earlier.token?.slice(0, 6) === token.slice(0, 6))) {
      init.error(`${path}.token`, 'has the same id, the part before the dot, as an earlier token.');
    }
  }
}

export function refuseExampleTokens(init: Init): void {
  for (const [index, { token }] of (init.contents().bootstrapTokens ?? []).entries()) {
    const fix = 'Leave it out to generate a random one.';
    if (token === EXAMPLE_TOKEN)
      init.error(`bootstrapTokens.${index}.token`, EXAMPLE_TOKEN_DANGER, fix, 'token-public');
  }
}

export function checkInit(init: Init, version: string | undefined): void {
  checkAdvertised(init, 'localAPIEndpoint.advertiseAddress');
  checkRegistration(init, version);
  checkTokens(init);
}

function checkTokenDiscovery(join: Join): void {
  const path = 'discovery.bootstrapToken';
  const requireField = (field: string, fix: string): void => {
    if (!join.has(`${path}.${field}`)) join.error(`${path}.${field}`, 'is missing.', fix);
  };
  requireField('token', 'Give --token.');
  requireField('apiServerEndpoint', "Give the API server's host:port as the argument of join.");
  const skipped = join.contents().discovery?.bootstrapToken?.unsafeSkipCAVerification;
  if (!skipped && !join.has(`${path}.caCertHashes`)) {
    const fix =
      'Give --discovery-token-ca-cert-hash, or skip CA verification with --discovery-token-unsafe-skip-ca-verification.';
    join.error(`${path}.caCertHashes`, "is missing, so the cluster's identity cannot be verified.", fix);
  }
}

export function checkDiscovery(join: Join): void {
  const byToken = join.has('discovery.bootstrapToken');
  const byFile = join.has('discovery.file.kubeConfigPath');
  if (byToken && byFile) {
    join.error('discovery.file', 'cannot be set together with discovery.bootstrapToken.', 'Remove one of them.');
  } else if (byToken) {
    checkTokenDiscovery(join);
  } else if (!byFile) {
    const fix = 'On a control plane, nodeboot token create --print-join-command prints the whole command.';
    join.error('discovery', "needs an API server's address and a token, or a file (--discovery-file).", fix);
  }
}

export function checkJoin(join: Join, kubeletVersion?: string): void {
  const { discovery } = join.contents();
  checkAdvertised(join, 'controlPlane.localAPIEndpoint.advertiseAddress');
  checkRegistration(join, kubeletVersion);
  const tokens = {
    'bootstrapToken.token': discovery?.bootstrapToken?.token,
    tlsBootstrapToken: discovery?.tlsBootstrapToken,
  };
  for (const [field, token] of Object.entries(tokens)) {
    if (token === EXAMPLE_TOKEN)
      join.error(`discovery.${field}`, EXAMPLE_TOKEN_DANGER, EXAMPLE_TOKEN_FIX, 'token-public');
  }
  if (/^(?!https:)\w+:\/\//.test(discovery?.file?.kubeConfigPath ?? '')) {
    join.error('discovery.file.kubeConfigPath', 'must be a path or an https URL.');
  }
}

export function checkHostName(host: Host, node: Init | Join): void {
  const name = nodeNameOf(host, node.contents().nodeRegistration);
  if (isDnsName(name) || name !== nodeNameOf(host)) return;
  const text = `is this host's name, ${quote(name)}, but a Node's name may contain only letters, digits, - and dots.`;
  node.error('nodeRegistration.name', text, 'Set another with --node-name.');
}

/** Runs after defaulting, which has already looked for a global address on the loopback interface. */
export function checkLoopback(node: Document, endpoint: Path, address: string): void {
  if (scopeOf(address) !== 'loopback') return;
  const text = `is ${address}, a loopback address, at which no pod or other node could reach the API.`;
  node.error(`${endpoint}.advertiseAddress`, text, "Set another address, or leave it out to use the default route's.");
}

export function checkUpgrade(upgrade: Document<'UpgradeConfiguration'>): void {
  checkVersion(upgrade, 'apply.kubernetesVersion');
  checkVersion(upgrade, 'plan.kubernetesVersion');
  for (const field of Object.keys(upgrade.contents().diff ?? {})) {
    const fix = 'Use nodeboot upgrade apply --dry-run.';
    upgrade.warn('config-no-effect', `diff.${field}`, 'is for upgrade diff, which nodeboot does not have.', fix);
  }
}
