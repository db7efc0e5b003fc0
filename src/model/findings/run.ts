import type { FindingDefinitions } from './definition.ts';

export const runFindings = {
  usage: {
    title: 'The command line is invalid',
    explanation: 'A command, flag, argument or phase name is unknown, missing or malformed. Nothing was changed.',
    fix: "Add `--help` to see the command's usage.",
  },
  'missing-input': {
    title: 'A phase needs the output of an earlier phase',
    explanation: 'A phase that you run by name runs alone, without the phases before it.',
    fix: 'Run the phase that the finding names, and then this one again.',
  },
  'file-drift': {
    title: 'A file differs from the configuration',
    explanation: 'On a node that is already set up, `init` and `join` keep manual edits and upgrades.',
    fix: 'If this is intended, no action is needed. To overwrite the file, run its phase by name.',
  },
  'command-failed': {
    title: 'A program that nodeboot ran failed',
    explanation: 'The evidence shows the command and the end of its output.',
    fix: 'Run the command manually to see the full output, fix the cause, and run nodeboot again.',
  },
  'file-access': {
    title: 'A file cannot be read or written',
    explanation: 'The disk is full or read-only, or this user lacks permission. Files are never left partly written.',
    fix: 'Free up space or run as root, and run the command again.',
    symptoms: ['no space left on device', 'read-only file system'],
  },
  'output-lost': {
    title: "The command's output could not be written",
    explanation:
      'Standard output goes to a full disk or a closed terminal, so a token, key or file in it is incomplete.',
    fix: 'Free up space, and run the command again. `nodeboot token list` shows any token that was created.',
  },
  'kubeconfig-unusable': {
    title: 'A kubeconfig is missing or cannot be used',
    explanation:
      'nodeboot reads client certificates and tokens from a kubeconfig, but does not run credential plugins.',
    fix: 'Run the command on a control-plane node, or give `--kubeconfig` a file that contains its credentials. kubectl without a kubeconfig tries localhost:8080: run `export KUBECONFIG=/etc/kubernetes/admin.conf`.',
    symptoms: ['failed to load admin kubeconfig', 'The connection to the server localhost:8080 was refused'],
  },
  'api-refused': {
    title: 'The API server rejected a request',
    explanation: 'The finding quotes its response. Temporary errors were retried.',
    fix: 'Fix the reported problem, such as a missing permission or an admission webhook that is down, and run the command again.',
    symptoms: ['failed calling webhook'],
  },
  'preview-unknown': {
    title: 'A dry run could not read something',
    explanation: '`--dry-run` treats what it cannot read as absent, so it may list changes that are not needed.',
    fix: 'For an exact result, run as root on the node while its API server is up.',
  },
  'already-running': {
    title: 'Another nodeboot is running on this host',
    explanation:
      'Only one nodeboot can change a host at a time, and the next waits 15 s for its turn. The lock is released when its process ends, so it is never stale.',
    fix: 'Wait for the process that the finding names, or stop it.',
  },
  'journal-too-new': {
    title: 'A newer nodeboot wrote the state file',
    explanation: "This version does not know the file's format, and could lose data.",
    fix: 'Use that nodeboot version, or a newer one.',
  },
  'wait-timeout': {
    title: 'A wait timed out',
    explanation: 'The expected state was not reached in time, and nodeboot found no cause.',
    fix: 'Run `nodeboot doctor`. On a slow host, raise the value under `timeouts`. Running the command again resumes it.',
    symptoms: ['timed out waiting for the condition', 'context deadline exceeded'],
  },
  interrupted: {
    title: 'The run was interrupted',
    explanation: 'nodeboot received SIGINT or SIGTERM, or its terminal closed. Completed work is kept.',
    fix: 'Run the same command again.',
  },
  'confirmation-needed': {
    title: 'The command was not confirmed',
    explanation: 'nodeboot asks before it deletes or restarts something, and stops if there is no terminal to ask on.',
    fix: 'Add `--yes`.',
  },
  'internal-error': {
    title: 'nodeboot hit an unexpected error',
    explanation: 'This is a bug in nodeboot. `-v 5` shows the stack trace.',
    fix: 'Report it, and attach the file from `nodeboot doctor --bundle FILE`.',
  },
} satisfies FindingDefinitions;
