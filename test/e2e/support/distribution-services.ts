// Kubelet services in the manner of each distribution's package, for the stand-in or the real program.
const KUBECONFIGS =
  '--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf';
const CONFIG = '--config=/var/lib/kubelet/config.yaml';

export const bareUnit = (program: string) => `[Service]
ExecStart=${program}
Restart=always
StartLimitInterval=0
RestartSec=10

[Install]
WantedBy=multi-user.target
`;

export const upstreamLike = (program: string) => ({
  '/usr/lib/systemd/system/kubelet.service': bareUnit(program),
  '/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf': `[Service]
Environment="KUBELET_KUBECONFIG_ARGS=${KUBECONFIGS}"
Environment="KUBELET_CONFIG_ARGS=${CONFIG}"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=${program} $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
`,
  '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--max-pods=77\n',
});

export const alpineLike = (program: string) => ({
  '/etc/init.d/kubelet': `#!/sbin/openrc-run
supervisor=supervise-daemon
[ ! -e /var/lib/kubelet/kubeadm-flags.env ] || . /var/lib/kubelet/kubeadm-flags.env
command=${program}
command_args="\${command_args} \${KUBELET_KUBEADM_ARGS}"
pidfile=/run/kubelet.pid
: \${output_log:=/var/log/kubelet/kubelet.log}
: \${error_log:=/var/log/kubelet/kubelet.log}
start_pre() { checkpath -d /var/log/kubelet; }
`,
  '/etc/conf.d/kubelet': `command_args="--max-pods=77 ${KUBECONFIGS} ${CONFIG}"\n`,
});

export const gentooLike = (program: string) => ({
  '/etc/init.d/kubelet': `#!/sbin/openrc-run
command=${program}
command_background=true
pidfile=/run/kubelet.pid
start_stop_daemon_args="--stderr /var/log/kubelet.log"
`,
  '/etc/conf.d/kubelet': 'command_args="--max-pods=77"\n',
});

export const voidLike = (program: string, directory = '/etc/sv/kubelet') => ({
  [`${directory}/run`]: `#!/bin/sh\n[ ! -r conf ] || . ./conf\nexec ${program} $OPTS 2>/dev/null\n`,
  [`${directory}/conf`]: 'OPTS=--max-pods=77\n',
});

export const lsbScript = (program: string) => ({
  '/etc/init.d/kubelet': `#!/bin/sh
### BEGIN INIT INFO
# Provides: kubelet
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in
  start) start-stop-daemon -S -b -m -p /run/kubelet.pid -a ${program} ;;
  stop) start-stop-daemon -K -o -p /run/kubelet.pid --remove-pidfile ;;
esac
`,
  '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--max-pods=77\n',
});

/** Puts BusyBox in the place of the shell and of every basic tool, and a `systemctl` that does nothing on PATH. */
export const BUSYBOX_WITH_SHIM = `
for tool in $(busybox --list); do
  case $(dpkg-query -S "/usr/bin/$tool" "/usr/sbin/$tool" 2>/dev/null) in
    coreutils:* | util-linux:* | mount:* | procps:* | grep:* | sed:* | findutils:*) echo "$(command -v "$tool" | grep / || echo "/usr/bin/$tool")" ;;
  esac
done >/root/replaced
for path in $(cat /root/replaced) /usr/bin/sh; do busybox ln -sf /usr/bin/busybox "$path"; done
printf '#!/bin/sh\\necho "$@" >>/root/systemctl-calls\\n' >/usr/bin/systemctl
chmod +x /usr/bin/systemctl
mkdir -p /run/systemd /usr/lib/systemd/system
readlink /usr/bin/stat | grep -q busybox
`;
