import type { FindingDefinitions } from './definition.ts';

export const runFindings = {
  usage: {
    title: 'The command line is wrong',
    explanation: 'A command, flag, argument or phase name is unknown, missing or malformed. Nothing was done.',
    fix: 'Add `--help` to the command to see what it takes.',
  },
  'missing-input': {
    title: 'A phase lacks what an earlier phase makes',
    explanation: 'A phase that is asked for by name runs alone, and never pulls in the phases before it.',
    fix: 'Run the phase that the finding names, then this one again.',
  },
  'file-drift': {
    title: 'A file on a finished node differs from the configuration',
    explanation: 'A finished node belongs to its operator, so `init` and `join` leave hand edits and upgrades alone.',
    fix: 'Nothing, if the difference is meant. To overwrite the file, run its phase by name.',
  },
  'command-failed': {
    title: 'A program that nodeboot ran failed',
    explanation: 'The evidence holds the command and the end of its output.',
    fix: 'Run the command by hand to see all of it, mend the cause, and run nodeboot again.',
  },
  'file-access': {
    title: 'A file cannot be read or written',
    explanation: 'The disk is full or read-only, or this user lacks the right. No file is ever left half written.',
    fix: 'Make room or run as root, then run the same command again.',
  },
  'output-lost': {
    title: "A command's output could not be written",
    explanation: 'Standard output leads to a full disk or a lost terminal, so a token, key or file in it is not whole.',
    fix: 'Make room, and run the command again. A token that was created is in `nodeboot token list`.',
  },
  'kubeconfig-unusable': {
    title: 'A kubeconfig is missing or cannot be used',
    explanation: 'nodeboot reads client certificates and tokens from a kubeconfig, and runs no credential plugin.',
    fix: 'Run the command on a control plane, or name a kubeconfig that holds its credential with `--kubeconfig`.',
  },
  'api-refused': {
    title: 'The API server refused a request',
    explanation: 'The server was reached, and the cause holds its answer. Errors that tend to pass were tried again.',
    fix: 'Mend what the answer names, such as a missing right or an admission webhook that is down, and run again.',
  },
  'preview-unknown': {
    title: 'A preview could not read something',
    explanation: '`--dry-run` takes what it cannot read as absent, so it may list a change that would not be needed.',
    fix: 'For an exact preview, run as root on the node itself while its API server is up.',
  },
  'already-running': {
    title: 'Another nodeboot is at work on this host',
    explanation: 'One lock admits one writer. It is freed the moment that its holder ends, so it is never stale.',
    fix: 'Wait for the process that the finding names, or stop it.',
  },
  'journal-too-new': {
    title: 'A newer nodeboot wrote the journal',
    explanation: 'This nodeboot does not know its format, and could lose what it holds.',
    fix: 'Use that nodeboot, or a newer one.',
  },
  'wait-timeout': {
    title: 'A wait ran out of time',
    explanation: 'What nodeboot waited for did not happen within its timeout, and nothing showed why.',
    fix: 'Run `nodeboot doctor`. On a slow host, raise the value under `timeouts`; running again goes on from here.',
  },
  interrupted: {
    title: 'The run was interrupted',
    explanation:
      'nodeboot got SIGINT or SIGTERM, or its terminal hung up, and it stopped. What it had finished is kept.',
    fix: 'Run the same command again.',
  },
  'confirmation-needed': {
    title: 'The command was not confirmed',
    explanation:
      'nodeboot asks before it destroys or restarts something, and refuses when there is no terminal to ask on.',
    fix: 'Add `--yes`.',
  },
  'internal-error': {
    title: 'nodeboot met an error that it did not expect',
    explanation: 'This is a bug in nodeboot. With `-v 5` the evidence holds the stack.',
    fix: 'Report it, with the file that `nodeboot doctor --bundle FILE` writes.',
  },
} satisfies FindingDefinitions;
