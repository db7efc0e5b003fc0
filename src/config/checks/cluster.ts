import { milliseconds } from '../../model/duration.ts';
import { keyAlgorithmOf, releaseOf, RELEASES, type FeatureGate } from '../../model/releases.ts';
import { completeCluster } from '../cluster-defaults.ts';
import type { Document } from '../document.ts';
import { warnIfNewer } from '../kubernetes-version.ts';
import { closestWord } from '../suggest.ts';
import { checkComponents } from './components.ts';
import { checkNetworking } from './networking.ts';

type Cluster = Document<'ClusterConfiguration'>;

/** Gates for which nodeboot supports only one value. */
const FIXED_GATES: Partial<Record<FeatureGate, { value: boolean; reason: string }>> = {
  RootlessControlPlane: { value: false, reason: 'the gate is deprecated in favour of user namespaces' },
  EtcdLearnerMode: { value: true, reason: 'etcd members always join as learners, which protects the quorum' },
  WaitForAllControlPlaneComponents: { value: true, reason: 'nodeboot always waits for all control-plane components' },
};

function checkFeatureGates(cluster: Cluster, version: string | undefined): void {
  const releases = version ? [releaseOf(version)] : RELEASES;
  const known = [...new Set(releases.flatMap(({ featureGates }) => Object.keys(featureGates)))];
  for (const [name, value] of Object.entries(cluster.contents().featureGates ?? {})) {
    const path = `featureGates.${name}`;
    const gate = name as FeatureGate;
    const fixed = FIXED_GATES[gate];
    if (!known.includes(name)) {
      const meant = closestWord(name, known);
      const gates = `The feature gates are ${known.join(', ')}. Set a component's gates with feature-gates in its extraArgs.`;
      const fix = meant ? `Did you mean ${meant}?` : gates;
      cluster.error(path, `is not a feature gate of kubeadm${version ? ` ${version}` : ''}.`, fix);
    } else if (!value && releases.every(({ featureGates }) => featureGates[gate] === 'locked')) {
      cluster.error(path, `cannot be turned off in ${version}.`, 'Remove it.');
    } else if (fixed && fixed.value !== value) {
      cluster.error(path, `cannot be ${value} with nodeboot: ${fixed.reason}.`, 'Remove it.', 'config-unsupported');
    }
  }
}

function checkEtcd(cluster: Cluster): void {
  const { local, external } = cluster.contents().etcd ?? {};
  if (!external) return;
  if (local) cluster.error('etcd.external', 'cannot be set together with etcd.local.', 'Remove one of them.');
  if (!cluster.has('etcd.external.endpoints'))
    cluster.error('etcd.external.endpoints', 'must contain at least one URL.');
  const [ca, certificate, key] = ['caFile', 'certFile', 'keyFile'].map((name) => cluster.has(`etcd.external.${name}`));
  if (certificate !== key) {
    cluster.error(`etcd.external.${key ? 'certFile' : 'keyFile'}`, 'is missing: certFile and keyFile go together.');
  } else if (certificate && !ca) {
    cluster.error('etcd.external.caFile', 'is missing: a client certificate needs it.');
  }
  for (const list of ['endpoints', 'httpEndpoints'] as const) {
    for (const [index, endpoint] of (external[list] ?? []).entries()) {
      if (!certificate || !endpoint.startsWith('http:')) continue;
      cluster.error(`etcd.external.${list}.${index}`, 'must start with https://, since certificates are given.');
    }
  }
}

function checkCertificates(cluster: Cluster): void {
  const given = cluster.contents();
  const complete = completeCluster(given, '');
  const { certificateValidityPeriod: leaf, caCertificateValidityPeriod: authority } = complete;
  if (milliseconds(leaf) > milliseconds(authority)) {
    const text = `is ${leaf}, but certificates stop working when their CA expires, after ${authority}.`;
    cluster.warn('config-harmful', 'certificateValidityPeriod', text, 'Raise caCertificateValidityPeriod.');
  }
  if (given.encryptionAlgorithm && given.encryptionAlgorithm !== keyAlgorithmOf(complete)) {
    const text = 'is overridden by the feature gate PublicKeysECDSA.';
    cluster.warn('config-no-effect', 'encryptionAlgorithm', text, 'Remove the gate.');
  }
}

/** Without a version, a gate of any supported release passes. */
export function checkCluster(cluster: Cluster, version: string | undefined): void {
  warnIfNewer(cluster, version);
  checkFeatureGates(cluster, version);
  checkEtcd(cluster);
  checkCertificates(cluster);
  checkNetworking(cluster);
  checkComponents(cluster, version);
}
