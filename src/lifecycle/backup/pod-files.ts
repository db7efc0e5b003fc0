// What a static pod needs from its host.
import { isUtf8 } from 'node:buffer';
import { basename, dirname, extname, isAbsolute, join, resolve } from 'node:path';
import type { Container, Pod } from 'kubernetes-types/core/v1';
import { parseArguments } from '../../model/arguments.ts';
import type { Argument } from '../../model/config.ts';
import { isObject } from '../../model/json.ts';
import { isWithin, mountedPath } from '../../model/pod-mounts.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { Collector } from './collector.ts';
import { isLog } from './host-paths.ts';
import { pathsInArgument, pathsInConfiguration, pathsInText } from './references.ts';

const LOG_FLAG = /log[-_](path|file|outputs)$/;
const LOG_DIR_FLAG = /log[-_]dir$/;
const DATABASE_FLAG = /^(data|wal)-dir$/;
/** A larger file is still archived, but is not searched for references to other files. */
const MAX_CONFIG_BYTES = 4 << 20;

export function parsePod(text: string | undefined): Pod | undefined {
  const document = tryFromYaml(text);
  const pod = isObject(document) ? (document as Pod) : undefined;
  return Array.isArray(pod?.spec?.containers) ? pod : undefined;
}

function containersOf({ spec }: Pod): Container[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
}

function wordsOf({ command, args }: Container): string[] {
  return [...(command ?? []), ...(args ?? [])].map(String);
}

function hostPathsOf(pod: Pod, flag: RegExp): string[] {
  return containersOf(pod).flatMap((container) =>
    parseArguments(wordsOf(container))
      .filter(({ name }) => flag.test(name))
      .flatMap(pathsInArgument)
      .flatMap((path) => mountedPath(pod, path, container)?.hostPath ?? []),
  );
}

/** Where the pod keeps its data, if it runs an etcd. */
export function databasesOf(pod: Pod): string[] {
  const isEtcd = containersOf(pod).some(({ name, command }) => [name, basename(String(command?.[0]))].includes('etcd'));
  return isEtcd ? hostPathsOf(pod, DATABASE_FLAG) : [];
}

export function writableVolumesOf(pod: Pod): string[] {
  return containersOf(pod).flatMap((container) =>
    (container.volumeMounts ?? []).flatMap(({ mountPath, readOnly }) => {
      const source = mountedPath(pod, mountPath, container)?.hostPath;
      return source && !readOnly ? resolve(source) : [];
    }),
  );
}

/** Matches what these pods write, which is not archived: etcd's data is in the snapshot, and a log is not wanted. */
export function outputOf(pods: Pod[]): (path: string) => boolean {
  const databases = pods.flatMap(databasesOf);
  const logs = pods.flatMap((pod) => hostPathsOf(pod, LOG_FLAG));
  const logDirs = pods.flatMap((pod) => hostPathsOf(pod, LOG_DIR_FLAG));
  // The API server rotates audit.log to audit-2030-01-01T00-00-00.000.log.
  const isRotated = (path: string, log: string): boolean =>
    /^(.*)-\d{4}-\d\d-\d\dT[^/]*$/.exec(path)?.[1] === join(dirname(log), basename(log, extname(log)));
  // A directory for logs may hold other things too.
  const isInLogDir = (path: string, directory: string): boolean =>
    dirname(path) === directory && /\b(log|INFO|WARNING|ERROR|FATAL)\b/.test(basename(path));
  return (path) =>
    databases.some((directory) => isWithin(path, directory)) ||
    logs.some((log) => path === log || isRotated(path, log)) ||
    logDirs.some((directory) => isInLogDir(path, directory));
}

interface Reader {
  /** Where a path that the program sees is on the host, if it is there at all. */
  hostPath(this: void, path: string): string | undefined;
  /** Whether its flags and configuration are known to name only files that must exist. */
  isKubernetes: boolean;
}

interface NamedFile {
  path: string;
  /** The flag or file that refers to it, if it is known to be required. */
  neededBy?: string;
}

/** Adds these files, and those that they name in turn. */
export async function addNamedFiles(collector: Collector, reader: Reader, named: NamedFile[]): Promise<void> {
  const { files, isOutput } = collector;
  const { hostPath, isKubernetes } = reader;
  const queue = [...named];
  const seen = new Set<string>();
  // It grows while it is walked.
  for (const { path, neededBy } of queue) {
    const source = hostPath(path);
    if (!source || isOutput(source) || seen.has(path)) continue;
    await collector.orGap(source, async () => {
      const [info, link] = await Promise.all([files.stat(source), files.readLink(source)]);
      // A link may resolve only inside the container.
      const inner = !info && link && isAbsolute(link) && hostPath(link) ? link : undefined;
      if (!info && !inner) {
        if (neededBy && isKubernetes) collector.addGap(source, `${source} is missing, but ${neededBy} refers to it.`);
        return;
      }
      if (!neededBy && (info?.type !== 'file' || isLog(source))) return;
      seen.add(path);
      await collector.add(source, isOutput);
      if (inner) queue.push({ path: inner, neededBy });
      const isSmall = info && source in collector.tree.files && info.size <= MAX_CONFIG_BYTES;
      const content = isSmall ? await files.readBytes(source) : undefined;
      if (!content || !isUtf8(content)) return;
      const text = content.toString();
      for (const other of pathsInConfiguration(text, path)) queue.push({ path: other, neededBy: source });
      for (const other of pathsInText(text)) queue.push({ path: other });
    });
  }
}

export function namedByFlags(program: string, flags: Argument[]): NamedFile[] {
  return flags.flatMap((flag) =>
    pathsInArgument(flag).map((path) => ({ path, neededBy: `${program}'s --${flag.name}` })),
  );
}

/** Adds everything that the pod mounts. From system directories, it adds only the files that the pod refers to. */
export async function addPodFiles(collector: Collector, pod: Pod, reader: Omit<Reader, 'hostPath'>): Promise<void> {
  const { files, isOutput } = collector;
  for (const container of containersOf(pod)) {
    const hostPath = (path: string): string | undefined => mountedPath(pod, path, container)?.hostPath;
    const words = wordsOf(container);
    // A program creates the directories that such flags name.
    const flags = parseArguments(words).filter(({ name }) => !name.endsWith('-dir'));
    const text = [...words, ...(container.env ?? []).map(({ value }) => value ?? '')].join('\n');
    const named = [...namedByFlags(container.name, flags), ...pathsInText(text).map((path) => ({ path }))];
    await addNamedFiles(collector, { ...reader, hostPath }, named);

    for (const { name, mountPath, readOnly } of container.volumeMounts ?? []) {
      const mounted = hostPath(mountPath);
      if (!mounted) continue;
      const source = resolve(mounted);
      const holdsLogs = !readOnly || isWithin(source, '/var/log');
      const isSkipped = (path: string): boolean => isOutput(path) || (holdsLogs && isLog(path));
      await collector.addDirectory(dirname(source));
      await collector.addDirectory(source);
      await collector.add(source, isSkipped);
      const type = pod.spec?.volumes?.find((volume) => volume.name === name)?.hostPath?.type ?? '';
      await collector.orGap(source, async () => {
        if (!/^(File|Directory)$/.test(type) || isSkipped(source) || (await files.exists(source))) return;
        collector.addGap(source, `${source} is missing, but ${container.name} mounts it.`);
      });
    }
  }
}
