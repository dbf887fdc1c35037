# The kubelet is part of k3s, whose end is the container's end. It shares the node's mounts, so it can be shown a size
# at once. Its own figures and thresholds change at the next start, for which k3d's entrypoint runs our hook.

hook=/bin/k3d-entrypoint-nodefit.sh
launcher_files=$hook
drop_ins=/var/lib/rancher/k3s/agent/etc/kubelet.conf.d
runc=/bin/runc
containerd_config=/var/lib/rancher/k3s/agent/etc/containerd/config.toml
host_meminfo=$run/proc/meminfo

obstacle() {
  if [ ! -x /bin/k3s ]; then
    echo "its files are not where k3s's own image has them"
  elif [ ! -w /etc ]; then
    echo 'its root is read-only'
  fi
}

has_k3d_entrypoint() { grep -qs /bin/k3d-entrypoint.sh /proc/1/cmdline; }

how_it_restarts() { if has_k3d_entrypoint; then echo node; else echo never; fi; }

launcher_text() {
  acts_at_start && has_k3d_entrypoint || return 0
  printf '%s\n' '#!/bin/sh' '# Added by nodefit, which removes it again when the node is restored.' \
    "/bin/sh $script boot || true # A hook that fails stops the node."
}

# Before 1.32, k3s gives its kubelet flags alone.
has_drop_ins() { [ -e $drop_ins/00-k3s-defaults.conf ]; }

# k3s hides its own arguments, so they are read from the first process. It copies a user's files among its drop-ins.
find_own_command() {
  own_command=$(tr '\0' '\n' </proc/1/cmdline | awk '
    sub(/^--kubelet-arg=/, "") || isValue { sub(/^-*/, "--"); sub(/[-+]=/, "="); print }
    { isValue = $0 == "--kubelet-arg" }')
  if has_drop_ins; then
    own_command="$own_command$newline--config-dir=$drop_ins"
  else
    own_command="--eviction-hard=imagefs.available<5%,nodefs.available<5%$newline$own_command"
  fi
}

kubelet_runs() { listens_on 280A; }

launcher_needs_follower() { [ -n "$memory_kib$allocatable_millicpu" ]; }

# A user namespace may mount /proc or /sys only while one with nothing over it is left somewhere in the node.
keep_whole() { [ -e "$run/$1/$2" ] || { mkdir -p "$run/$1" && mount -t "$1" "$1" "$run/$1"; }; }

prepare_next_start() {
  keep_whole proc meminfo
  acts_at_start || rm -f $drop_ins/90-nodefit.conf
}

# On cgroup v2 the kubelet has pinned its pods to the CPUs that it saw at its start.
follow_cpus() {
  is_covered $cpu_folder/online && [ "$(own_cpus)" != "$(cat $cpu_folder/online)" ] || return 0
  uncover $cpu_folder/online
  ! $cgroup_v2 || ! find_pods_cgroup cpuset.cpus || own_cpus >"$pods/cpuset.cpus"
}

show_size_live() {
  follow_cpus
  if [ -n "$memory_kib" ]; then show_memory; else uncover /proc/meminfo; fi
}

shows_size() { [ -z "$memory_kib" ] || [ "$(memory_total_of /proc/meminfo)" = "$memory_kib" ]; }

# The engine restarts the node next. Its stop signal would make the entrypoint drain a server, so that is put to sleep.
restart_kubelet() {
  local file
  grep -lsx 'k3d-entrypoint\.' /proc/[0-9]*/comm | while read -r file; do
    file=${file%/comm}
    kill -STOP "${file#/proc/}"
  done
}

kubelet_error() { true; }

leave_nothing() {
  uncover /proc/meminfo
  uncover $cpu_folder/online
}

boot() {
  [ -s "$settings_file" ] || rm -f $drop_ins/90-nodefit.conf
  remove_self_if_restored
  find_own_command
  prepare_next_start
  # What the kubelet would have given its pods without us.
  [ -z "$memory_kib" ] || echo $(($(memory_total_of /proc/meminfo) * 1024)) >"$run/found-$memory_file"
  [ -z "$allocatable_millicpu" ] || weight_of $(($(cpu_count) * 1000)) >"$run/found-$weight_file"
  [ -z "$memory_kib" ] || show_memory
  [ -z "$allocatable_millicpu" ] || { keep_whole sysfs devices && show_cpus; }
  if has_drop_ins; then write_kubelet_config $drop_ins; else write_own_config_folder; fi
  echo "$flags" >"$run/flags"
  [ -z "$flags" ] || interpose /bin/k3s
  cp "$settings_file" "$run/started"
  update_pod_view
  update_follower
}

# Stands in for k3s just once, to add flags. With the +, k3s repeats a flag of its own where it would replace it.
start_k3s() {
  local flag
  withdraw /bin/k3s
  read -r flags <"$run/flags"
  for flag in $flags; do
    flag=${flag#--}
    set -- "$@" "--kubelet-arg=${flag%%=*}+=${flag#*=}"
  done
  exec /bin/k3s "$@"
}

launch() {
  case $1 in
    boot) boot ;;
    k3s) shift && start_k3s "$@" ;;
  esac
}
