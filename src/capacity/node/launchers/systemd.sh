# kind, Cluster API's Docker provider and minikube: a drop-in of kubelet.service puts our script before the kubelet.

drop_in=/etc/systemd/system/kubelet.service.d/zz-nodefit.conf
task_limit=/etc/systemd/system.conf.d/00-nodefit.conf
launcher_files="$drop_in $task_limit"
containerd_config=/etc/containerd/config.toml
runc=$(command -v runc) || runc=''

# The unit's own command line, with its variables unexpanded: the last ExecStart outside our drop-in.
original_command() {
  local unit
  unit=$(systemctl cat kubelet.service 2>/dev/null) || return
  printf '%s\n' "$unit" | awk -v ours="# $drop_in" '
    sub(/\\$/, " ") { begun = begun $0; next }
    { $0 = begun $0; begun = "" }
    /^# \// { file = $0 }
    file != ours && sub(/^[ \t]*ExecStart[ \t]*=[ \t]*/, "") { found = $0 }
    END { print found }'
}

obstacle() {
  local folder command=''
  for folder in /etc /lib /usr/lib; do
    [ -e $folder/systemd/system/kubelet.service ] || continue
    command -v systemctl >/dev/null || continue
    command=$(original_command) || return
    break
  done
  case $command in
    /*) ;;
    *) echo 'the node does not start its kubelet from a plain systemd unit named kubelet.service' ;;
  esac
}

# launcher_text FILE
launcher_text() {
  if [ "$1" = "$drop_in" ] && acts_at_start; then
    printf '%s\n' '# Added by nodefit, which removes it again when the node is restored.' \
      '[Service]' 'ExecStart=' "ExecStart=/bin/sh $script $(original_command)"
  elif [ "$1" = "$task_limit" ] && [ -n "$lift_task_limit" ]; then
    printf '%s\n' '# Added by nodefit.' '[Manager]' 'DefaultTasksMax=infinity'
  fi
}

files_changed() {
  rmdir "${drop_in%/*}" "${task_limit%/*}" 2>/dev/null || true
  systemctl daemon-reload
}

prepare_next_start() { acts_at_start || { uncover /proc/meminfo && uncover $cpu_folder/online; }; }

kubelet_pid() { systemctl show --property MainPID --value kubelet.service; }

end_kubelet() { systemctl restart kubelet.service; }

answers_healthz() {
  # shellcheck disable=SC2016 # For bash, which can open a connection by itself.
  bash -c 'exec 3<>/dev/tcp/127.0.0.1/10248 && printf "GET /healthz HTTP/1.0\r\n\r\n" >&3 &&
    read -r -t 5 _ code _ <&3 && [[ $code == 200 ]]' 2>/dev/null
}

kubelet_error() {
  journalctl --unit kubelet.service --since "@$1" --output cat --no-pager |
    grep -E '^([EF][0-9]{4} |Error|panic|/etc/nodefit|mount:|unshare:)|status=9/KILL' | tail -n 1 |
    sed -E 's/^[EF][0-9]{4} [^]]*\] //' | grep . || echo 'nothing; see journalctl -u kubelet in the node'
}

detach() {
  systemd-run --quiet --collect --no-block --description="nodefit $1" --property=Restart=on-failure \
    --property=RestartSec=2 /bin/sh "$script" "$1"
}

# minikube rewrites the unit's command line when it starts. systemd then starts us again, with the new one.
follow_the_unit() {
  local wanted
  wanted=$(launcher_text "$drop_in")
  case $wanted in *"$script /"*) ;; *) return 0 ;; esac
  [ "$(text_of "$drop_in")" != "$wanted" ] && [ -w "$drop_in" ] || return 0
  put "$drop_in" "$wanted"
  systemctl daemon-reload
  exit 1
}

launch() {
  case $1 in
    unshared) shift && become_kubelet "$@" ;;
    *) follow_the_unit && start_kubelet "$@" ;;
  esac
}
