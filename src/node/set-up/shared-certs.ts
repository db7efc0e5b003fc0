import type { Host } from '../../host/host.ts';
import type { KubeClient } from '../../kube/client.ts';
import { fetchUploadedCerts, type UploadedCerts } from '../../kube/uploaded-certs.ts';
import type { ClusterConfiguration } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { advice, command } from '../../model/remedy.ts';
import { AUTHORITIES, pairPaths, usesAuthority } from '../../pki/inventory.ts';

/**
 * Downloads the files that all control planes share. A host that already has them needs no download, so an expired
 * upload does not block a second attempt.
 */
export async function fetchMissingSharedCerts(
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
  const required = [
    ...pairs.map(({ certPath }) => certPath),
    `${certificatesDir}/sa.key`,
    `${certificatesDir}/sa.pub`,
    ...external,
  ];
  // A CA without its key counts as external, so a missing key is downloaded if possible but not required.
  const wanted = [...required, ...pairs.map(({ keyPath }) => keyPath)];
  const present = await host.files.existing(wanted);
  if (key !== undefined && present.length < wanted.length) return fetchUploadedCerts(await api(), cluster, key);
  const missing = required.filter((path) => !present.includes(path));
  if (missing.length === 0) return [];
  const cause = 'A control plane needs the files that all control planes share, and this host lacks some.';
  throw refused('shared-certs-missing', cause, {
    evidence: [{ source: 'missing', lines: missing }],
    remedies: [
      command(
        'Join with --certificate-key and the key that this prints on a control plane:',
        ...'nodeboot init phase upload-certs --upload-certs'.split(' '),
      ),
      advice("Or copy the files from a control plane, with the CAs' keys."),
    ],
  });
}
