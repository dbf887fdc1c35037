#!/bin/bash
# Runs before kind's entrypoint. It does what --privileged would have, and keeps the node off the host's kernel settings.
set -euo pipefail
for hierarchy in $(findmnt --list --noheadings --output TARGET --submounts /sys/fs/cgroup); do
  mount -o remount,bind,rw "$hierarchy"
done
# Podman does not report `unmask`, so a worker that is modelled on this node lacks it.
! mountpoint --quiet /proc/sys || mount -o remount,bind,rw /proc/sys

# The kubelet would write these, unless it finds them set.
while read -r name value; do
  echo "$value" >"/run/sysctl.$name"
  mount --bind "/run/sysctl.$name" "/proc/sys/${name//./\/}"
done <<LIST
kernel.keys.root_maxbytes 25000000
kernel.keys.root_maxkeys 1000000
kernel.panic 10
kernel.panic_on_oops 1
vm.overcommit_memory 1
vm.panic_on_oom 0
LIST

# These two belong to the node's own network namespace, and its kube-proxy is not privileged.
sysctl --quiet net.ipv4.ip_forward=1 net.ipv4.conf.all.route_localnet=1
exec "$@"
