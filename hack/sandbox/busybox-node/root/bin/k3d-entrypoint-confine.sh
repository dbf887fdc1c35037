#!/bin/sh
# Does what --privileged and k3d's own hooks would have, and keeps the node off the host's kernel settings.
set -eu
mount --make-rshared /
awk '$2 ~ "^/sys/fs/cgroup" { print $2 }' /proc/mounts | xargs -n 1 mount -o remount,bind,rw
for setting in kernel/keys/root_maxbytes=25000000 kernel/keys/root_maxkeys=1000000 kernel/panic=10 \
  kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount -o bind "$file" "/proc/sys/${setting%=*}"
done
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  mkdir -p /sys/fs/cgroup/init
  xargs -n 1 </sys/fs/cgroup/cgroup.procs >/sys/fs/cgroup/init/cgroup.procs || true
  sed 's/[a-z_]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
fi
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
