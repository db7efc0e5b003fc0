// The manual edits that a ClusterConfiguration can express: flags, and the host paths that they need.
import type { Pod } from 'kubernetes-types/core/v1';
import { componentContainer } from '../../diagnosis/checks/pod-command.ts';
import { parseArguments } from '../../model/arguments.ts';
import type {
  Argument,
  ClusterConfiguration,
  Component,
  ControlPlaneSettings,
  ExtraVolume,
} from '../../model/config.ts';
import { sameMeaning } from '../../model/json.ts';
import { maskSecrets } from '../../model/secrets.ts';
import { replaceAddress } from '../moved.ts';
import type { PlannedManifest } from '../plan/manifests.ts';
import type { Plan } from '../plan/plan.ts';

/** The etcd flags that identify one member. */
const PER_MEMBER_FLAGS = /^(name|initial-cluster.*|force-new-cluster)$/;

export function containsNodeAddress({ localAPIEndpoint }: ControlPlaneSettings, text: string): boolean {
  return replaceAddress(text, localAPIEndpoint.advertiseAddress, '') !== text;
}

function flagsOf(pod: Pod): Argument[] {
  return parseArguments((componentContainer(pod)?.command ?? []).map(String));
}

function withFlags(settings: ControlPlaneSettings, given: Argument[] = [], manifest: PlannedManifest): Argument[] {
  const [generated, edited] = [flagsOf(manifest.generated), flagsOf(manifest.result)];
  const named = (list: Argument[], name: string): Argument[] => list.filter((one) => one.name === name);
  const isShared = ({ name, value }: Argument): boolean =>
    !PER_MEMBER_FLAGS.test(name) &&
    !containsNodeAddress(settings, value) &&
    maskSecrets({ name, value }, 'extraArgs').value === value;
  // A configuration's values of one flag are written in sorted order, and the order can matter.
  const isSorted = (list: Argument[]): boolean =>
    list.every(({ value }, index) => (list[index - 1]?.value ?? '') <= value);
  const canExport = (list: Argument[]): boolean => list.every(isShared) && isSorted(list);
  const names = [...new Set([...generated, ...edited].map(({ name }) => name))].filter(
    (name) => !sameMeaning(named(generated, name), named(edited, name)) && canExport(named(edited, name)),
  );
  return [...given.filter(({ name }) => !names.includes(name)), ...edited.filter(({ name }) => names.includes(name))];
}

function hostVolumesOf(pod: Pod): ExtraVolume[] {
  return (componentContainer(pod)?.volumeMounts ?? []).flatMap(({ name, mountPath, readOnly, subPath }) => {
    const source = pod.spec?.volumes?.find((volume) => volume.name === name)?.hostPath;
    if (!source || subPath) return [];
    const pathType = source.type || undefined;
    return { name, hostPath: source.path, mountPath, readOnly: readOnly || undefined, pathType };
  });
}

/** The hostPath volumes that manual edits added. */
export function addedVolumes({ generated, result }: PlannedManifest): ExtraVolume[] {
  const before = hostVolumesOf(generated);
  const volumes = hostVolumesOf(result);
  const isMountedOnce = ({ name }: ExtraVolume): boolean => volumes.filter((one) => one.name === name).length === 1;
  return volumes.filter((volume) => isMountedOnce(volume) && !before.some((one) => sameMeaning(one, volume)));
}

/**
 * Environment variables and secret flags go into a patch, since every node and bootstrap token can read this document.
 */
export function clusterWithEdits(settings: ControlPlaneSettings, { manifests }: Plan): ClusterConfiguration {
  const { cluster } = settings;
  const edited = <Part extends Component>(component: Part, manifest: PlannedManifest | undefined): Part => {
    if (!manifest) return component;
    const added = addedVolumes(manifest);
    const kept = (component.extraVolumes ?? []).filter(({ name }) => !added.some((one) => one.name === name));
    const extraArgs = withFlags(settings, component.extraArgs, manifest);
    return { ...component, extraArgs, extraVolumes: [...kept, ...added] };
  };
  const { local } = cluster.etcd;
  const etcdArgs = local && manifests.etcd && withFlags(settings, local.extraArgs, manifests.etcd);
  return {
    ...cluster,
    etcd: local && etcdArgs ? { local: { ...local, extraArgs: etcdArgs } } : cluster.etcd,
    apiServer: edited(cluster.apiServer, manifests['kube-apiserver']),
    controllerManager: edited(cluster.controllerManager, manifests['kube-controller-manager']),
    scheduler: edited(cluster.scheduler, manifests['kube-scheduler']),
  };
}
