import { join } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import { joinHostPort } from '../../src/model/addresses.ts';
import { argumentValue } from '../../src/model/arguments.ts';
import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { commandFlags, mergeByName, proxyEnv, type Flags } from '../command-line.ts';
import { etcdLoopbackUrl } from './etcd.ts';
import { certificateMounts, externalEtcdMounts } from './mounts.ts';
import { componentPod, type PodFacts } from './pod.ts';

function etcdFlags(settings: ControlPlaneSettings): Flags {
  const { etcd, certificatesDir } = settings.cluster;
  if (etcd.external) {
    const { endpoints, caFile, certFile, keyFile } = etcd.external;
    const client = certFile && keyFile ? { 'etcd-certfile': certFile, 'etcd-keyfile': keyFile } : {};
    return { 'etcd-servers': endpoints.join(','), 'etcd-cafile': caFile || undefined, ...client };
  }
  return {
    'etcd-servers': argumentValue(etcd.local?.extraArgs, 'advertise-client-urls') ?? etcdLoopbackUrl(settings),
    'etcd-cafile': join(certificatesDir, 'etcd/ca.crt'),
    'etcd-certfile': join(certificatesDir, 'apiserver-etcd-client.crt'),
    'etcd-keyfile': join(certificatesDir, 'apiserver-etcd-client.key'),
  };
}

export function apiServerPod(settings: ControlPlaneSettings, facts: PodFacts): Pod {
  const { cluster } = settings;
  const { advertiseAddress, bindPort } = settings.localAPIEndpoint;
  const { extraArgs, extraEnvs, extraVolumes } = cluster.apiServer;
  const pki = (file: string): string => join(cluster.certificatesDir, file);
  const flags: Flags = {
    'advertise-address': advertiseAddress,
    'secure-port': String(bindPort),
    'tls-cert-file': pki('apiserver.crt'),
    'tls-private-key-file': pki('apiserver.key'),
    'client-ca-file': pki('ca.crt'),
    'allow-privileged': 'true',
    // The API server refuses the two together.
    'authorization-mode': argumentValue(extraArgs, 'authorization-config') === undefined ? 'Node,RBAC' : undefined,
    'enable-admission-plugins': 'NodeRestriction',
    'enable-bootstrap-token-auth': 'true',
    'kubelet-client-certificate': pki('apiserver-kubelet-client.crt'),
    'kubelet-client-key': pki('apiserver-kubelet-client.key'),
    'kubelet-preferred-address-types': 'InternalIP,ExternalIP,Hostname',
    'proxy-client-cert-file': pki('front-proxy-client.crt'),
    'proxy-client-key-file': pki('front-proxy-client.key'),
    'requestheader-allowed-names': 'front-proxy-client',
    'requestheader-client-ca-file': pki('front-proxy-ca.crt'),
    'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
    'requestheader-group-headers': 'X-Remote-Group',
    'requestheader-username-headers': 'X-Remote-User',
    'service-account-issuer': `https://kubernetes.default.svc.${cluster.networking.dnsDomain}`,
    'service-account-key-file': pki('sa.pub'),
    'service-account-signing-key-file': pki('sa.key'),
    'service-cluster-ip-range': cluster.networking.serviceSubnet,
    ...etcdFlags(settings),
  };
  const certificates = certificateMounts(cluster, facts);
  return componentPod(settings, {
    name: 'kube-apiserver',
    flags: commandFlags(flags, extraArgs, cluster.kubernetesVersion),
    env: mergeByName(proxyEnv(settings), extraEnvs),
    requests: { cpu: '250m' },
    mounts: mergeByName(certificates, externalEtcdMounts(cluster, certificates), extraVolumes),
    probes: {
      host: advertiseAddress,
      port: bindPort,
      scheme: 'HTTPS',
      liveness: '/livez',
      readiness: '/readyz',
      startup: '/livez',
    },
    annotations: {
      'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint': joinHostPort(advertiseAddress, bindPort),
    },
  });
}
