// Each edit gives undefined for a file that it cannot change safely.
import { dig } from '../../model/json.ts';
import type { CgroupDriver } from '../../model/remedy.ts';
import { removeFromTomlList, setTomlValue, tryParseToml } from './toml-edit.ts';

export function withCriPlugin(config: string): string | undefined {
  const cri = /^(cri|io\.containerd\.grpc\.v1\.cri|io\.containerd\.cri\.v1\.\w+)$/;
  return removeFromTomlList(config, 'disabled_plugins', cri);
}

/** A table under another version's name is silently ignored, so the file's `version` decides. */
function criTable(version: unknown): string {
  if (version === undefined || version === 1) return 'cri';
  return version === 2 ? 'io.containerd.grpc.v1.cri' : 'io.containerd.cri.v1.runtime';
}

export function withCgroupDriver(config: string, driver: CgroupDriver, handler = 'runc'): string | undefined {
  // Version 2 is the one that containerd 1 and 2 both read.
  const isEmpty = Object.keys(tryParseToml(config) ?? {}).length === 0;
  let text = isEmpty ? setTomlValue(config, ['version'], 2) : config;
  const document = tryParseToml(text ?? '');
  const runtime = ['plugins', criTable(dig(document, 'version')), 'containerd', 'runtimes', handler];
  // In containerd 1 a runtime's table replaces the built-in one whole, its type included.
  if (text !== undefined && !dig(document, ...runtime, 'runtime_type')) {
    text = setTomlValue(text, [...runtime, 'runtime_type'], 'io.containerd.runc.v2');
  }
  return text && setTomlValue(text, [...runtime, 'options', 'SystemdCgroup'], driver === 'systemd');
}
