// The controller manager and the scheduler: two clients of the API server that elect a leader.
import { join } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import { argumentValue } from '../../src/model/arguments.ts';
import type { Component, ControlPlaneSettings, ExtraVolume } from '../../src/model/config.ts';
import { kubeconfigPath, type KubeconfigName } from '../../src/model/paths.ts';
import { releaseOf } from '../../src/model/releases.ts';
import { commandFlags, mergeByName, proxyEnv, type Flags } from '../command-line.ts';
import { certificateMounts, kubeconfigMount } from './mounts.ts';
import { componentPod, directoryMount, type PodFacts, type Probes } from './pod.ts';

const BIND_ADDRESS = '127.0.0.1';
export const FLEX_VOLUME = 'flexvolume-dir';
export const FLEX_VOLUME_DIR = '/usr/libexec/kubernetes/kubelet-plugins/volume/exec';

/** With the default burst of 30, the controller manager spends seconds of its first start in its own rate limit. */
export const API_BURST_FLAG = '--kube-api-burst=300';

function commonFlags(name: KubeconfigName): Flags {
  return {
    'bind-address': BIND_ADDRESS,
    'leader-elect': 'true',
    kubeconfig: kubeconfigPath(name),
    'authentication-kubeconfig': kubeconfigPath(name),
    'authorization-kubeconfig': kubeconfigPath(name),
  };
}

function listener({ extraArgs }: Component, defaultPort: number): Pick<Probes, 'host' | 'port' | 'scheme'> {
  const port = Number(argumentValue(extraArgs, 'secure-port')) || defaultPort;
  const address = argumentValue(extraArgs, 'bind-address') ?? BIND_ADDRESS;
  return { host: ['0.0.0.0', '::'].includes(address) ? undefined : address, port, scheme: 'HTTPS' };
}

function flexVolumeMount(path: string, { lacksFlexVolumeDir }: PodFacts): ExtraVolume {
  const hostPath = lacksFlexVolumeDir && path === FLEX_VOLUME_DIR ? path.replace('/usr/', '/opt/') : path;
  return { ...directoryMount(FLEX_VOLUME, path, { readOnly: false }), hostPath };
}

export function controllerManagerPod(settings: ControlPlaneSettings, facts: PodFacts): Pod {
  const { cluster } = settings;
  const { extraArgs, extraEnvs, extraVolumes } = cluster.controllerManager;
  const { podSubnet, serviceSubnet } = cluster.networking;
  const pki = (file: string): string => join(cluster.certificatesDir, file);
  const flags: Flags = {
    ...commonFlags('controller-manager'),
    'cluster-name': cluster.clusterName,
    controllers: '*,bootstrapsigner,tokencleaner',
    'client-ca-file': pki('ca.crt'),
    'root-ca-file': pki('ca.crt'),
    'requestheader-client-ca-file': pki('front-proxy-ca.crt'),
    'cluster-signing-cert-file': facts.externalCa ? '' : pki('ca.crt'),
    'cluster-signing-key-file': facts.externalCa ? '' : pki('ca.key'),
    'service-account-private-key-file': pki('sa.key'),
    'use-service-account-credentials': 'true',
    ...(podSubnet && {
      'allocate-node-cidrs': 'true',
      'cluster-cidr': podSubnet,
      'service-cluster-ip-range': serviceSubnet,
    }),
  };
  // Last, so that every other flag has the index that a JSON patch written for kubeadm expects.
  const burst = argumentValue(extraArgs, 'kube-api-burst') === undefined ? [API_BURST_FLAG] : [];
  const mountsFlexVolumes = facts.isEarlierForm || releaseOf(cluster.kubernetesVersion).mountsFlexVolumes;
  const flexVolumeDir = argumentValue(extraArgs, 'flex-volume-plugin-dir') ?? FLEX_VOLUME_DIR;
  return componentPod(settings, {
    name: 'kube-controller-manager',
    flags: [...commandFlags(flags, extraArgs, cluster.kubernetesVersion), ...burst],
    env: mergeByName(proxyEnv(settings), extraEnvs),
    requests: { cpu: '200m' },
    mounts: mergeByName(
      certificateMounts(cluster, facts),
      [kubeconfigMount('controller-manager')],
      mountsFlexVolumes ? [flexVolumeMount(flexVolumeDir, facts)] : [],
      extraVolumes,
    ),
    probes: { ...listener(cluster.controllerManager, 10257), liveness: '/healthz', startup: '/healthz' },
  });
}

export function schedulerPod(settings: ControlPlaneSettings): Pod {
  const { scheduler, kubernetesVersion } = settings.cluster;
  const paths = releaseOf(kubernetesVersion).schedulerHasLivez
    ? { liveness: '/livez', readiness: '/readyz', startup: '/livez' }
    : { liveness: '/healthz', startup: '/healthz' };
  return componentPod(settings, {
    name: 'kube-scheduler',
    flags: commandFlags(commonFlags('scheduler'), scheduler.extraArgs, kubernetesVersion),
    env: mergeByName(proxyEnv(settings), scheduler.extraEnvs),
    requests: { cpu: '100m' },
    mounts: mergeByName([kubeconfigMount('scheduler')], scheduler.extraVolumes),
    probes: { ...listener(scheduler, 10259), ...paths },
  });
}
