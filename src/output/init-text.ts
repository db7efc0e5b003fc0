import { kubeconfigPath } from '../model/paths.ts';

export interface InitSummary {
  program: string;
  wasSetUp: boolean;
  /** The pod network is the bridge, so no node can join yet. */
  isOneNode?: boolean;
  worker?: string;
  controlPlane?: string;
  sharesCertificates: boolean;
}

function indented(...lines: string[]): string {
  return lines.map((line) => `  ${line}`).join('\n');
}

export function joinText({ program, worker, controlPlane, sharesCertificates }: InitSummary): string {
  if (!worker) {
    return `This init has no valid bootstrap token. To create one and print a join command, run:\n\n${indented(`${program} token create --print-join-command`)}`;
  }
  // Scripts take the word after any `--certificate-key` for the key, so only the command may have that.
  const how = sharesCertificates
    ? 'To join another control plane, run this on it as root within two hours.\nKeep the certificate key secret: it decrypts the CA keys.'
    : `To join another control plane, run \`${program} init phase upload-certs --upload-certs\` here. Then run this on the new\nhost as root, adding the certificate key that it printed:`;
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
    ...(summary.isOneNode
      ? [
          'The bridge network is for one node. Before you add another, install a CNI add-on:',
          indented(`${summary.program} reconfigure --pod-network FILE`),
        ]
      : []),
    joinText(summary),
  ].join('\n\n');
}
