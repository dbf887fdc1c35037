#!/bin/bash
# What the scripts that run in a node know of its kubelet's unit. nodefit puts this in front of each of them.
set -euo pipefail
shopt -s extglob nullglob

readonly home=/etc/nodefit
readonly run=/run/nodefit
readonly drop_in=/etc/systemd/system/kubelet.service.d/zz-nodefit.conf

# The unit's own command line, with its variables unexpanded: the last ExecStart outside our drop-in.
original_command() {
  local unit line file='' found=''
  unit=$(systemctl cat kubelet.service 2>/dev/null) || return
  while IFS= read -r line; do
    [[ $line != '# /'* ]] || file=${line#'# '}
    [[ $file == "$drop_in" || ! $line =~ ^[[:space:]]*ExecStart[[:space:]]*=[[:space:]]*(.*) ]] || found=${BASH_REMATCH[1]}
  done <<<"${unit//$'\\\n'/ }"
  printf '%s' "$found"
}

drop_in_for() {
  printf '%s\n' '# Added by nodefit, which removes it again when the node is restored.' \
    '[Service]' 'ExecStart=' "ExecStart=/bin/bash $home/kubelet-start $1"
}

# flag_value NAME WORD...: prints the last value of a flag on a command line, and fails if it has none.
flag_value() {
  local name=$1 status=1 found=''
  while shift && (($# > 0)); do
    case $1 in
      "--$name") status=0 found=${2:-} ;;
      "--$name="*) status=0 found=${1#*=} ;;
    esac
  done
  printf '%s' "$found"
  return $status
}

# Earlier releases covered these two files for the whole node.
uncover() {
  local file
  for file in /proc/meminfo /sys/devices/system/cpu/online; do
    [[ ! $file -ef $run/${file##*/} ]] || umount --lazy "$file"
  done
}
