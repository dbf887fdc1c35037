# The machine that the kubelet and pods are shown.

cpu_folder=/sys/devices/system/cpu
host_meminfo=/proc/meminfo

# memory_total_of MEMINFO: in KiB.
memory_total_of() { awk '$1 == "MemTotal:" { print $2 }' "$1"; }

# Prints the host's meminfo with the node's figures. Lines have a fixed width, so that a new text fits over the old.
meminfo() {
  local usage=/sys/fs/cgroup/memory/memory.usage_in_bytes swap=/sys/fs/cgroup/memory/memory.stat
  ! $cgroup_v2 || usage=/sys/fs/cgroup/memory.current swap=/sys/fs/cgroup/memory.swap.current
  [ -e "$swap" ] || swap=/dev/null
  awk -v total="${memory_kib:-$(memory_total_of /proc/meminfo)}" -v swap="$swap_kib" '
    function least(a, b) { return a < b ? a : b }
    # cgroup v1 has each figure for the cgroup alone, and as total_NAME for all below it too.
    function kib(name) { return int((("total_" name) in bytes ? bytes["total_" name] : bytes[name]) / 1024) }
    FILENAME ~ /\.stat$/ { bytes[$1] = $2; next }
    FILENAME ~ /swap\.current$/ { bytes["swap"] = $1; next }
    FILENAME !~ /meminfo$/ { bytes["usage"] = $1; next }
    { names[++count] = $1; units[count] = $3 ? " kB" : ""; host[$1] = $2 }
    END {
      if (swap == "") swap = host["SwapTotal:"]
      used = least(kib("usage"), total)
      shown["MemTotal:"] = total
      shown["MemFree:"] = total - used
      shown["MemAvailable:"] = total - used + least(kib("inactive_file"), used)
      shown["Cached:"] = least(kib("cache") + kib("file"), used)
      shown["AnonPages:"] = kib("rss") + kib("anon")
      shown["Shmem:"] = kib("shmem")
      shown["Active(anon):"] = kib("active_anon")
      shown["Active(file):"] = kib("active_file")
      shown["Inactive(anon):"] = kib("inactive_anon")
      shown["Inactive(file):"] = kib("inactive_file")
      shown["Active:"] = kib("active_anon") + kib("active_file")
      shown["Inactive:"] = kib("inactive_anon") + kib("inactive_file")
      shown["SwapTotal:"] = swap
      shown["SwapFree:"] = swap - least(kib("swap"), swap + 0)
      shown["CommitLimit:"] = int(total / 2) + swap
      for (i = 1; i <= count; i++) {
        name = names[i]
        printf "%-18s%12.0f%s\n", name, name ~ /^(Huge|VmallocTotal)/ ? host[name] : shown[name], units[i]
      }
    }' "$usage" "${usage%/*}/memory.stat" "$swap" "$host_meminfo"
}

# write_meminfo FILE: in place and in one write, because it may be mounted and being read.
write_meminfo() {
  local text
  text=$(meminfo) && printf '%s\n' "$text" 1<>"$1"
}

is_covered() { [ "$1" -ef "$run/${1##*/}" ]; }

cover() { is_covered "$1" || mount -o bind "$run/${1##*/}" "$1"; }

uncover() { ! is_covered "$1" || umount -l "$1"; }

show_memory() {
  is_covered /proc/meminfo || rm -f "$run/meminfo"
  write_meminfo "$run/meminfo" && cover /proc/meminfo
}

own_cpus() {
  local file
  for file in /sys/fs/cgroup/cpuset.cpus.effective /sys/fs/cgroup/cpuset/cpuset.effective_cpus $cpu_folder/online; do
    [ ! -r "$file" ] || { cat "$file" && return; }
  done
}

# The kubelet pins pods to the CPUs that it sees, so it sees exactly the node's own.
show_cpus() {
  [ "$(own_cpus)" != "$(cat $cpu_folder/online)" ] || return 0
  own_cpus >"$run/online"
  cover $cpu_folder/online
}

# How many CPUs the kubelet will count. Without NUMA folders it counts every CPU, online or not.
cpu_count() {
  local range count=0
  set -- /sys/devices/system/node/node[0-9]*
  if [ -e "$1" ]; then
    for range in $(own_cpus | tr , ' '); do count=$((count + ${range#*-} - ${range%-*} + 1)); done
  else
    set -- "$cpu_folder"/cpu[0-9]*
    count=$#
  fi
  echo $count
}

disk_size() {
  local root
  root=$(flag_value root-dir) || root=/var/lib/kubelet
  [ -d "$root" ] && echo $(($(stat -f -c '%b * %S' "$root")))
}
