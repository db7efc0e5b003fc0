import type { Host } from '../../host/host.ts';
import type { KubeClient } from '../../kube/client.ts';
import { fetchUploadedCerts, type UploadedCerts } from '../../kube/uploaded-certs.ts';
import type { ClusterConfiguration } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { advice, command } from '../../model/remedy.ts';
import { AUTHORITIES, pairPaths, usesAuthority } from '../../pki/inventory.ts';

async function absent({ files }: Host, paths: string[]): Promise<string[]> {
  const present = await Promise.all(paths.map((path) => files.exists(path)));
  return paths.filter((_path, index) => !present[index]);
}

/**
 * Downloads the files that all control planes share. A host that already has them needs no download, so an expired
 * upload does not block a second attempt.
 */
export async function sharedCertsDue(
  host: Host,
  cluster: ClusterConfiguration,
  key: string | undefined,
  api: () => Promise<KubeClient>,
): Promise<UploadedCerts> {
  const { certificatesDir, etcd } = cluster;
  const pairs = Object.values(AUTHORITIES)
    .filter(({ name }) => usesAuthority(cluster, name))
    .map((authority) => pairPaths(certificatesDir, authority));
  const external = [etcd.external?.caFile, etcd.external?.certFile, etcd.external?.keyFile].flatMap(
    (path) => path || [],
  );
  const missing = await absent(host, [
    ...pairs.map(({ certPath }) => certPath),
    `${certificatesDir}/sa.key`,
    `${certificatesDir}/sa.pub`,
    ...external,
  ]);
  // A CA without its key counts as external, so a missing key is downloaded if possible but not required.
  const keyless = await absent(
    host,
    pairs.map(({ keyPath }) => keyPath),
  );
  if (key !== undefined && missing.length + keyless.length > 0) return fetchUploadedCerts(await api(), cluster, key);
  if (missing.length === 0) return [];
  throw refused(
    'shared-certs-missing',
    'A control plane needs the files that all control planes share, and this host lacks some.',
    {
      evidence: [{ source: 'missing', lines: missing }],
      remedies: [
        command(
          'Join with --certificate-key and the key that this prints on a control plane:',
          ...'nodeboot init phase upload-certs --upload-certs'.split(' '),
        ),
        advice("Or copy the files from a control plane, with the CAs' keys."),
      ],
    },
  );
}
