# shellcheck shell=sh
# Runs inside the machine's layer. It leaves a host as many people meet it: swap on, no br_netfilter, no forwarding.
echo vm >/etc/hostname
printf '/dev/vda / ext4 defaults 0 0\n/dev/vdb none swap sw 0 0\n' >/etc/fstab

cat >/etc/systemd/system/network.service <<'UNIT'
[Unit]
Description=An address and a default route that lead nowhere
Before=network.target network-online.target containerd.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=ip link add eth0 type veth peer name wire
ExecStart=ip link set wire up
ExecStart=ip link set eth0 up
ExecStart=ip addr add 10.77.0.11/24 dev eth0
ExecStart=ip route add default via 10.77.0.1

[Install]
WantedBy=multi-user.target
UNIT

cat >/etc/systemd/system/scenario.service <<'UNIT'
[Unit]
After=containerd.service network.service swap.target

[Service]
Environment=HOME=/root TERM=dumb NO_COLOR=1
ExecStart=/bin/bash /root/scenario.sh
StandardOutput=tty
TTYPath=/dev/ttyS0

[Install]
WantedBy=multi-user.target
UNIT

systemctl enable containerd network scenario
systemctl mask getty.target serial-getty@ttyS0.service apt-daily.timer apt-daily-upgrade.timer
