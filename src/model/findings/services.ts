import type { FindingDefinitions } from './definition.ts';

export const serviceFindings = {
  'init-system-unknown': {
    title: '--init-system names no init that nodeboot knows',
    explanation: 'The flag takes the name of a built-in adapter, or the path of a module that holds one.',
    fix: 'Give systemd, openrc, sysv, runit, s6 or none, or a path such as ./adapter.mjs. Without the flag nodeboot finds the init that is running.',
  },
  'init-system-not-running': {
    title: 'The chosen init is not running',
    explanation: 'runit and s6 take their services from a directory that is known only while they run.',
    fix: 'Start its supervisor, or leave out --init-system.',
  },
  'init-adapter-invalid': {
    title: 'An init adapter cannot be used',
    explanation: 'The module given to --init-system could not be loaded, or lacks part of the adapter contract.',
    fix: 'Correct the module. Its default export needs name, isRunning and open, and open must return an InitSystem.',
  },
  'service-replaced': {
    title: 'An existing service definition was replaced',
    explanation:
      "The definition that was there could not run a node of this kind: it ignored kubeadm's files, lost the log, or did not start the program again after an exit.",
    fix: 'Nothing, unless the old definition held settings of yours: move those to KUBELET_EXTRA_ARGS in /etc/default/kubelet. nodeboot reset puts the old definition back.',
  },
  'service-masked': {
    title: 'A service is masked',
    explanation: 'Somebody has forbidden the init to start this service, and nodeboot does not overrule that.',
    fix: 'Unmask the service and run the command again.',
  },
  'service-unmanaged': {
    title: 'The init does not manage this service',
    explanation:
      'The init has no definition of this name. If the program runs, something else started it, such as the entrypoint of a container.',
    fix: 'Start, stop or restart the program in the way that it is usually started on this host.',
  },
  'service-not-at-boot': {
    title: 'Nothing starts the kubelet after a restart',
    explanation:
      'nodeboot keeps the kubelet running for now, but found no place from which this host starts services at boot. That is usual in a container.',
    fix: "Add the line that nodeboot printed to the container's entrypoint, or to a script that runs at boot.",
  },
} satisfies FindingDefinitions;
