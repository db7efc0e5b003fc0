import { kubeconfigPath } from '../model/paths.ts';

export interface InitSummary {
  wasSetUp: boolean;
  worker?: string;
  controlPlane?: string;
  sharesCertificates: boolean;
}

function indented(...lines: string[]): string {
  return lines.map((line) => `  ${line}`).join('\n');
}

export function joinText({ worker, controlPlane, sharesCertificates }: InitSummary): string {
  if (!worker) {
    return `This init has no valid bootstrap token. To create one and print a join command, run:\n\n${indented('nodeboot token create --print-join-command')}`;
  }
  const how = sharesCertificates
    ? 'To join another control plane, run this on it as root within two hours.\nKeep the certificate key secret: it decrypts the CA keys.'
    : 'To join another control plane, run `nodeboot init phase upload-certs --upload-certs` here. Then run this on the new\nhost as root, adding --certificate-key with the key that it printed:';
  // The worker's command comes last, where scripts look for kubeadm's.
  return [
    ...(controlPlane ? [how, indented(controlPlane)] : []),
    'To join a worker, run this on it as root:',
    indented(worker),
  ].join('\n\n');
}

export function initText(summary: InitSummary): string {
  return [
    `\n${summary.wasSetUp ? 'This control plane is already set up.' : 'The control plane is running.'} To use the cluster:`,
    indented(`export KUBECONFIG=${kubeconfigPath('admin')}`),
    joinText(summary),
  ].join('\n\n');
}
