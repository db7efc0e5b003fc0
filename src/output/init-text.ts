import { kubeconfigPath } from '../model/paths.ts';

export interface InitSummary {
  wasFinished: boolean;
  worker?: string;
  controlPlane?: string;
  sharesCertificates: boolean;
}

function indented(...lines: string[]): string {
  return lines.map((line) => `  ${line}`).join('\n');
}

export function joinText({ worker, controlPlane, sharesCertificates }: InitSummary): string {
  if (!worker) {
    return `There is no live token from this init. For a join command, run:\n\n${indented('nodeboot token create --print-join-command')}`;
  }
  const how = sharesCertificates
    ? 'To add a control plane within two hours, run this on it as root. The key opens the CAs, so keep it secret:'
    : 'To add a control plane, run `nodeboot init phase upload-certs --upload-certs` here. Then run this on the new\nhost as root, adding --certificate-key with the key that it printed:';
  // The worker's command comes last, where scripts look for kubeadm's.
  return [
    ...(controlPlane ? [how, indented(controlPlane)] : []),
    'To add a worker, run this on it as root:',
    indented(worker),
  ].join('\n\n');
}

export function initText(summary: InitSummary): string {
  return [
    `\n${summary.wasFinished ? 'This control plane was set up already.' : 'The control plane is up.'} To use the cluster:`,
    indented(`export KUBECONFIG=${kubeconfigPath('admin')}`),
    joinText(summary),
  ].join('\n\n');
}
