// Keys and signing requests for an external CA. Existing keys are reused, so the command also serves for renewal.
import type { KeyObject } from 'node:crypto';
import { checkOutputFile, type OutputKind } from '../../host/output-file.ts';
import { refused } from '../../model/failure.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { keyAlgorithmOf } from '../../model/releases.ts';
import type { Identity } from '../../pki/certificate.ts';
import {
  KUBECONFIGS,
  LEAVES,
  pairPaths,
  SECRET_MODE,
  type KubeconfigEntry,
  type LeafEntry,
} from '../../pki/inventory.ts';
import { certificateRequest, sameRequest } from '../../pki/issue.ts';
import { privateKeyPem, readPrivateKey } from '../../pki/keys.ts';
import { embedded, inspectKubeconfig, writeKubeconfig } from '../../pki/kubeconfig.ts';
import type { FilesContext } from '../context.ts';
import { identityFor } from './kubelet-client.ts';

export interface Request {
  name: string;
  /** The CA that is to sign it. */
  authority: string;
  path: string;
  changed: boolean;
}

interface Subject extends Omit<Request, 'changed'> {
  identity: Identity;
  key: KeyObject | undefined;
  storeKey(key: KeyObject): Promise<unknown>;
}

const REQUEST: OutputKind = {
  name: 'a signing request',
  matches: (start) =>
    /^-----BEGIN CERTIFICATE REQUEST-----[^-]+-----END CERTIFICATE REQUEST-----\s*$/.test(start.toString()),
};

function presentKey(path: string, pem: string | undefined): KeyObject {
  const key = readPrivateKey(pem);
  if (!key) throw refused('key-unreadable', `${path} already exists, but contains no readable private key.`);
  return key;
}

async function leafSubject(context: FilesContext, entry: LeafEntry): Promise<Subject> {
  const { host, settings } = context;
  const { keyPath } = pairPaths(settings.cluster.certificatesDir, entry);
  const keyPem = await host.files.read(keyPath);
  return {
    name: entry.name,
    authority: entry.authority,
    path: keyPath.replace(/key$/, 'csr'),
    identity: identityFor(context, entry),
    key: keyPem === undefined ? undefined : presentKey(keyPath, keyPem),
    storeKey: (key) => host.files.write(keyPath, privateKeyPem(key), SECRET_MODE),
  };
}

async function kubeconfigSubject(
  { host, settings, kubeconfigDir }: FilesContext,
  entry: KubeconfigEntry,
): Promise<Subject> {
  const path = kubeconfigPath(entry.name, kubeconfigDir);
  const stored = await inspectKubeconfig(host.files, path);
  const identity = entry.identity(settings);
  const content = { server: entry.server(settings), clusterName: settings.cluster.clusterName };
  return {
    name: `${entry.name}.conf`,
    authority: 'ca',
    path: `${path}.csr`,
    identity,
    key: stored && presentKey(path, stored.keyPem),
    storeKey: (key) => {
      const user = embedded(undefined, privateKeyPem(key));
      return writeKubeconfig(host.files, path, { ...content, userName: identity.commonName, user });
    },
  };
}

async function writeRequest(context: FilesContext, subject: Subject): Promise<Request> {
  const { name, authority, path } = subject;
  const key = subject.key ?? (await context.keys.take(keyAlgorithmOf(context.settings.cluster)));
  if (!subject.key) await subject.storeKey(key);
  const content = certificateRequest(subject.identity, key);
  const changed = !sameRequest((await context.host.files.read(path)) ?? '', content);
  if (changed) await context.host.files.writeAsCaller(path, content, SECRET_MODE);
  return { name, authority, path, changed };
}

/** As in kubeadm, this includes etcd's requests even if etcd is external. */
export async function writeRequests(context: FilesContext, { force = false } = {}): Promise<Request[]> {
  // Everything is checked before the first write, so that a refusal leaves the disk unchanged.
  const subjects = await Promise.all([
    ...LEAVES.map((entry) => leafSubject(context, entry)),
    ...KUBECONFIGS.map((entry) => kubeconfigSubject(context, entry)),
  ]);
  for (const { path } of subjects) await checkOutputFile(context.host.files, path, REQUEST, force);
  return Promise.all(subjects.map((subject) => writeRequest(context, subject)));
}
