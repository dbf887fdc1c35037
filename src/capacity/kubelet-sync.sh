#!/bin/bash
# Runs in a node. Adds, changes or removes the files of kubelet sync, and restarts the kubelet.
#
#   probe                    prints "unsupported" and why; or "current" or "outdated", the disk's size and the settings
#   install SETTINGS SCRIPT  SCRIPT is kubelet-start.sh; exits 3 with the kubelet's error after rolling back
#   remove restart|leave     "leave" does not restart the kubelet, which would register a deleted Node again
set -euo pipefail

readonly home=/etc/nodefit
readonly drop_in=/etc/systemd/system/kubelet.service.d/zz-nodefit.conf
readonly run=/run/nodefit
readonly plugins=/var/lib/kubelet/device-plugins
readonly patience=90

# The unit's own command line, with its variables unexpanded: the last ExecStart outside our drop-in.
original_command() {
  local unit line file='' found=''
  unit=$(systemctl cat kubelet.service) || return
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

answers_healthz() {
  (exec 3<>/dev/tcp/127.0.0.1/10248 && printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3 &&
    read -r -t 2 _ code _ <&3 && [[ $code == 200 ]]) 2>/dev/null
}

# The Node reads Ready for long after its kubelet has begun to crash, and /healthz answers before the settings have
# been checked. So one process must open the device-plugin socket, which comes after that, and then stay up.
restart_kubelet() {
  local deadline=$((SECONDS + patience)) deaths=0 steady=0 pid=0
  # A kubelet that finds this folder empty takes the node for new, and zeroes its extended resources.
  mkdir -p "$run" "$plugins/nodefit"
  systemctl daemon-reload
  touch "$run/restarted"
  systemctl restart kubelet.service || return
  while ((SECONDS < deadline && deaths < 3)); do
    if ((pid == 0)); then
      pid=$(systemctl show --property MainPID --value kubelet.service)
    elif ! kill -0 "$pid" 2>/dev/null; then
      deaths=$((deaths + 1)) steady=0 pid=0
      touch "$run/restarted"
    elif [[ $plugins/kubelet.sock -nt $run/restarted ]] && { ! $had_healthz || answers_healthz; }; then
      ((++steady < 4)) || return 0
    fi
    sleep 0.1
  done
  return 1
}

kubelet_error() {
  journalctl --unit kubelet.service --since "@$1" --output cat --no-pager |
    grep -E '^([EF][0-9]{4} |Error|panic|/etc/nodefit|mount:)' | tail -n 1 | sed -E 's/^[EF][0-9]{4} [^]]*\] //' ||
    echo "nothing within $patience s; see journalctl -u kubelet in the node"
}

remove_files() {
  rm -f "$drop_in"
  rmdir "${drop_in%/*}" 2>/dev/null || true
  [[ ! /proc/meminfo -ef $run/meminfo ]] || umount --lazy /proc/meminfo
  [[ ! /sys/devices/system/cpu/online -ef $run/online ]] || umount --lazy /sys/devices/system/cpu/online
  # Our files are gone whether or not the kubelet recovers, so that nothing blocks a deletion.
  if [[ $1 == restart ]]; then restart_kubelet || true; else systemctl daemon-reload; fi
  rm -rf "$home" "$run" "$plugins/nodefit"
}

install_files() {
  local settings=$1 script=$2 previous='' started command
  started=$(date +%s)
  systemctl daemon-reload
  command=$(original_command)
  [[ ! -s $home/kubelet-settings || -e $home/unfinished ]] || previous=$(<"$home/kubelet-settings")
  mkdir -p "$home" "${drop_in%/*}"
  touch "$home/unfinished"
  printf '%s' "$script" >"$home/kubelet-start"
  printf '%s' "$settings" >"$home/kubelet-settings"
  drop_in_for "$command" >"$drop_in"
  if restart_kubelet; then
    rm "$home/unfinished"
    return
  fi
  local error
  error=$(kubelet_error "$started")
  if [[ -n $previous ]]; then
    printf '%s\n' "$previous" >"$home/kubelet-settings"
    restart_kubelet || true
    rm "$home/unfinished"
  else
    remove_files restart
  fi
  echo "$error"
  exit 3
}

probe() {
  local command=''
  if type systemctl &>/dev/null && compgen -G '/@(etc|lib|usr/lib)/systemd/system/kubelet.service' >/dev/null; then
    command=$(original_command)
  fi
  if [[ $command != /* ]]; then
    printf '%s\n' unsupported 'the node does not start its kubelet from a plain systemd unit named kubelet.service'
    return
  fi
  if [[ -e $home/unfinished ]] || { [[ -s $home/kubelet-settings ]] &&
    [[ $(cat "$drop_in" 2>/dev/null) != "$(drop_in_for "$command")" ]]; }; then
    printf 'outdated '
  else
    printf 'current '
  fi
  df --block-size 1 --output=size /var/lib/kubelet 2>/dev/null | tail -n 1 | tr -d ' \n' || true
  echo
  cat "$home/kubelet-settings" 2>/dev/null || true
}

shopt -s extglob
# One run at a time, also when the operator that began an earlier one has been killed.
exec 9</etc
flock 9
had_healthz=false
[[ $1 == probe ]] || ! answers_healthz || had_healthz=true
case $1 in
  probe) probe ;;
  install) install_files "$2" "$3" ;;
  remove)
    mkdir -p "$home"
    touch "$home/unfinished"
    remove_files "$2"
    ;;
esac
