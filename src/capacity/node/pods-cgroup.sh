# The cgroup that holds all pods. A kubelet sizes it only when it starts, so a live resize does that in its place.

memory_file=memory.limit_in_bytes weight_file=cpu.shares quota_file=cpu.cfs_quota_us no_limit=-1
! $cgroup_v2 || memory_file=memory.max weight_file=cpu.weight quota_file=cpu.max no_limit=max

# find_pods_cgroup FILE: sets $pods to the folder that has this file, and fails until the kubelet has made it.
find_pods_cgroup() {
  local root=/sys/fs/cgroup
  $cgroup_v2 || root=$root/${1%%.*}
  for pods in "$root"/kubepods* "$root"/*/kubepods "$root"/*/*-kubepods.slice; do
    [ ! -e "$pods/$1" ] || return 0
  done
  return 1
}

# As the kubelet has it: 1024 shares for each CPU, which cgroup v2 maps onto 1 to 10000.
weight_of() {
  local shares=$(($1 * 1024 / 1000))
  shares=$((shares < 2 ? 2 : shares > 262144 ? 262144 : shares))
  ! $cgroup_v2 || shares=$((1 + (shares - 2) * 9999 / 262142))
  echo $shares
}

# systemd would put its own value back at its next reload. These are the names under which the kubelet tells it.
tell_systemd() {
  case $1 in
    memory.max) set -- MemoryMax "$2" ;;
    memory.limit_in_bytes) set -- MemoryLimit "$2" ;;
    cpu.weight) set -- CPUWeight "$2" ;;
    cpu.shares) set -- CPUShares "$2" ;;
  esac
  [ "$2" != max ] || set -- "$1" infinity
  systemctl set-property --runtime "${pods##*/}" "$1=$2"
}

# set_for_pods FILE VALUE: with no value, the kubelet's own comes back.
set_for_pods() {
  local found="$run/found-$1" value="$2" now
  [ -n "$value" ] || [ -e "$found" ] || return 0
  find_pods_cgroup "$1" || return 0
  read -r now <"$pods/$1"
  [ -e "$found" ] || echo "$now" >"$found"
  [ -n "$value" ] || { read -r value <"$found" && rm "$found"; }
  [ "$value" != "$now" ] || return 0
  echo "$value" >"$pods/$1" || return
  case $pods in *.slice) tell_systemd "$1" "$value" ;; esac
}

size_pods_cgroup() {
  set_for_pods "$memory_file" "${memory_kib:+$((memory_kib * 1024 - ${reserved_memory_bytes:-0}))}"
  set_for_pods "$weight_file" "${allocatable_millicpu:+$(weight_of "$allocatable_millicpu")}"
}
