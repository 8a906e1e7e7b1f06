#!/bin/busybox sh
# A guest's first process. If it ends, the kernel panics and QEMU exits.
# shellcheck shell=dash
set -eu

/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mkdir -p /dev /proc /sys /tmp
chmod 1777 /tmp
mount -t devtmpfs none /dev
mount -t proc none /proc
mount -t sysfs none /sys
mount -t tracefs none /sys/kernel/tracing
mount -t cgroup2 none /sys/fs/cgroup
# The perf_event controller reaches new cgroups only once some controller has been enabled.
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control

while read -r module; do
	insmod "/modules/$module.ko"
done </modules/at-boot
# The node is there a moment before it can be opened.
until [ -c /dev/vport0p1 ] && command exec 3<>/dev/vport0p1; do
	sleep 0.05
done
cd /tmp
exec agent
