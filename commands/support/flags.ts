import { Flags } from '@oclif/core';

// BaseCommand handles these by name, so a command only has to list the ones that it accepts.

export const dryRunFlag = {
  'dry-run': Flags.boolean({ summary: 'Show what would change, and change nothing.' }),
};

export const yesFlag = {
  yes: Flags.boolean({ char: 'y', summary: 'Do not ask for confirmation.' }),
};

export const overwriteFlag = {
  force: Flags.boolean({
    summary: 'Overwrite an existing file even if it is not of the kind that this command writes.',
  }),
};

export const discardEditsFlag = {
  'discard-edits': Flags.boolean({
    summary: "Discard manual edits to this node's manifests and kubelet files, and use the new value in any conflict.",
  }),
};

export const initSystemFlag = {
  'init-system': Flags.string({
    summary: "The init system to use instead of the detected one, or an adapter's .mjs file.",
    helpValue: 'NAME|FILE',
  }),
};

export const workflowFlags = {
  serial: Flags.boolean({ summary: 'Run one phase at a time.' }),
  timings: Flags.boolean({ summary: 'Show a timeline of the phases.' }),
};

export const timingsFlag = { timings: workflowFlags.timings };

export const kubeconfigFlag = {
  kubeconfig: Flags.string({
    helpValue: 'FILE',
    summary: "The kubeconfig to use for the cluster. By default, this node's.",
  }),
};

export const fixFlag = {
  fix: Flags.boolean({ summary: 'Fix the preflight problems that are safe to fix. The fixes persist across reboots.' }),
};

export const adoptFlag = {
  adopt: Flags.boolean({ summary: 'Take over a node that kubeadm set up, or whose nodeboot state file is lost.' }),
};

/** For `init`, `join` and each of their phases. */
export const setupFlags = { ...dryRunFlag, ...initSystemFlag, ...workflowFlags };

export const cleanupNetworkFlag = {
  'cleanup-network': Flags.boolean({ summary: "Also remove Kubernetes' own packet rules, CNI links and CNI state." }),
};

export const resumeRotationFlag = {
  resume: Flags.boolean({ summary: 'Only finish what is under way, and never begin a rotation.' }),
};
