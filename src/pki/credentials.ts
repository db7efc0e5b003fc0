// Reads the certificates of `inventory.ts` from this node, for the commands that list, check and renew them.
import type { Files } from '../host/files.ts';
import type { ClusterConfiguration } from '../model/config.ts';
import { kubeconfigPath, KUBERNETES_DIR } from '../model/paths.ts';
import { isExternalCa } from './authority.ts';
import { readCertificate, type Certificate } from './certificate.ts';
import { AUTHORITIES, KUBECONFIGS, leavesOf, pairPaths, usesAuthority, type AuthorityName } from './inventory.ts';
import { inspectKubeconfig } from './kubeconfig.ts';

export interface Credential {
  kind: 'authority' | 'leaf' | 'kubeconfig';
  /** The name in `certs` commands: `ca`, `etcd-peer`, `admin.conf`. */
  name: string;
  /** The certificate's file, or the kubeconfig. */
  path: string;
  /** The CA that signs it. A CA names itself. */
  authority: AuthorityName;
  /** Whether that CA's key is kept elsewhere, so that this node cannot renew it. */
  external: boolean;
  /** Absent if the file is missing or has no certificate. */
  certificate?: Certificate;
}

/** Every certificate of a control plane, present or missing, sorted by name. It includes `kubelet.conf`. */
export async function readCredentials(
  files: Files,
  cluster: Pick<ClusterConfiguration, 'certificatesDir' | 'etcd'>,
  kubeconfigDir = KUBERNETES_DIR,
): Promise<Credential[]> {
  const { certificatesDir } = cluster;
  const pathOf = (entry: { file: string }): string => pairPaths(certificatesDir, entry).certPath;
  const read = async (kind: Credential['kind'], name: string, path: string, ca: AuthorityName): Promise<Credential> => {
    const pem = kind === 'kubeconfig' ? (await inspectKubeconfig(files, path))?.certPem : await files.read(path);
    const external = await isExternalCa(files, certificatesDir, ca);
    return { kind, name, path, authority: ca, external, certificate: readCertificate(pem) };
  };
  const authorities = Object.values(AUTHORITIES).filter(({ name }) => usesAuthority(cluster, name));
  const leaves = authorities.flatMap(({ name }) => leavesOf(name));
  const credentials = await Promise.all([
    ...authorities.map((ca) => read('authority', ca.name, pathOf(ca), ca.name)),
    ...leaves.map((leaf) => read('leaf', leaf.name, pathOf(leaf), leaf.authority)),
    ...KUBECONFIGS.map(({ name }) => read('kubeconfig', `${name}.conf`, kubeconfigPath(name, kubeconfigDir), 'ca')),
  ]);
  return credentials.toSorted((one, other) => (one.name < other.name ? -1 : 1));
}
