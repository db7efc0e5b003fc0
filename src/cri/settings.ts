import { dig, digString, isObject, tryParseJson } from '../model/json.ts';
import type { Labels, RuntimeSettings } from './types.ts';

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
  };
}
