import { expect, test } from 'vitest';
import { withDumpedSettings } from '../../../../src/cri/settings.ts';
import { tryParseToml } from '../../../../src/model/toml.ts';
import { passes, reports } from '../../support/check-table.ts';
import { ROOT_MOUNT } from '../../support/preflight-node.ts';

const root = '/var/lib/containerd';
const dump = (more = '') => `version = 3
root = '${root}'
[plugins.'io.containerd.cri.v1.images']
  snapshotter = 'overlayfs'
  pinned_images.sandbox = 'other.example/pause:3.10'
  registry.config_path = ''
${more}`;
const runc = { runtimeType: 'io.containerd.runc.v2', options: {} };
const config = {
  sandboxImage: undefined,
  registry: undefined,
  containerd: { defaultRuntimeName: 'runc', runtimes: { runc } },
};
const containerd2 = { runtime: { config }, programs: { containerd: () => ({ stdout: dump() }) } };
const onOverlay = { '/proc/self/mountinfo': ROOT_MOUNT.replace('ext4', 'overlay') };

passes('healthy', containerd2);
reports('its root on overlayfs', { ...containerd2, files: onOverlay }, 'error runtime-on-overlayfs RuntimeRoot');
reports(
  'no sandbox image',
  {
    ...containerd2,
    files: { '/etc/containerd/config.toml': 'version = 3' },
    runtime: { config, lacks: (image) => image.startsWith('other.'), pull: async () => 'not found' },
  },
  'error sandbox-image-unavailable SandboxImage',
  'other.example/pause:3.10',
  'pinned_images.sandbox in',
);
reports(
  'a file that it has not read yet',
  { ...containerd2, runtime: { config, sandboxError: 'failed to get sandbox image "x"' } },
  'error sandbox-image-unavailable SandboxImage',
);

test("registries are probed unless it has mirrors, and another instance's settings are ignored", () => {
  const read = (text: string, own = root) => withDumpedSettings({ root: own }, tryParseToml(text));
  expect(read(dump()).registryDirs).toEqual(['/etc/containerd/certs.d', '/etc/docker/certs.d']);
  expect(read(dump("registry.mirrors.'docker.io'.endpoint = ['https://a']")).registryDirs).toBeUndefined();
  expect(read(dump(), '/srv/other')).toEqual({ root: '/srv/other' });
});
