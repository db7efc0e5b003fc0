// What the four static pods have in common.
import type { EnvVar, Pod, Probe } from 'kubernetes-types/core/v1';
import type { ControlPlaneSettings, ExtraVolume } from '../../src/model/config.ts';
import { milliseconds } from '../../src/model/duration.ts';
import type { StaticPodName } from '../../src/model/paths.ts';
import { releaseOf } from '../../src/model/releases.ts';
import { mergeByName } from '../command-line.ts';
import { imageOf } from '../images.ts';

/** What the manifests take from the host and not from the settings. */
export interface PodFacts {
  /** Asks for the pod as nodeboot 0.1.0 wrote it, to recognise its files. */
  isEarlierForm?: boolean;
  /** Those of `TRUST_STORE_DIRS` that exist. */
  trustStoreDirs: string[];
  externalCa: boolean;
  /** The default one is absent and cannot be created, as on Flatcar and Fedora CoreOS. */
  lacksFlexVolumeDir?: boolean;
}

export interface Probes {
  /** Without one, the kubelet probes the node's own address. */
  host?: string;
  port: number;
  scheme: 'HTTP' | 'HTTPS';
  liveness: string;
  readiness?: string;
  startup: string;
}

interface PodParts {
  name: StaticPodName;
  flags: string[];
  env: EnvVar[];
  requests: Record<string, string>;
  /** In the order in which they are mounted. */
  mounts: ExtraVolume[];
  probes: Probes;
  annotations?: Record<string, string>;
}

export const PROBE_PORT = 'probe-port';
const PROBE_PERIOD_SECONDS = 10;
/** The value of the class `system-node-critical`, which a static pod cannot look up. */
const NODE_CRITICAL_PRIORITY = 2_000_001_000;

export function directoryMount(name: string, path: string, { readOnly = true } = {}): ExtraVolume {
  return { name, hostPath: path, mountPath: path, readOnly, pathType: 'DirectoryOrCreate' };
}

function probesOf(
  { host, port, scheme, ...paths }: Probes,
  { cluster, timeouts }: ControlPlaneSettings,
): Record<'livenessProbe' | 'readinessProbe' | 'startupProbe', Probe | undefined> {
  const target = { host, port: releaseOf(cluster.kubernetesVersion).namedProbePorts ? PROBE_PORT : port, scheme };
  const probe = (path: string, timing: Probe): Probe => ({
    httpGet: { ...target, path },
    timeoutSeconds: 15,
    ...timing,
  });
  const slow = { initialDelaySeconds: PROBE_PERIOD_SECONDS, periodSeconds: PROBE_PERIOD_SECONDS };
  const startupTries = Math.ceil(milliseconds(timeouts.controlPlaneComponentHealthCheck) / 1000 / PROBE_PERIOD_SECONDS);
  return {
    livenessProbe: probe(paths.liveness, { ...slow, failureThreshold: 8 }),
    readinessProbe: paths.readiness ? probe(paths.readiness, { periodSeconds: 1, failureThreshold: 3 }) : undefined,
    startupProbe: probe(paths.startup, { ...slow, failureThreshold: startupTries }),
  };
}

/** The one default of the API that kubeadm writes out. */
function withApiVersion(variable: EnvVar): EnvVar {
  const fieldRef = variable.valueFrom?.fieldRef;
  return fieldRef ? { ...variable, valueFrom: { fieldRef: { apiVersion: 'v1', ...fieldRef } } } : variable;
}

export function componentPod(settings: ControlPlaneSettings, parts: PodParts): Pod {
  const { name, mounts, probes } = parts;
  const { namedProbePorts } = releaseOf(settings.cluster.kubernetesVersion);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      namespace: 'kube-system',
      labels: { component: name, tier: 'control-plane' },
      annotations: parts.annotations,
    },
    spec: {
      containers: [
        {
          name,
          image: imageOf(settings.cluster, name),
          imagePullPolicy: 'IfNotPresent',
          command: [name, ...parts.flags],
          env: parts.env.length > 0 ? parts.env.map(withApiVersion) : undefined,
          ports: namedProbePorts ? [{ name: PROBE_PORT, containerPort: probes.port, protocol: 'TCP' }] : undefined,
          ...probesOf(probes, settings),
          resources: { requests: parts.requests },
          volumeMounts: mounts.map((mount) => ({
            name: mount.name,
            mountPath: mount.mountPath,
            readOnly: mount.readOnly || undefined,
          })),
        },
      ],
      hostNetwork: true,
      priority: NODE_CRITICAL_PRIORITY,
      priorityClassName: 'system-node-critical',
      securityContext: { seccompProfile: { type: 'RuntimeDefault' } },
      volumes: mergeByName(mounts).map((mount) => ({
        name: mount.name,
        hostPath: { path: mount.hostPath, type: mount.pathType ?? '' },
      })),
    },
    status: {},
  };
}
