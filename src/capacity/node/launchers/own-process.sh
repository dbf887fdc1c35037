# For the launchers whose kubelet is a process of its own. It starts through our script, and can restart alone.

plugins=/var/lib/kubelet/device-plugins

how_it_restarts() { echo alone; }

launcher_needs_follower() { false; }

kubelet_runs() { [ "$(kubelet_pid)" != 0 ]; }

# The user's own command line, without what start_kubelet adds.
find_own_command() {
  own_command=$(text_of "$run/command")
  [ -n "$own_command" ] || own_command=$(tr '\0' '\n' 2>/dev/null <"/proc/$(kubelet_pid)/cmdline") || true
}

show_size_live() { [ -z "$memory_kib" ] || [ ! -e "$run/meminfo" ] || write_meminfo "$run/meminfo"; }

# Read as the kubelet reads it.
shows_size() {
  [ -z "$memory_kib" ] || [ "$(memory_total_of "/proc/$(kubelet_pid)/root/proc/meminfo")" = "$memory_kib" ]
}

# A mount over a file of /proc would stop every user namespace in the node from mounting its own, so ours are made in
# a mount namespace that only the kubelet has. Its volumes still reach the node, through the shared root.
start_kubelet() {
  mkdir -p "$run"
  cp "$settings_file" "$run/started"
  echo >>"$run/starts"
  printf '%s\n' "$@" >"$run/command"
  rm -f "$run"/found-*
  # The first release covered these two for the whole node.
  uncover /proc/meminfo
  uncover $cpu_folder/online
  { update_pod_view && update_follower; } || true
  awk '$5 == "/" && / shared:/ { found = 1 } END { exit !found }' /proc/self/mountinfo || mount --make-rshared /
  exec unshare --mount --propagation shared /bin/sh "$script" unshared "$@"
}

become_kubelet() {
  own_command=$(cat "$run/command")
  mount --make-rslave /proc
  mount --make-rslave /sys
  [ -z "$memory_kib" ] || show_memory
  [ -z "$allocatable_millicpu" ] || show_cpus
  write_own_config_folder
  # shellcheck disable=SC2086 # Split into words on purpose.
  exec "$@" $flags
}

# The kubelet makes a folder for a pod when it lands, and one for the log of each container that it creates.
has_new_pod() {
  local newest
  newest=$(stat -c %Y /var/lib/kubelet/pods/* /var/log/pods/*/* 2>/dev/null | sort -n | tail -n 1)
  [ $(($(date +%s) - ${newest:-0})) -le 2 ]
}

# A start would be cut off with the kubelet's call. The pod may have landed since the operator last looked.
await_starting_containers() {
  local deadline=$(($(date +%s) + 5))
  while has_new_pod || grep -qs '^runc' /proc/[0-9]*/comm; do
    [ "$(date +%s)" -lt $deadline ] || return 0
    sleep 0.1
  done
}

# The Node reads Ready for long after its kubelet has begun to crash, and /healthz answers before the settings have
# been checked. So one process must open the device-plugin socket, which comes after that, and then stay up.
# Returns 3 for a kubelet that keeps dying, and 4 for one that is too slow.
restart_kubelet() {
  local deadline=$(($(date +%s) + 60)) deaths=0 steady=0 pid=0
  # A second restart undoes the first, and is judged as that was.
  [ -n "${had_healthz:-}" ] || had_healthz=$(answers_healthz && echo true || echo false)
  # A kubelet that finds this folder empty takes the node for new, and zeroes its extended resources.
  mkdir -p "$run" "$plugins/nodefit"
  await_starting_containers
  touch "$run/restarted"
  rm -f "$run/started" "$run/command"
  : >"$run/starts"
  end_kubelet || return 3
  while [ "$(date +%s)" -lt $deadline ]; do
    if [ "$pid" = 0 ]; then
      # One that dies at once may never be seen alive.
      [ "$(wc -l <"$run/starts")" -le 3 ] || return 3
      pid=$(kubelet_pid)
    elif ! kill -0 "$pid" 2>/dev/null; then
      [ $((deaths += 1)) -lt 3 ] || return 3
      steady=0 pid=0
      touch "$run/restarted"
    elif has_new_socket && { ! $had_healthz || answers_healthz; }; then
      [ $((steady += 1)) -lt 4 ] || return 0
    fi
    sleep 0.1
  done
  [ $deaths = 0 ] && return 4 || return 3
}

has_new_socket() { [ -n "$(find "$plugins/kubelet.sock" -newer "$run/restarted" 2>/dev/null)" ]; }

leave_nothing() { rm -rf "$plugins/nodefit"; }
