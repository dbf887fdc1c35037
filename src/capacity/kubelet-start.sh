# shellcheck shell=bash
# Added by nodefit. systemd runs this with the kubelet's own command line. It shows the kubelet a machine of the size
# in kubelet-settings, and then becomes the kubelet. No operator is needed, so the size survives a restart.
: "${home:?}" "${run:?}" "${drop_in:?}"

readonly cpu_folder=/sys/devices/system/cpu
readonly own_command=("$@")
command=("$@")
declare -A setting reserved hard_thresholds
while IFS='=' read -r key value; do setting[$key]=$value; done <"$home/kubelet-settings"
config=('apiVersion: kubelet.config.k8s.io/v1beta1' 'kind: KubeletConfiguration')

# minikube rewrites the unit's command line when it starts. systemd starts us again, with the new one.
follow_the_unit() {
  local current
  current=$(original_command) || return 0
  [[ $current == /* && $(<"$drop_in") != "$(drop_in_for "$current")" && -w $drop_in ]] || return 0
  drop_in_for "$current" >"$drop_in"
  systemctl daemon-reload
  exit 1
}

# A mount over a file of /proc would stop every user namespace in the node from mounting its own, so ours are made in
# a mount namespace that only the kubelet has. Its volumes still reach the node, through the shared root.
enter_own_namespace() {
  [[ ! -v NODEFIT_UNSHARED ]] || return 0
  follow_the_unit
  uncover
  [[ $(findmnt --noheadings --output PROPAGATION /) == shared* ]] || mount --make-rshared /
  NODEFIT_UNSHARED=1 exec unshare --mount --propagation unchanged /bin/bash "$0" "${own_command[@]}"
}

# A flag outranks the configuration, and replaces its whole map, while repeated flags merge by key. So we repeat a flag
# that is in use, and otherwise leave the merging to the configuration drop-in.
repeat_flag() {
  if flag_value "$1" "${own_command[@]}" >/dev/null; then command+=("--$1=$2"); fi
}

cover() {
  printf '%s\n' "$2" >"$run/${1##*/}"
  mount --bind "$run/${1##*/}" "$1"
}

# The kubelet refuses a threshold of 0, and ignores one of 0%.
hard_threshold() { hard_thresholds[$1]=${2/#0/0%}; }

drop_memory_thresholds() {
  local signal
  hard_threshold allocatableMemory.available 0
  for signal in {memory,allocatableMemory}.available; do repeat_flag eviction-soft "$signal<0%"; done
  repeat_flag eviction-minimum-reclaim memory.available=0
  config+=('evictionSoft: {memory.available: 0%, allocatableMemory.available: 0%}')
  config+=('evictionMinimumReclaim: {memory.available: "0"}')
}

show_memory() {
  cover /proc/meminfo "$(sed -E \
    -e "s/^(Mem(Total|Free|Available): +)[0-9]+/\\1${setting[memory_kib]}/" \
    -e "s/^(Swap(Total|Free): +)[0-9]+/\\1${setting[swap_kib]}/" /proc/meminfo)"
  reserved[memory]=${setting[reserved_memory_bytes]}
  hard_threshold memory.available "${setting[eviction_memory_bytes]}"
  [[ ! -v setting[drop_memory_thresholds] ]] || drop_memory_thresholds
}

# The kubelet pins pods to the CPUs that it sees, so it sees exactly the node's own, and reserves what is too much.
show_cpus() {
  local cpus file range count=0 numa_nodes=(/sys/devices/system/node/node[0-9]*) every_cpu=("$cpu_folder"/cpu[0-9]*)
  cpus=$(<$cpu_folder/online)
  for file in /sys/fs/cgroup/cpuset.cpus.effective /sys/fs/cgroup/cpuset/cpuset.effective_cpus; do
    [[ ! -r $file ]] || cpus=$(<"$file")
  done
  [[ $cpus == "$(<$cpu_folder/online)" ]] || cover $cpu_folder/online "$cpus"
  for range in ${cpus//,/ }; do count=$((count + ${range#*-} - ${range%-*} + 1)); done
  # Without NUMA folders it counts every CPU, online or not.
  ((${#numa_nodes[@]} > 0)) || count=${#every_cpu[@]}
  local excess=$((count * 1000 - setting[allocatable_millicpu]))
  reserved[cpu]=$((excess > 0 ? excess : 0))m
  # A list of reserved CPUs would take the place of that amount.
  config+=('reservedSystemCPUs: ""')
  repeat_flag reserved-cpus ''
}

# The user's threshold is kept, in bytes, so that it comes off allocatable exactly.
show_storage() {
  local root size threshold=${setting[disk_threshold_bytes]:-0}
  root=$(flag_value root-dir "${own_command[@]}") || root=/var/lib/kubelet
  size=$(($(stat --file-system --format '%b * %S' "$root")))
  local excess=$((size - threshold - setting[allocatable_storage_bytes]))
  reserved["ephemeral-storage"]=$((excess > 0 ? excess : 0))
  hard_threshold nodefs.available "$threshold"
}

show_pods() {
  config+=("maxPods: ${setting[max_pods]}" 'podsPerCore: 0')
  repeat_flag max-pods "${setting[max_pods]}"
  repeat_flag pods-per-core 0
}

# Our figure for a resource replaces both of the kubelet's reservations, so that the two never add up.
write_reservations() {
  local key system='' kube='' hard=''
  for key in "${!reserved[@]}"; do
    system+="$key: \"${reserved[$key]}\", " kube+="$key: \"0\", "
    repeat_flag system-reserved "$key=${reserved[$key]}"
    repeat_flag kube-reserved "$key=0"
  done
  for key in "${!hard_thresholds[@]}"; do
    hard+="$key: \"${hard_thresholds[$key]}\", "
    repeat_flag eviction-hard "$key<${hard_thresholds[$key]}"
  done
  [[ -z $system ]] || config+=("systemReserved: {$system}" "kubeReserved: {$kube}")
  [[ -z $hard ]] || config+=("evictionHard: {$hard}")
}

enter_own_namespace
unset NODEFIT_UNSHARED
mount --make-rslave /proc
mount --make-rslave /sys
rm -rf "$run/conf.d"
mkdir -p "$run/conf.d"
printf '%s\0' "${own_command[@]}" >"$run/command"
[[ ! -v setting[memory_kib] ]] || show_memory
[[ ! -v setting[allocatable_millicpu] ]] || show_cpus
[[ ! -v setting[allocatable_storage_bytes] ]] || show_storage
[[ ! -v setting[max_pods] ]] || show_pods
[[ ! -v setting[swap_behavior] ]] || config+=("memorySwap: {swapBehavior: ${setting[swap_behavior]}}")
write_reservations

# Only the last --config-dir counts, so ours takes in the one that it replaces.
if theirs=$(flag_value config-dir "${own_command[@]}") && [[ -d $theirs ]]; then
  cp -RL "$theirs" "$run/conf.d/10-theirs"
fi
printf '%s\n' "${config[@]}" >"$run/conf.d/90-nodefit.conf"
exec "${command[@]}" "--config-dir=$run/conf.d"
