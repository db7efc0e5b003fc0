// The edits that a ClusterConfiguration can hold: flags, and the host's folders that those need.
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

/** etcd's flags that say who this member is. */
const OF_ONE_MEMBER = /^(name|initial-cluster.*|force-new-cluster)$/;

export function namesThisNode({ localAPIEndpoint }: ControlPlaneSettings, text: string): boolean {
  return replaceAddress(text, localAPIEndpoint.advertiseAddress, '') !== text;
}

function flagsOf(pod: Pod): Argument[] {
  return parseArguments((componentContainer(pod)?.command ?? []).map(String));
}

function withFlags(settings: ControlPlaneSettings, given: Argument[] = [], manifest: PlannedManifest): Argument[] {
  const [generated, edited] = [flagsOf(manifest.generated), flagsOf(manifest.result)];
  const named = (list: Argument[], name: string): Argument[] => list.filter((one) => one.name === name);
  const isShared = ({ name, value }: Argument): boolean =>
    !OF_ONE_MEMBER.test(name) &&
    !namesThisNode(settings, value) &&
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
    return {
      name,
      hostPath: source.path,
      mountPath,
      readOnly: readOnly || undefined,
      pathType: source.type || undefined,
    };
  });
}

/** The host's files and folders that the edits mount. */
export function addedVolumes({ generated, result }: PlannedManifest): ExtraVolume[] {
  const before = hostVolumesOf(generated);
  const volumes = hostVolumesOf(result);
  const isMountedOnce = ({ name }: ExtraVolume): boolean => volumes.filter((one) => one.name === name).length === 1;
  return volumes.filter((volume) => isMountedOnce(volume) && !before.some((one) => sameMeaning(one, volume)));
}

/** Variables and secret flags are left to a patch, since every node and every bootstrap token can read this document. */
export function clusterWithEdits(settings: ControlPlaneSettings, { manifests }: Plan): ClusterConfiguration {
  const { cluster } = settings;
  const edited = <Part extends Component>(component: Part, manifest: PlannedManifest | undefined): Part => {
    if (!manifest) return component;
    const added = addedVolumes(manifest);
    const kept = (component.extraVolumes ?? []).filter(({ name }) => !added.some((one) => one.name === name));
    return {
      ...component,
      extraArgs: withFlags(settings, component.extraArgs, manifest),
      extraVolumes: [...kept, ...added],
    };
  };
  const { local } = cluster.etcd;
  return {
    ...cluster,
    etcd:
      local && manifests.etcd
        ? { local: { ...local, extraArgs: withFlags(settings, local.extraArgs, manifests.etcd) } }
        : cluster.etcd,
    apiServer: edited(cluster.apiServer, manifests['kube-apiserver']),
    controllerManager: edited(cluster.controllerManager, manifests['kube-controller-manager']),
    scheduler: edited(cluster.scheduler, manifests['kube-scheduler']),
  };
}
