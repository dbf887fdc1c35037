# Turns the settings into a configuration drop-in and flags for a kubelet that is about to start.

configure() { config=$config$newline$1; }

# A flag outranks the configuration, and replaces its whole map, while repeated flags merge by key. So we repeat a flag
# that is in use, and otherwise leave the merging to the configuration drop-in.
repeat_flag() { ! flag_value "$1" >/dev/null || flags="$flags --$1=$2"; }

# Our figure for a resource replaces both of the kubelet's reservations, so that the two never add up.
reserve() {
  system_reserved="$system_reserved$1: \"$2\", "
  kube_reserved="$kube_reserved$1: \"0\", "
  repeat_flag system-reserved "$1=$2"
  repeat_flag kube-reserved "$1=0"
}

# The kubelet refuses a threshold of 0, and ignores one of 0%.
hard_threshold() {
  [ "$2" != 0 ] || set -- "$1" 0%
  hard_thresholds="$hard_thresholds$1: \"$2\", "
  repeat_flag eviction-hard "$1<$2"
}

configure_memory() {
  reserve memory "$reserved_memory_bytes"
  hard_threshold memory.available "$eviction_memory_bytes"
  [ -n "$drop_memory_thresholds" ] || return 0
  hard_threshold allocatableMemory.available 0
  repeat_flag eviction-soft 'memory.available<0%,allocatableMemory.available<0%'
  repeat_flag eviction-minimum-reclaim memory.available=0
  configure 'evictionSoft: {memory.available: 0%, allocatableMemory.available: 0%}'
  configure 'evictionMinimumReclaim: {memory.available: "0"}'
}

configure_cpu() {
  local excess=$(($(cpu_count) * 1000 - allocatable_millicpu))
  reserve cpu $((excess > 0 ? excess : 0))m
  # A list of reserved CPUs would take the place of that amount.
  configure 'reservedSystemCPUs: ""'
  repeat_flag reserved-cpus ''
}

# The user's threshold is kept, in bytes, so that it comes off allocatable exactly.
configure_storage() {
  local excess=$(($(disk_size) - ${disk_threshold_bytes:-0} - allocatable_storage_bytes))
  reserve ephemeral-storage $((excess > 0 ? excess : 0))
  hard_threshold nodefs.available "${disk_threshold_bytes:-0}"
}

configure_pods() {
  configure "maxPods: $max_pods"
  configure 'podsPerCore: 0'
  repeat_flag max-pods "$max_pods"
  repeat_flag pods-per-core 0
}

# write_kubelet_config FOLDER: also sets $flags, which are separated by spaces and hold none.
write_kubelet_config() {
  config="apiVersion: kubelet.config.k8s.io/v1beta1${newline}kind: KubeletConfiguration"
  flags='' system_reserved='' kube_reserved='' hard_thresholds=''
  [ -z "$memory_kib" ] || configure_memory
  [ -z "$allocatable_millicpu" ] || configure_cpu
  [ -z "$allocatable_storage_bytes" ] || configure_storage
  [ -z "$max_pods" ] || configure_pods
  [ -z "$swap_behavior" ] || configure "memorySwap: {swapBehavior: $swap_behavior}"
  [ -z "$system_reserved" ] || configure "systemReserved: {$system_reserved}${newline}kubeReserved: {$kube_reserved}"
  [ -z "$hard_thresholds" ] || configure "evictionHard: {$hard_thresholds}"
  put "$1/90-nodefit.conf" "$config"
}

# For a kubelet whose --config-dir is ours to choose. Only the last one counts, so ours takes in the one it replaces.
write_own_config_folder() {
  local theirs
  rm -rf "$run/conf.d"
  write_kubelet_config "$run/conf.d"
  if theirs=$(flag_value config-dir) && [ -d "$theirs" ]; then cp -RL "$theirs" "$run/conf.d/10-theirs"; fi
  flags="$flags --config-dir=$run/conf.d"
}
