import { Flags } from '@oclif/core';

// BaseCommand acts on these by their names, so a command only lists the ones that it takes.

export const dryRunFlag = {
  'dry-run': Flags.boolean({ summary: 'Show what would change, and change nothing.' }),
};

export const yesFlag = {
  yes: Flags.boolean({ char: 'y', summary: 'Go ahead without asking.' }),
};

export const overwriteFlag = {
  force: Flags.boolean({ summary: "Replace a file even if it is not this command's own kind of output." }),
};

export const discardEditsFlag = {
  'discard-edits': Flags.boolean({
    summary: "Undo the edits of this node's manifests and kubelet files, and take the new value in any conflict.",
  }),
};

export const initSystemFlag = {
  'init-system': Flags.string({
    summary: "The init to use in place of the one that is found running, or an adapter's .mjs file.",
    helpValue: 'NAME|FILE',
  }),
};

export const workflowFlags = {
  serial: Flags.boolean({ summary: 'Run one phase at a time.' }),
  timings: Flags.boolean({ summary: 'Draw when each phase ran.' }),
};

export const timingsFlag = { timings: workflowFlags.timings };

export const kubeconfigFlag = {
  kubeconfig: Flags.string({
    helpValue: 'FILE',
    summary: "The kubeconfig with which to reach the cluster. By default, this node's.",
  }),
};

export const fixFlag = {
  fix: Flags.boolean({ summary: 'Mend what preflight can mend safely, so that it lasts across a reboot.' }),
};

export const adoptFlag = {
  adopt: Flags.boolean({ summary: 'Go on from a node that kubeadm made, or whose journal is lost.' }),
};
