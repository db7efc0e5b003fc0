import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { architecture } from '../../lab/machine.ts';
import { downloadRelease, kubernetesProgramNames } from '../../lab/programs.ts';

const program = (name: string) => Buffer.from(`#!/bin/sh\necho ${name}\n`);
const sha256 = (content: Uint8Array) => createHash('sha256').update(content).digest('hex');
const kubeletPath = `/release/v1.34.3/bin/linux/${architecture}/kubelet`;

/** Serves files under the paths, and with the two forms of checksum file, that the official sites use. */
async function releaseSite() {
  const context = mkdtempSync(join(tmpdir(), 'release-'));
  const files = new Map<string, Uint8Array | string>();
  for (const name of kubernetesProgramNames) {
    const path = `/release/v1.34.3/bin/linux/${architecture}/${name}`;
    files.set(path, program(name)).set(`${path}.sha256`, sha256(program(name)));
  }
  writeFileSync(join(context, 'coredns'), program('coredns'), { mode: 0o755 });
  const archive = execaSync({ encoding: 'buffer', stripFinalNewline: false })`tar -czf - -C ${context} coredns`.stdout;
  const path = `/download/v1.12.1/coredns_1.12.1_linux_${architecture}.tgz`;
  files.set(path, archive).set(`${path}.sha256`, `${sha256(archive)}  ${basename(path)}\n`);

  const server = createServer(({ url = '' }, response) =>
    response.writeHead(files.has(url) ? 200 : 404).end(files.get(url)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.stubEnv('no_proxy', '127.0.0.1');
  onTestFinished(() => {
    server.close();
    rmSync(context, { recursive: true });
    vi.unstubAllEnvs();
  });

  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const out = join(context, 'out');
  const download = () =>
    downloadRelease('1.34.3', out, { kubernetes: `${origin}/release`, coredns: `${origin}/download` });
  return { files, out, download };
}

test('downloads every program, ready to run', async () => {
  const { out, download } = await releaseSite();

  await download();

  expect(readdirSync(out).toSorted()).toEqual([...kubernetesProgramNames, 'coredns'].toSorted());
  for (const name of readdirSync(out)) expect((await execa(join(out, name))).stdout).toBe(name);
});

test('keeps nothing of a program that does not match its checksum', async () => {
  const { files, out, download } = await releaseSite();
  files.set(kubeletPath, 'truncated');

  await expect(download()).rejects.toThrow(/kubelet has the checksum \w+, not the published/);

  expect(readdirSync(out).filter((name) => name.startsWith('kubelet'))).toEqual([]);
});

test('refuses a program that has no checksum', async () => {
  const { files, download } = await releaseSite();
  files.delete(`${kubeletPath}.sha256`);

  await expect(download()).rejects.toThrow(/kubelet\.sha256[^]*404/);
});
