import type { Preview } from '../host/preview-host.ts';
import type { FileChange } from '../host/preview/file-changes.ts';
import type { Paint } from './paint.ts';

function fileText({ path, action, detail, diff }: FileChange, paint: Paint): string {
  const colours: Record<string, 'green' | 'red' | undefined> = { '+': 'green', '-': 'red' };
  const lines = (diff ? diff.split('\n') : []).map((line) => `  ${paint(colours[line.charAt(0)] ?? 'dim', line)}`);
  return [paint('bold', `Would ${action} ${path}${detail ? ` (${detail})` : ''}`), ...lines].join('\n');
}

export function previewText({ files, actions, unknown }: Preview, paint: Paint): string {
  const changes = [...files.map((file) => fileText(file, paint)), ...actions.map(({ summary }) => `Would ${summary}`)];
  return [
    ...changes,
    ...unknown.map((path) => `Unknown: this user may not read ${path}`),
    changes.length > 0 ? '\nThis was a dry run. Nothing was changed.' : 'This was a dry run. Nothing would change.',
  ].join('\n');
}
