// Which flag sets which field.
import type { UpgradeStep } from '../model/config.ts';
import { checkEmptyControlPlane, isEmpty, refuseWorker } from './checks/role.ts';
import { CONTROL_PLANE_TAINT } from './defaults.ts';
import type { Overrides } from './flags.ts';
import { find, isNull, mapping, put, type Path } from './reader/tree.ts';

const CONTROL_PLANE_FLAGS = ['apiserver-advertise-address', 'apiserver-bind-port'];

function overrideNode(set: Overrides): void {
  set.text('node-name', 'nodeRegistration.name');
  set.socket('cri-socket', 'nodeRegistration.criSocket');
  set.moreItems('ignore-preflight-errors', 'nodeRegistration.ignorePreflightErrors');
  set.list('skip-phases', 'skipPhases');
  set.directory('patches', 'patches.directory');
  const value = set.given('node-ip');
  if (value) set.setArguments('node-ip', 'nodeRegistration.kubeletExtraArgs', [{ name: 'node-ip', value }]);
}

function overrideControlPlane(set: Overrides, prefix: Path): void {
  const address = `${prefix}localAPIEndpoint.advertiseAddress`;
  set.text('node-ip', address, (addresses) => addresses.split(',')[0]?.trim() ?? '');
  set.text('apiserver-advertise-address', address);
  set.number('apiserver-bind-port', `${prefix}localAPIEndpoint.bindPort`);
  set.text('certificate-key', `${prefix}certificateKey`);
}

export function overrideInit(set: Overrides): void {
  overrideNode(set);
  overrideControlPlane(set, '');
  if (!set.given('token') && !set.given('token-ttl')) return;
  // These two flags are about the first token.
  const tokens = find(set.document.tree, 'bootstrapTokens');
  if (!tokens || isNull(tokens) || (tokens.type === 'list' && tokens.items.length === 0)) {
    put(set.document.tree, 'bootstrapTokens', { type: 'list', items: [mapping([], '--token')], where: '--token' });
  }
  const first = tokens?.type === 'mapping' ? 'bootstrapTokens' : 'bootstrapTokens.0';
  set.text('token', `${first}.token`);
  set.text('token-ttl', `${first}.ttl`);
  if (set.given('token-ttl')) set.remove(`${first}.expires`);
}

export function overrideCluster(set: Overrides): void {
  set.text('kubernetes-version', 'kubernetesVersion');
  set.text('control-plane-endpoint', 'controlPlaneEndpoint');
  set.directory('cert-dir', 'certificatesDir');
  set.text('image-repository', 'imageRepository');
  set.switches('feature-gates', 'featureGates');
  set.text('pod-network-cidr', 'networking.podSubnet');
  set.text('service-cidr', 'networking.serviceSubnet');
  set.text('service-dns-domain', 'networking.dnsDomain');
  set.list('apiserver-cert-extra-sans', 'apiServer.certSANs');
  set.arguments('apiserver-extra-args', 'apiServer.extraArgs');
  set.arguments('controller-manager-extra-args', 'controllerManager.extraArgs');
  set.arguments('scheduler-extra-args', 'scheduler.extraArgs');
}

function overrideDiscovery(set: Overrides, endpoint: string | undefined): void {
  const byToken = 'discovery.bootstrapToken';
  if (set.given('discovery-file')) set.remove(byToken);
  if (endpoint) set.remove('discovery.file');
  set.positional(endpoint, `${byToken}.apiServerEndpoint`);
  set.text('discovery-file', 'discovery.file.kubeConfigPath');
  if (endpoint || !set.document.has('discovery.file.kubeConfigPath')) {
    set.text('token', `${byToken}.token`);
    // The TLS bootstrap token defaults to the discovery token, so --token sets it only with --discovery-token.
    if (set.given('token')) set.remove('discovery.tlsBootstrapToken');
    if (set.given('discovery-token')) set.text('token', 'discovery.tlsBootstrapToken');
    set.text('discovery-token', `${byToken}.token`);
    set.list('discovery-token-ca-cert-hash', `${byToken}.caCertHashes`);
    set.boolean('discovery-token-unsafe-skip-ca-verification', `${byToken}.unsafeSkipCAVerification`);
  } else {
    set.text('token', 'discovery.tlsBootstrapToken');
    warnOfUnused(set, ['discovery-token', 'discovery-token-ca-cert-hash'], 'discovery is by file');
  }
  set.text('tls-bootstrap-token', 'discovery.tlsBootstrapToken');
}

function warnOfUnused(set: Overrides, flags: string[], reason: string): void {
  for (const flag of flags.filter((name) => set.given(name))) {
    set.document.report.warn('config-no-effect', `--${flag}`, `this has no effect, since ${reason}.`);
  }
}

export function overrideJoin(set: Overrides, endpoint: string | undefined): void {
  overrideNode(set);
  overrideDiscovery(set, endpoint);
  const { document: join, flags } = set;
  const written = find(join.tree, 'controlPlane');
  const inFile = written !== undefined && !isEmpty(written);
  if (flags['control-plane'] === true && !inFile) put(join.tree, 'controlPlane', mapping([], '--control-plane'));
  const asked = flags['control-plane'];
  const isControlPlane = asked ?? inFile;
  const value = set.given('node-labels');
  if (value) set.setArguments('node-labels', 'nodeRegistration.kubeletExtraArgs', [{ name: 'node-labels', value }]);
  set.taints('node-taints', 'nodeRegistration.taints', isControlPlane ? [CONTROL_PLANE_TAINT] : []);
  if (isControlPlane) {
    overrideControlPlane(set, 'controlPlane.');
    return;
  }
  const reason = 'without --control-plane this node joins as a worker';
  if (asked === false) warnOfUnused(set, ['certificate-key'], reason);
  else if (set.given('certificate-key')) {
    refuseWorker(join, '--certificate-key', `this is for a control plane, but ${reason}.`, 'Add --control-plane.');
  } else checkEmptyControlPlane(join);
  set.remove('controlPlane');
  warnOfUnused(set, CONTROL_PLANE_FLAGS, reason);
}

export function overrideReset(set: Overrides): void {
  set.directory('cert-dir', 'certificatesDir');
  set.socket('cri-socket', 'criSocket');
  set.boolean('cleanup-tmp-dir', 'cleanupTmpDir');
  set.moreItems('ignore-preflight-errors', 'ignorePreflightErrors');
  set.list('skip-phases', 'skipPhases');
}

export function overrideUpgrade(set: Overrides, step: UpgradeStep, version: string | undefined): void {
  set.boolean('etcd-upgrade', `${step}.etcdUpgrade`);
  set.moreItems('ignore-preflight-errors', `${step}.ignorePreflightErrors`);
  set.list('skip-phases', `${step}.skipPhases`);
  if (step !== 'plan') {
    set.boolean('certificate-renewal', `${step}.certificateRenewal`);
    set.directory('patches', `${step}.patches.directory`);
  }
  if (step !== 'node') {
    set.boolean('allow-experimental-upgrades', `${step}.allowExperimentalUpgrades`);
    set.boolean('allow-release-candidate-upgrades', `${step}.allowRCUpgrades`);
    set.boolean('print-config', `${step}.printConfig`);
  }
  if (step === 'apply') set.boolean('force', 'apply.forceUpgrade');
  set.positional(version, `${step}.kubernetesVersion`);
}
