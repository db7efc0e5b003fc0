// The kubelet's certificate store. Filling it before the kubelet starts saves a signing request and a restart.
import { join } from 'node:path';
import type { Files } from '../host/files.ts';
import type { Host } from '../host/host.ts';
import { argumentValue } from '../model/arguments.ts';
import type { NodeRegistration } from '../model/config.ts';
import { kubeconfigPath, KUBELET_DIR, KUBELET_PKI_DIR } from '../model/paths.ts';
import { readCertificate, readCertificates } from './certificate.ts';
import { kubeletIdentity, SECRET_MODE } from './inventory.ts';
import { writeKubeconfig } from './kubeconfig.ts';
import { pairMismatch } from './mismatch.ts';

type Node = Pick<NodeRegistration, 'name' | 'kubeletExtraArgs'>;

/** The store, which the kubelet's `--cert-dir` can move. */
export function kubeletPkiDir(node: Node): string {
  return argumentValue(node.kubeletExtraArgs, 'cert-dir') ?? KUBELET_PKI_DIR;
}

/** The symlink that the kubelet points at each new certificate. Its target holds the certificate and the key. */
export function kubeletClientPem(directory: string): string {
  return join(directory, 'kubelet-client-current.pem');
}

/** Stores the pair as the kubelet does: with a regular file in place of the symlink, it could not rotate it. */
export async function storeKubeletCertificate(
  files: Files,
  certPem: string,
  keyPem: string,
  directory = KUBELET_PKI_DIR,
): Promise<void> {
  const issued = new Date(readCertificate(certPem)?.notBefore ?? 0);
  const path = join(directory, `kubelet-client-${issued.toISOString().slice(0, 19).replace(/\D/g, '-')}.pem`);
  if (directory === KUBELET_PKI_DIR) await files.makeDirectory(KUBELET_DIR, 0o700);
  await files.write(path, `${certPem.trimEnd()}\n${keyPem}`, SECRET_MODE);
  await files.symlink(path, kubeletClientPem(directory));
}

/** The final kubelet.conf, which refers to the store and so stays valid after a rotation. */
export function writeKubeletKubeconfig(
  files: Files,
  { node, ...cluster }: { node: Node; server: string; caPem: string; clusterName: string },
): Promise<boolean> {
  const pem = kubeletClientPem(kubeletPkiDir(node));
  const user = { 'client-certificate': pem, 'client-key': pem };
  const userName = kubeletIdentity(node.name).commonName;
  return writeKubeconfig(files, kubeconfigPath('kubelet'), { ...cluster, userName, user });
}

/** Whether the store holds a certificate that is for this node, from this CA, and valid now. */
export async function hasValidKubeletCertificate(host: Host, node: Node, caPem: string): Promise<boolean> {
  const pem = await host.files.read(kubeletClientPem(kubeletPkiDir(node)));
  const authority = { bundle: readCertificates(caPem), certPath: "the cluster's CA" };
  const expected = { authority, identity: kubeletIdentity(node.name), now: host.clock.now() };
  return pairMismatch({ certPem: pem, keyPem: pem }, expected) === undefined;
}
