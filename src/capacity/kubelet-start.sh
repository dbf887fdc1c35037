#!/bin/bash
# Added by nodefit. systemd runs this with the kubelet's own command line. It shows the kubelet a machine of the size
# in kubelet-settings, and then becomes the kubelet. No operator is needed, so the size survives a restart.
set -euo pipefail

readonly run=/run/nodefit
readonly cpu_folder=/sys/devices/system/cpu
command=("$@")
declare -A setting
while IFS='=' read -r key value; do setting[$key]=$value; done </etc/nodefit/kubelet-settings
declare -A reserved eviction
config=('apiVersion: kubelet.config.k8s.io/v1beta1' 'kind: KubeletConfiguration')

# Prints the last value of a flag on the kubelet's own command line, and fails if it has none.
flag_value() {
  local i status=1 found=''
  for i in "${!command[@]}"; do
    case ${command[i]} in
      "--$1") status=0 found=${command[i + 1]:-} ;;
      "--$1="*) status=0 found=${command[i]#*=} ;;
    esac
  done
  printf '%s' "$found"
  return $status
}

# A flag outranks the configuration, and replaces its whole map, while repeated flags merge by key. So we repeat a flag
# that is in use, and otherwise leave the merging to the configuration drop-in.
repeat_flag() {
  if flag_value "$1" >/dev/null; then command+=("--$1=$2"); fi
}

uncover() { [[ ! $1 -ef $run/${1##*/} ]] || umount --lazy "$1"; }

cover() {
  printf '%s\n' "$2" >"$run/${1##*/}"
  mount --bind "$run/${1##*/}" "$1"
}

show_memory() {
  cover /proc/meminfo "$(sed -E \
    -e "s/^(Mem(Total|Free|Available): +)[0-9]+/\\1${setting[memory_kib]}/" \
    -e "s/^(Swap(Total|Free): +)[0-9]+/\\1${setting[swap_kib]}/" /proc/meminfo)"
  reserved[memory]=${setting[reserved_memory_bytes]}
  eviction[memory.available]=${setting[eviction_memory_bytes]}
  # The kubelet refuses a threshold of 0, and ignores one of 0%.
  [[ ${eviction[memory.available]} != 0 ]] || eviction[memory.available]=0%
}

# The kubelet pins pods to the CPUs that it sees, so it sees exactly the node's own, and reserves what is too much.
show_cpus() {
  local cpus file range count=0
  cpus=$(<$cpu_folder/online)
  for file in /sys/fs/cgroup/cpuset.cpus.effective /sys/fs/cgroup/cpuset/cpuset.effective_cpus; do
    [[ ! -r $file ]] || cpus=$(<"$file")
  done
  [[ $cpus == "$(<$cpu_folder/online)" ]] || cover $cpu_folder/online "$cpus"
  if compgen -G '/sys/devices/system/node/node[0-9]*' >/dev/null; then
    for range in ${cpus//,/ }; do count=$((count + ${range#*-} - ${range%-*} + 1)); done
  else
    # Without NUMA folders it counts every CPU, online or not.
    count=$(compgen -G "$cpu_folder/cpu[0-9]*" | wc -l)
  fi
  local excess=$((count * 1000 - setting[allocatable_millicpu]))
  reserved[cpu]=$((excess > 0 ? excess : 0))m
}

show_storage() {
  local root size
  root=$(flag_value root-dir) || root=/var/lib/kubelet
  size=$(($(stat --file-system --format '%b * %S' "$root")))
  local excess=$((size - setting[allocatable_storage_bytes]))
  reserved["ephemeral-storage"]=$((excess > 0 ? excess : 0))
  eviction[nodefs.available]=0%
}

# Our figure for a resource replaces both of the kubelet's reservations, so that the two never add up.
write_reservations() {
  local key system='' kube='' hard=''
  for key in "${!reserved[@]}"; do
    system+="$key: \"${reserved[$key]}\", " kube+="$key: \"0\", "
    repeat_flag system-reserved "$key=${reserved[$key]}"
    repeat_flag kube-reserved "$key=0"
  done
  for key in "${!eviction[@]}"; do
    hard+="$key: \"${eviction[$key]}\", "
    repeat_flag eviction-hard "$key<${eviction[$key]}"
  done
  [[ -z $system ]] || config+=("systemReserved: {$system}" "kubeReserved: {$kube}")
  [[ -z $hard ]] || config+=("evictionHard: {$hard}")
}

rm -rf $run/conf.d
mkdir -p $run/conf.d
uncover /proc/meminfo
uncover $cpu_folder/online
[[ ! -v setting[memory_kib] ]] || show_memory
[[ ! -v setting[allocatable_millicpu] ]] || show_cpus
[[ ! -v setting[allocatable_storage_bytes] ]] || show_storage
[[ ! -v setting[swap_behavior] ]] || config+=("memorySwap: {swapBehavior: ${setting[swap_behavior]}}")
if [[ -v setting[max_pods] ]]; then
  config+=("maxPods: ${setting[max_pods]}" 'podsPerCore: 0')
  repeat_flag max-pods "${setting[max_pods]}"
  repeat_flag pods-per-core 0
fi
write_reservations

# Only the last --config-dir counts, so ours takes in the one that it replaces.
if theirs=$(flag_value config-dir) && [[ -d $theirs ]]; then cp -RL "$theirs" $run/conf.d/10-theirs; fi
printf '%s\n' "${config[@]}" >$run/conf.d/90-nodefit.conf
exec "${command[@]}" --config-dir=$run/conf.d
