import type { Files } from '../../host/files.ts';

/** Where an operator starts things at boot without defining a service. */
const FILES = ['/etc/inittab', '/etc/rc.local', '/etc/rc.d/rc.local', '/etc/init.d/rcS', '/etc/crontab'];
const DIRECTORIES = [
  '/etc/local.d',
  '/etc/dinit.d',
  '/etc/cron.d',
  '/etc/crontabs',
  '/var/spool/cron',
  '/var/spool/cron/crontabs',
];

/** The text of these files and of those in these directories, without comments. */
export async function readAll(files: Files, paths: string[], directories: string[] = []): Promise<string> {
  const listings = directories.map(async (directory) =>
    (await files.list(directory).catch(() => [])).map((name) => `${directory}/${name}`),
  );
  const all = [...paths, ...(await Promise.all(listings)).flat()];
  return (await Promise.all(all.map((path) => files.tryRead(path)))).join('\n').replace(/^[ \t]*[#;].*$/gm, '');
}

export function bootScripts(files: Files): Promise<string> {
  return readAll(files, FILES, DIRECTORIES);
}
