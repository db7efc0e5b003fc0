import * as z from 'zod';
import * as value from './values.ts';
import { fields } from './values.ts';

const extraArgs = value.argumentList.describe('Flags to add. One with the name of a default flag replaces it.');

const extraEnvs = z
  .array(
    z.strictObject({
      name: value.text.regex(/^[ -<>-~]+$/, 'must be the name of a variable, without ='),
      value: value.text.optional(),
      valueFrom: z.looseObject({}).optional(),
    }),
  )
  .describe('Environment variables to add.');

const extraVolumes = z
  .array(
    z.strictObject({
      name: value.text.regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, 'must be lower-case letters, digits and -'),
      hostPath: value.absolutePath,
      mountPath: value.absolutePath,
      readOnly: value.flag.optional(),
      pathType: z
        .enum(['DirectoryOrCreate', 'Directory', 'FileOrCreate', 'File', 'Socket', 'CharDevice', 'BlockDevice'])
        .optional(),
    }),
  )
  .describe('Host paths to mount. One with the name of a default volume replaces it.');

const component = { extraArgs, extraVolumes, extraEnvs };

const image = {
  imageRepository: value.imageRepository.describe("Where to pull this image from, if not from the cluster's registry."),
  imageTag: value.imageTag.describe('Overrides the default tag for the Kubernetes version.'),
};

const alternativeNames = z.array(value.alternativeName).describe('More names and addresses for the certificate.');

export const clusterSchema = fields({
  clusterName: value.text.describe("The cluster's name in kubeconfigs."),
  kubernetesVersion: value.text.describe("The control plane's version. By default, the installed kubelet's."),
  controlPlaneEndpoint: value.endpoint.describe(
    'A stable address for the API. Required for more than one control plane.',
  ),
  certificatesDir: value.absolutePath.describe('Where certificates and keys are kept.'),
  imageRepository: value.imageRepository.describe('Where images are pulled from.'),
  encryptionAlgorithm: z
    .enum(['RSA-2048', 'RSA-3072', 'RSA-4096', 'ECDSA-P256', 'ECDSA-P384'])
    .describe('The type of keys to generate.'),
  certificateValidityPeriod: value.positiveDuration.describe('The lifetime of certificates other than CAs.'),
  caCertificateValidityPeriod: value.positiveDuration.describe('The lifetime of CA certificates.'),
  featureGates: z
    .record(value.text, value.flag)
    .describe("kubeadm's feature gates. Set a component's gates in its extraArgs."),
  networking: fields({
    serviceSubnet: value.subnets.describe('The range for Services, or one of each family joined by a comma.'),
    podSubnet: value.subnets.describe('The range for pods, or one of each family joined by a comma.'),
    dnsDomain: value.dnsName.describe('The domain of Services.'),
  }),
  etcd: fields({
    local: fields({
      ...image,
      dataDir: value.absolutePath,
      extraArgs,
      extraEnvs,
      serverCertSANs: alternativeNames,
      peerCertSANs: alternativeNames,
    }).describe('A member on each control plane. This is the default.'),
    external: z
      .strictObject({
        endpoints: z.array(value.url),
        httpEndpoints: z.array(value.url).describe('Where etcd serves HTTP, if not at its endpoints.').optional(),
        caFile: value.absolutePath.optional(),
        certFile: value.absolutePath.optional(),
        keyFile: value.absolutePath.optional(),
      })
      .describe('An etcd cluster that you run yourself.'),
  }),
  apiServer: fields({ ...component, certSANs: alternativeNames }),
  controllerManager: fields(component),
  scheduler: fields(component),
  dns: fields({ ...image, disabled: value.flag.describe('Do not install CoreDNS.') }),
  proxy: fields({ disabled: value.flag.describe('Do not install kube-proxy.') }),
});

export type ClusterDocument = z.infer<typeof clusterSchema>;
