import { dig, digString, isObject, tryParseJson } from '../model/json.ts';
import type { Labels, RuntimeSettings } from './types.ts';

const DEFAULT_REGISTRY_DIRS = '/etc/containerd/certs.d:/etc/docker/certs.d';

function text(value: unknown, ...keys: string[]): string | undefined {
  return digString(value, ...keys) || undefined;
}

function strings(value: unknown): string[] {
  return [value].flat().filter((item): item is string => typeof item === 'string' && item !== '');
}

/** Reads the `info` of a verbose Status reply. Runtimes other than containerd report only the sandbox image. */
export function parseSettings(info: Labels): RuntimeSettings {
  const config = tryParseJson(info['config'] ?? '');
  const handler = text(config, 'containerd', 'defaultRuntimeName');
  const runtime = dig(config, 'containerd', 'runtimes', handler ?? '');
  const isRunc = text(runtime, 'runtimeType') === 'io.containerd.runc.v2';
  const systemdCgroup = dig(runtime, 'options', 'SystemdCgroup') === true;
  const cniBinDirs = strings([dig(config, 'cni', 'binDir'), dig(config, 'cni', 'binDirs')].flat());
  const registry = dig(config, 'registry');
  const mayHaveMirrors = !isObject(registry) || Object.keys(dig(registry, 'mirrors') ?? {}).length > 0;
  return {
    cgroupDriver: isRunc ? (systemdCgroup ? 'systemd' : 'cgroupfs') : undefined,
    sandboxImage: text(config, 'sandboxImage'),
    root: text(config, 'containerdRootDir'),
    snapshotter: text(runtime, 'snapshotter') ?? text(config, 'containerd', 'snapshotter'),
    cniBinDirs: cniBinDirs.length > 0 ? cniBinDirs : undefined,
    cniConfDir: text(config, 'cni', 'confDir'),
    handler,
    runtimeBinary: isRunc ? (text(runtime, 'options', 'BinaryName') ?? 'runc') : undefined,
    registryDirs: mayHaveMirrors ? undefined : strings(text(registry, 'configPath')?.split(':')),
    selinux: dig(config, 'enableSelinux') === true || undefined,
  };
}

/** Adds the image settings from `containerd config dump`, unless that describes another instance. */
export function withDumpedSettings(settings: RuntimeSettings, dump: unknown): RuntimeSettings {
  const images = dig(dump, 'plugins', 'io.containerd.cri.v1.images');
  if (!images || text(dump, 'root') !== settings.root) return settings;
  const hasMirrors = Object.keys(dig(images, 'registry', 'mirrors') ?? {}).length > 0;
  const registryDirs = [
    text(images, 'registry', 'config_path') ?? DEFAULT_REGISTRY_DIRS,
    text(dump, 'plugins', 'io.containerd.transfer.v1.local', 'config_path'),
  ].flatMap((list) => strings(list?.split(':')));
  return {
    ...settings,
    sandboxImage: text(images, 'pinned_images', 'sandbox'),
    snapshotter: settings.snapshotter ?? text(images, 'snapshotter'),
    registryDirs: hasMirrors ? undefined : registryDirs,
    isFromFiles: true,
  };
}
