import * as z from 'zod';
import * as value from './values.ts';
import { fields } from './values.ts';

export const taint = z.strictObject({
  key: value.text.refine(value.isQualifiedName, 'must be a name such as example.com/dedicated'),
  value: value.text.refine(value.isLabelValue, 'must be at most 63 letters, digits, -, _ and .').optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
  timeAdded: value.time.optional(),
});

const ignorePreflightErrors = value.words.describe('Checks whose errors become warnings, or "all".');
const skipPhases = value.words.describe('Phases to skip, such as addon/kube-proxy.');
const dryRun = value.flag.describe('Show what would change, and change nothing.');
const patches = fields({ directory: value.text.describe('Holds files named target[suffix][+type].yaml or .json.') });
const criSocket = value.criSocket.describe("The container runtime's socket. By default, it is detected.");
const imagePullSerial = value.flag.describe('Pull one image at a time.');

const timeouts = fields({
  controlPlaneComponentHealthCheck: value.duration,
  kubeletHealthCheck: value.duration,
  kubernetesAPICall: value.duration,
  etcdAPICall: value.duration,
  tlsBootstrap: value.duration,
  discovery: value.duration,
  upgradeManifests: value.duration,
});

const nodeRegistration = fields({
  name: value.nodeName.describe("The Node's name. By default, the host's."),
  criSocket,
  taints: z.array(taint).describe('If unset, a control plane gets the default taint. Write [] for none.'),
  kubeletExtraArgs: value.argumentList.describe("Flags for this node's kubelet."),
  ignorePreflightErrors,
  imagePullPolicy: value.imagePullPolicy,
  imagePullSerial,
});

const localAPIEndpoint = fields({
  advertiseAddress: value.address.describe("This API server's address. By default, that of the default route."),
  bindPort: value.port,
});

const certificateKey = value.certificateKey.describe('Encrypts the certificates that control planes share.');

const nodeFields = { nodeRegistration, skipPhases, patches, timeouts, dryRun };

export const initSchema = fields({
  bootstrapTokens: z.array(
    fields({
      token: value.token.describe('By default, a random one.'),
      description: value.text,
      ttl: value.duration.describe('0 means that it never expires.'),
      expires: value.time,
      usages: z.array(z.enum(['signing', 'authentication'])),
      groups: z.array(value.tokenGroup),
    }),
  ),
  localAPIEndpoint,
  certificateKey,
  ...nodeFields,
});

export const joinSchema = fields({
  caCertPath: value.absolutePath.regex(/\.crt$/, 'must end in .crt').describe("Where to keep the cluster's CA."),
  discovery: fields({
    bootstrapToken: fields({
      token: value.token,
      apiServerEndpoint: value.endpointWithPort,
      caCertHashes: z
        .array(value.caCertHash)
        .describe("Hashes of the cluster CA's public key, as the join command shows them."),
      unsafeSkipCAVerification: value.flag,
    }),
    file: fields({ kubeConfigPath: value.text.describe('The path or https URL of a kubeconfig.') }),
    tlsBootstrapToken: value.token.describe(
      "The token for the kubelet's TLS bootstrap. By default, the discovery token.",
    ),
  }),
  controlPlane: fields({ localAPIEndpoint, certificateKey }).describe('Makes this node a control plane.'),
  ...nodeFields,
});

export const resetSchema = fields({
  certificatesDir: value.absolutePath,
  criSocket,
  cleanupTmpDir: value.flag.describe('Also empty /etc/kubernetes/tmp.'),
  force: value.flag.describe('Do not ask for confirmation.'),
  ignorePreflightErrors,
  unmountFlags: z.array(z.enum(['MNT_FORCE', 'MNT_DETACH', 'MNT_EXPIRE', 'UMOUNT_NOFOLLOW'])),
  skipPhases,
  timeouts,
  dryRun,
});

const upgradeOfNode = {
  certificateRenewal: value.flag,
  etcdUpgrade: value.flag,
  ignorePreflightErrors,
  imagePullPolicy: value.imagePullPolicy,
  imagePullSerial,
  skipPhases,
  patches,
  dryRun,
};

const upgradeTarget = {
  kubernetesVersion: value.text,
  allowExperimentalUpgrades: value.flag,
  allowRCUpgrades: value.flag,
  printConfig: value.flag,
};

export const upgradeSchema = fields({
  apply: fields({ ...upgradeTarget, ...upgradeOfNode, forceUpgrade: value.flag }),
  node: fields(upgradeOfNode),
  plan: fields({ ...upgradeTarget, etcdUpgrade: value.flag, ignorePreflightErrors, skipPhases, dryRun }),
  diff: fields({ kubernetesVersion: value.text, contextLines: z.number().int('must be a whole number') }),
  timeouts,
});

export type InitDocument = z.infer<typeof initSchema>;
export type JoinDocument = z.infer<typeof joinSchema>;
export type ResetDocument = z.infer<typeof resetSchema>;
export type UpgradeDocument = z.infer<typeof upgradeSchema>;
export type RegistrationFields = z.infer<typeof nodeRegistration>;
export type EndpointFields = z.infer<typeof localAPIEndpoint>;
