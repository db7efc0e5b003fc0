// A kubelet service as Kubespray and minikube supply one, with files of its own.
import type { Host } from '../../lab/host.ts';

export const OWN_CONFIG = '/etc/kubernetes/kubelet-config.yaml';
export const OWN_ENV = '/etc/kubernetes/kubelet.env';
export const OWN_UNIT = '/etc/systemd/system/kubelet.service';

export function ownKubeletFiles(cgroupDriver: string, flags = '') {
  const config = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    authentication: { x509: { clientCAFile: '/etc/kubernetes/pki/ca.crt' } },
    staticPodPath: '/etc/kubernetes/manifests',
    clusterDNS: ['10.96.0.10'],
    clusterDomain: 'cluster.local',
    cgroupDriver,
    maxPods: 77,
  };
  return {
    [OWN_CONFIG]: JSON.stringify(config),
    [OWN_ENV]: `KUBELET_ARGS="--kubeconfig=/etc/kubernetes/kubelet.conf \\\n--config=${OWN_CONFIG} ${flags}"\n`,
  };
}

export const ownUnit = `[Service]
EnvironmentFile=-${OWN_ENV}
ExecStart=/usr/bin/kubelet \\
  $KUBELET_ARGS
Restart=always
RestartSec=10s

[Install]
WantedBy=multi-user.target
`;

/** /usr/local/bin comes first on the PATH, so real kubeadm is then only at /usr/bin/kubeadm. */
export function linkAsKubeadm(host: Host): Promise<string> {
  return host.must('ln -s nodeboot /usr/local/bin/kubeadm');
}
