import type { FindingDefinitions } from './definition.ts';

export const serviceFindings = {
  'init-system-unknown': {
    title: '`--init-system` names an unknown init system',
    explanation: 'The flag takes the name of a built-in adapter, or the path of an adapter module.',
    fix: 'Use systemd, openrc, sysv, runit, s6 or none, or a path such as `./adapter.mjs`. Without the flag, nodeboot detects the running init system.',
    symptoms: ['no supported init system detected'],
  },
  'init-system-not-running': {
    title: 'The selected init system is not running',
    explanation: 'nodeboot can find the service directory of runit or s6 only while it is running.',
    fix: 'Start its supervisor, or omit `--init-system`.',
  },
  'init-adapter-invalid': {
    title: 'An init system adapter is invalid',
    explanation: 'The module given to `--init-system` failed to load, or does not implement the adapter contract.',
    fix: 'Correct the module. Its default export needs `name`, `isRunning` and `open`, and `open` must return an `InitSystem`.',
  },
  'service-replaced': {
    title: 'An existing service definition was replaced',
    explanation:
      "The old definition had no command line of your own, and ignored kubeadm's files, discarded the log, or did not restart the program after an exit.",
    fix: 'If it contained your own settings, move them to `KUBELET_EXTRA_ARGS` in /etc/default/kubelet. `nodeboot reset` restores the old definition.',
  },
  'service-kept': {
    title: "The kubelet's service is your own",
    explanation:
      "nodeboot keeps it, as kubeadm does. It still writes kubeadm's files, which that service may not read.",
    fix: "Make changes to this node's kubelet in the service's own files.",
  },
  'service-unusable': {
    title: "The kubelet's own service does not fit this node",
    explanation:
      'It has a command line of your own, so nodeboot does not replace it. As it is, the kubelet would not start, or would miss a setting.',
    fix: 'Correct the service, or remove it so that nodeboot installs its own.',
  },
  'service-masked': {
    title: 'A service is masked',
    explanation: 'A masked service cannot be started, and nodeboot does not unmask it.',
    fix: 'Unmask the service, and run the command again.',
  },
  'service-unmanaged': {
    title: 'The init system does not manage this service',
    explanation:
      "It has no service with this name. If the program is running, something else started it, such as a container's entrypoint.",
    fix: 'Start, stop or restart the program the way it is usually done on this host.',
  },
  'service-not-at-boot': {
    title: 'The kubelet does not start at boot',
    explanation:
      'It is running now, but its service is not enabled, or nodeboot found no way to start services at boot. That is common in a container.',
    fix: "Enable the service, or add the line that nodeboot printed to the container's entrypoint or a boot script.",
    symptoms: ['kubelet service is not enabled'],
  },
  'setting-not-at-boot': {
    title: 'A kernel setting that the node needs lasts only until the next boot',
    explanation: 'Forwarding or br_netfilter was turned on, or swap off, with a command alone.',
    fix: 'Run the commands that `doctor` prints, which make the setting permanent.',
  },
} satisfies FindingDefinitions;
