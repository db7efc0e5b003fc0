// Each edit gives undefined for a file that it cannot change safely.
import { dig } from '../../model/json.ts';
import type { CgroupDriver } from '../../model/remedy.ts';
import { tryParseToml } from '../../model/toml.ts';
import { mapTomlList, removeFromTomlList, setTomlValue } from './toml-edit.ts';

const V2_TABLE = 'io.containerd.grpc.v1.cri';
const V3_TABLE = 'io.containerd.cri.v1.runtime';

export function withCriPlugin(config: string): string | undefined {
  const cri = /^(cri|io\.containerd\.grpc\.v1\.cri|io\.containerd\.cri\.v1\.\w+)$/;
  return removeFromTomlList(config, 'disabled_plugins', cri);
}

/** The full name of one of version 1's plugins, if it is among those that people disable. */
function fullName(plugin: string): string {
  if (/^(aufs|btrfs|devmapper|native|overlayfs|zfs)$/.test(plugin)) return `io.containerd.snapshotter.v1.${plugin}`;
  if (/^(opt|restart|tracing)$/.test(plugin)) return `io.containerd.internal.v1.${plugin}`;
  return plugin === 'cri' ? V2_TABLE : plugin;
}

/** A file of version 1 that has no plugin tables, as version 2, which containerd 1 and 2 both read. */
function asVersion2(config: string): string | undefined {
  if (Object.keys(dig(tryParseToml(config), 'plugins') ?? {}).length > 0) return undefined;
  let text = setTomlValue(config, ['version'], 2);
  for (const key of ['disabled_plugins', 'required_plugins']) {
    text &&= mapTomlList(text, key, fullName);
    const names = [dig(tryParseToml(text ?? ''), key)].flat();
    if (names.some((name) => typeof name === 'string' && !name.includes('.'))) return undefined;
  }
  return text;
}

/** The file in a form whose CRI settings this release reads, and their table. Another version's is silently ignored. */
function editable(config: string, release: string): { text: string; table: string } | undefined {
  const version = dig(tryParseToml(config), 'version') ?? 1;
  if (version !== 1) return { text: config, table: version === 2 ? V2_TABLE : V3_TABLE };
  const text = asVersion2(config);
  if (text !== undefined) return { text, table: V2_TABLE };
  // These releases rename version 1's table, but never move its settings to the plugins that now read them.
  return /^v?2\.[012]\./.test(release) ? undefined : { text: config, table: 'cri' };
}

/** `release` is containerd's version. */
export function withCgroupDriver(
  config: string,
  driver: CgroupDriver,
  handler = 'runc',
  release = '',
): string | undefined {
  const file = editable(config, release);
  if (!file) return undefined;
  const runtime = ['plugins', file.table, 'containerd', 'runtimes', handler];
  // In containerd 1 a runtime's table replaces the built-in one whole, its type included.
  const text = dig(tryParseToml(file.text), ...runtime, 'runtime_type')
    ? file.text
    : setTomlValue(file.text, [...runtime, 'runtime_type'], 'io.containerd.runc.v2');
  return text && setTomlValue(text, [...runtime, 'options', 'SystemdCgroup'], driver === 'systemd');
}

export function withSandboxImage(config: string, image: string, release = ''): string | undefined {
  const file = editable(config, release);
  if (!file) return undefined;
  const path =
    file.table === V3_TABLE
      ? ['io.containerd.cri.v1.images', 'pinned_images', 'sandbox']
      : [file.table, 'sandbox_image'];
  return setTomlValue(file.text, ['plugins', ...path], image);
}
