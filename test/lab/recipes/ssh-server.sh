#!/bin/sh -e
# Runs in the layer that has sshd and keepalived. That layer lies above an init's, and must start nothing under any.
rm -f /etc/init.d/ssh /etc/init.d/keepalived /etc/rc?.d/*ssh /etc/rc?.d/*keepalived /etc/ssh/ssh_host_*
rm -rf /etc/systemd/system/ssh* /etc/systemd/system/*/ssh* /etc/systemd/system/*/keepalived* /etc/sv /etc/runit

# Its /etc/passwd hides the init layer's.
for name in messagebus systemd-journal systemd-network; do id $name >/dev/null 2>&1 || useradd --system --no-user-group $name; done
useradd --create-home --password '*' admin
echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin
# A container has no login sessions or audit IDs to register.
echo 'UsePAM no' >/etc/ssh/sshd_config.d/lab.conf
