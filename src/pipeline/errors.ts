import { explainConnection } from '../host/connection.ts';
import { ConnectionError } from '../host/network.ts';
import { codeOf, failed, Failure, messageOf } from '../model/failure.ts';
import { advice } from '../model/remedy.ts';

const FILE_ERRORS: Record<string, { what: string; fix: string }> = {
  ENOSPC: { what: 'its disk is full', fix: 'Free some space on that disk.' },
  EDQUOT: { what: 'its disk quota is used up', fix: 'Free some space on that disk.' },
  EROFS: { what: 'its file system is read-only', fix: 'Remount it read-write.' },
  EACCES: { what: 'permission is denied', fix: 'Run as root.' },
  EPERM: { what: 'that is not permitted', fix: 'Run as root, and check that the file is not immutable.' },
  EBUSY: { what: 'it is a mount point, and nodeboot never deletes across one', fix: 'Unmount it.' },
  EISDIR: { what: 'it is a directory', fix: 'Move it out of the way.' },
};

/** Any error as a failure that a user can act on. */
export function asFailure(error: unknown, { withStack = false } = {}): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof ConnectionError) {
    return new Failure('failed', [{ ...explainConnection(error, 'the server'), severity: 'error' }]);
  }
  const code = codeOf(error);
  const known = code === undefined ? undefined : FILE_ERRORS[code];
  if (code && error instanceof Error && 'path' in error) {
    const cause = `${String(error.path)} cannot be used: ${known?.what ?? error.message} (${code}).`;
    return failed('file-access', cause, { remedies: known ? [advice(known.fix)] : [] });
  }
  if (known)
    return failed('file-access', `A file cannot be used: ${known.what} (${code}).`, { remedies: [advice(known.fix)] });
  const stack = withStack && error instanceof Error ? error.stack?.split('\n') : undefined;
  return failed('internal-error', messageOf(error), { evidence: stack ? [{ source: 'nodeboot', lines: stack }] : [] });
}
