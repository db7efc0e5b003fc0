import { join } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import { familyOf, joinHostPort } from '../../src/model/addresses.ts';
import { argumentValue } from '../../src/model/arguments.ts';
import type { ClusterConfiguration, ControlPlaneSettings } from '../../src/model/config.ts';
import { targetOf } from '../../src/model/proxy.ts';
import { releaseOf } from '../../src/model/releases.ts';
import { commandFlags, mergeByName, type Flags } from '../command-line.ts';
import { imageTagOf } from '../images.ts';
import { componentPod, directoryMount, type Probes } from './pod.ts';

const CLIENT_PORT = 2379;
const PEER_PORT = 2380;
const METRICS_PORT = 2381;

function loopbackOf({ localAPIEndpoint }: ControlPlaneSettings): string {
  return familyOf(localAPIEndpoint.advertiseAddress) === 6 ? '::1' : '127.0.0.1';
}

export function etcdLoopbackUrl(settings: ControlPlaneSettings): string {
  return `https://${joinHostPort(loopbackOf(settings), CLIENT_PORT)}`;
}

/** etcd 3.6 renamed its experimental flags. A tag that names no version is assumed to be the release's own etcd. */
function versionedFlags(cluster: ClusterConfiguration): Flags {
  const minorOf = (tag: string): string | undefined => /^v?3\.(\d+)/.exec(tag)?.[1];
  const minor = Number(minorOf(imageTagOf(cluster, 'etcd')) ?? minorOf(releaseOf(cluster.kubernetesVersion).etcd));
  return minor >= 6
    ? { 'feature-gates': 'InitialCorruptCheck=true', 'watch-progress-notify-interval': '5s' }
    : { 'experimental-initial-corrupt-check': 'true', 'experimental-watch-progress-notify-interval': '5s' };
}

function probesAt(metricsUrls: string, fallback: string): Probes {
  const [first = ''] = metricsUrls.split(',');
  const url = new URL(URL.canParse(first) && first.startsWith('http') ? first : fallback);
  const scheme = url.protocol === 'https:' ? 'HTTPS' : 'HTTP';
  const port = /:\d+\/?$/.test(first) ? targetOf(url).port : METRICS_PORT;
  return { host: targetOf(url).host, port, scheme, liveness: '/livez', readiness: '/readyz', startup: '/readyz' };
}

/** `initialCluster` is etcd's own `name=url,name=url`, for a member that joins those that exist. */
export function etcdPod(settings: ControlPlaneSettings, initialCluster?: string): Pod {
  const { cluster, node, localAPIEndpoint } = settings;
  const { local } = cluster.etcd;
  if (!local) throw new Error('External etcd has no static pod');
  const certificates = join(cluster.certificatesDir, 'etcd');
  const clientUrl = `https://${joinHostPort(localAPIEndpoint.advertiseAddress, CLIENT_PORT)}`;
  const peerUrl = `https://${joinHostPort(localAPIEndpoint.advertiseAddress, PEER_PORT)}`;
  const metricsUrl = `http://${joinHostPort(loopbackOf(settings), METRICS_PORT)}`;
  const flags: Flags = {
    name: node.name,
    'data-dir': local.dataDir,
    'snapshot-count': '10000',
    'listen-client-urls': `${etcdLoopbackUrl(settings)},${clientUrl}`,
    'advertise-client-urls': clientUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'listen-metrics-urls': metricsUrl,
    'initial-cluster': initialCluster ?? `${node.name}=${peerUrl}`,
    'initial-cluster-state': initialCluster && 'existing',
    'client-cert-auth': 'true',
    'cert-file': join(certificates, 'server.crt'),
    'key-file': join(certificates, 'server.key'),
    'trusted-ca-file': join(certificates, 'ca.crt'),
    'peer-client-cert-auth': 'true',
    'peer-cert-file': join(certificates, 'peer.crt'),
    'peer-key-file': join(certificates, 'peer.key'),
    'peer-trusted-ca-file': join(certificates, 'ca.crt'),
    ...versionedFlags(cluster),
  };
  return componentPod(settings, {
    name: 'etcd',
    flags: commandFlags(flags, local.extraArgs, cluster.kubernetesVersion),
    env: mergeByName(local.extraEnvs),
    requests: { cpu: '100m', memory: '100Mi' },
    mounts: [
      directoryMount('etcd-data', local.dataDir, { readOnly: false }),
      directoryMount('etcd-certs', certificates, { readOnly: false }),
    ],
    probes: probesAt(argumentValue(local.extraArgs, 'listen-metrics-urls') ?? metricsUrl, metricsUrl),
    annotations: { 'kubeadm.kubernetes.io/etcd.advertise-client-urls': clientUrl },
  });
}
