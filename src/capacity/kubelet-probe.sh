# shellcheck shell=bash
# Looks at a node's kubelet, and changes nothing. Follows kubelet-unit.sh.
: "${home:?}" "${run:?}" "${drop_in:?}"

readonly task_limit=/etc/systemd/system.conf.d/00-nodefit.conf

answers_healthz() {
  (exec 3<>/dev/tcp/127.0.0.1/10248 && printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3 &&
    read -r -t 5 _ code _ <&3 && [[ $code == 200 ]]) 2>/dev/null
}

# A kubelet may have its health port, 2808 in hexadecimal, turned off or moved. It then need only run.
is_healthy() {
  systemctl --quiet is-active kubelet.service || return
  answers_healthz || ! grep -qs ':2808 00000000:0000 0A' /proc/net/tcp
}

# The probe's output is keys and values, each ended by a NUL. A key may repeat.
say() { printf '%s\0%s\0' "$1" "$2"; }

say_file() { [[ ! -f $2 ]] || say "$1" "$(<"$2")"; }

# The user's own flags and configuration, without what the start script adds.
say_configuration() {
  local words=() word file pid root
  pid=$(systemctl show --property MainPID --value kubelet.service)
  file=/proc/$pid/cmdline
  [[ ! -s $run/command || ! -s $drop_in ]] || file=$run/command
  [[ ! -r $file ]] || mapfile -d '' words <"$file"
  for word in "${words[@]}"; do say word "$word"; done
  if file=$(flag_value config "${words[@]}"); then say_file config "$file"; fi
  if root=$(flag_value config-dir "${words[@]}") && [[ -d $root ]]; then
    while IFS= read -r -d '' file; do say_file config "$file"; done \
      < <(find -L "$root" -name '*.conf' ! -name 90-nodefit.conf -print0 | LC_ALL=C sort -z)
  fi
  root=$(flag_value root-dir "${words[@]}") || root=/var/lib/kubelet
  [[ ! -d $root ]] || say disk "$(($(stat --file-system --format '%b * %S' "$root")))"
}

# What the kubelet itself enforces.
say_pods_cgroup() {
  local file
  for file in /sys/fs/cgroup/{,memory/}{,*/}*kubepods?(.slice)/memory.@(max|limit_in_bytes); do
    say_file pod_memory "$file"
  done
  for file in /sys/fs/cgroup/{,cpu/}{,*/}*kubepods?(.slice)/cpu.@(weight|shares); do say_file pod_cpu "$file"; done
}

# is_outdated COMMAND SCRIPT: whether the files in the node are other than this release would write now.
is_outdated() {
  [[ -s $home/kubelet-settings ]] || return 1
  [[ -e $home/kubelet-start ]] || return 0
  [[ $(<"$home/kubelet-start") != "${2%$'\n'}" ]] && return
  concerns_kubelet "$(<"$home/kubelet-settings")" || return 1
  [[ ! -e $drop_in || $(<"$drop_in") != "$(drop_in_for "$1")" ]]
}

concerns_kubelet() { [[ ${1//@(format|lift_task_limit)=1/} == *=* ]]; }

# probe SCRIPT: SCRIPT is this release's start script.
probe() {
  local command='' folder units=(/@(etc|lib|usr/lib)/systemd/system/kubelet.servic[e])
  if type systemctl &>/dev/null && ((${#units[@]} > 0)); then command=$(original_command); fi
  if [[ $command != /* ]]; then
    say obstacle 'the node does not start its kubelet from a plain systemd unit named kubelet.service'
    say end ''
    return
  fi
  for folder in /etc "$home" /etc/systemd/system "${drop_in%/*}" "${task_limit%/*}"; do
    [[ ! -d $folder || -w $folder ]] || say read_only "$folder"
  done
  [[ ! -e $home/unfinished ]] || say interrupted ''
  ! is_outdated "$command" "$1" || say outdated ''
  [[ ! -e $run/restarted ]] || say restarted_ago $((EPOCHSECONDS - $(stat --format %Y "$run/restarted")))
  say_file settings "$home/kubelet-settings"
  ! is_healthy || say healthy ''
  say_configuration
  say_pods_cgroup
  say end ''
}
