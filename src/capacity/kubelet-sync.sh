# shellcheck shell=bash
# Adds, changes or removes the files of kubelet sync. Follows kubelet-unit.sh and kubelet-probe.sh.
#
#   ping                                exits 0 if the kubelet is healthy, and 1 if not
#   probe SCRIPT                        SCRIPT is the start script
#   change SCRIPT SETTINGS restart|leave   empty settings remove our files; then probes
#
# A change that fails puts the previous files back and prints the cause. It exits 3 if the kubelet broke, 4 if it did
# not come up in time, and 5 if a file could not be written.
: "${home:?}" "${run:?}" "${drop_in:?}" "${task_limit:?}"

readonly plugins=/var/lib/kubelet/device-plugins
readonly our_files=("$home/kubelet-start" "$home/kubelet-settings" "$drop_in" "$task_limit")
readonly patience=60

# runc is between creating a container and starting it, and would be cut off with the kubelet's call.
await_starting_containers() {
  local tries
  for ((tries = 0; tries < 30; tries++)); do
    grep -qs '^runc' /proc/[0-9]*/comm || return 0
    sleep 0.1
  done
}

# The Node reads Ready for long after its kubelet has begun to crash, and /healthz answers before the settings have
# been checked. So one process must open the device-plugin socket, which comes after that, and then stay up.
# Returns 3 for a kubelet that keeps dying, and 4 for one that is too slow.
restart_kubelet() {
  local deadline=$((SECONDS + patience)) deaths=0 steady=0 pid=0
  # A kubelet that finds this folder empty takes the node for new, and zeroes its extended resources.
  mkdir -p "$run" "$plugins/nodefit"
  await_starting_containers
  touch "$run/restarted"
  systemctl restart kubelet.service || return 3
  while ((SECONDS < deadline)); do
    if ((pid == 0)); then
      pid=$(systemctl show --property MainPID --value kubelet.service)
    elif ! kill -0 "$pid" 2>/dev/null; then
      ((++deaths < 3)) || return 3
      steady=0 pid=0
      touch "$run/restarted"
    elif [[ $plugins/kubelet.sock -nt $run/restarted ]] && { ! $had_healthz || answers_healthz; }; then
      ((++steady < 4)) || return 0
    fi
    sleep 0.1
  done
  ((deaths > 0)) && return 3 || return 4
}

kubelet_error() {
  journalctl --unit kubelet.service --since "@$1" --output cat --no-pager |
    grep -E '^([EF][0-9]{4} |Error|panic|/etc/nodefit|mount:|unshare:)|status=9/KILL' | tail -n 1 |
    sed -E 's/^[EF][0-9]{4} [^]]*\] //' || echo "nothing; see journalctl -u kubelet in the node"
}

# put FILE TEXT: replaces a file whole, or with no text removes it.
put() {
  if [[ -z $2 ]]; then
    [[ ! -e $1 ]] || rm "$1"
    return
  fi
  mkdir -p "${1%/*}" && printf '%s\n' "${2%$'\n'}" >"$1.new" && mv "$1.new" "$1" && return
  rm -f "$1.new"
  return 1
}

# put_all TEXT...: one for each of our files.
put_all() {
  local file
  for file in "${our_files[@]}"; do
    put "$file" "$1" || return
    shift
  done
  systemctl daemon-reload
}

tidy_up() {
  rm "$home/unfinished"
  [[ ! -e $home/kubelet-settings ]] || return 0
  rm -rf "$home" "$run" "$plugins/nodefit"
  rmdir "${drop_in%/*}" "${task_limit%/*}" 2>/dev/null || true
}

# change SCRIPT SETTINGS restart|leave
change() {
  local wanted=("${2:+$1}" "$2" '' '') previous=() file error started status=0
  started=$(date +%s)
  ! concerns_kubelet "$2" || wanted[2]=$(drop_in_for "$(original_command)")
  [[ $2 != *lift_task_limit=* ]] || wanted[3]=$'# Added by nodefit.\n[Manager]\nDefaultTasksMax=infinity'
  for file in "${our_files[@]}"; do
    # What an interrupted change left is not known to work.
    if [[ -e $file && ! -e $home/unfinished ]]; then previous+=("$(<"$file")"); else previous+=(''); fi
  done
  error=$(put "$home/unfinished" 1 2>&1) || { echo "$error" && exit 5; }
  error=$(put_all "${wanted[@]}" 2>&1) || status=5
  [[ -n ${wanted[2]} ]] || uncover
  if ((status == 0)) && [[ $3 == restart ]]; then restart_kubelet || status=$?; fi
  # With our files gone, a kubelet that does not recover must not block a deletion.
  if ((status == 0)) || [[ -z $2 && $status != 5 ]]; then
    tidy_up
    return
  fi
  ((status == 5)) || error=$(kubelet_error "$started")
  put_all "${previous[@]}" || true
  # A node that was too slow stays marked as unfinished, and its kubelet is restarted once it has more to run on.
  ((status != 3)) || restart_kubelet || true
  ((status == 4)) || tidy_up
  echo "$error"
  exit $status
}

if [[ $1 == ping ]]; then
  is_healthy
  exit
fi
# One run at a time, also when the operator that began an earlier one has been killed.
exec 9</etc
flock --timeout "$([[ $1 == probe ]] && echo 10 || echo 120)" 9 || { echo 'an earlier change is still under way' >&2 && exit 1; }
if [[ $1 == change ]]; then
  had_healthz=false
  ! answers_healthz || had_healthz=true
  change "$2" "$3" "$4"
fi
probe "$2"
