# k0s supervises its kubelet, and starts it again 5 s after it ends. We stand in for the kubelet's program. k0s unpacks
# that at each start and would trip over our mount, so a hook that is ahead of k0s on the path waits until it has.

hook=/usr/local/sbin/k0s
launcher_files=$hook
kubelet=/var/lib/k0s/bin/kubelet
runc=/var/lib/k0s/bin/runc
containerd_config=/run/k0s/containerd-cri.toml

obstacle() {
  if [ ! -x /usr/local/bin/k0s ] || [ ! -e $kubelet ] || { [ -e $hook ] && ! grep -q nodefit $hook; }; then
    echo "its files are not where k0s's own image has them"
  elif [ ! -w /etc ]; then
    echo 'its root is read-only'
  fi
}

launcher_text() {
  acts_at_start || return 0
  printf '%s\n' '#!/bin/sh' '# Added by nodefit, which removes it again when the node is restored.' \
    "case \" \$* \" in *' worker '* | *' controller '*) /bin/sh $script boot ;; esac" 'exec /usr/local/bin/k0s "$@"'
}

prepare_next_start() { if acts_at_start; then interpose $kubelet; else withdraw $kubelet; fi; }

kubelet_pid() {
  local pid
  { read -r pid </run/k0s/kubelet.pid && kill -0 "$pid"; } 2>/dev/null || pid=0
  echo "$pid"
}

end_kubelet() {
  local pid tries=100
  pid=$(kubelet_pid)
  [ "$pid" != 0 ] || return 0
  kill "$pid"
  while kill -0 "$pid" 2>/dev/null && [ $((tries -= 1)) != 0 ]; do sleep 0.1; done
}

kubelet_error() { echo "nothing; see the container's log"; }

# k0s makes this folder straight after it has unpacked the kubelet, and starts that a good while later.
await_unpacking() {
  until [ -d /run/k0s/kubelet ] || kubelet_runs; do sleep 0.05; done
  ! is_interposed $kubelet || return 0
  interpose $kubelet
  [ -e "$run/started" ] || end_kubelet
}

launch() {
  case $1 in
    boot) remove_self_if_restored && detach await ;;
    await) await_unpacking ;;
    kubelet) shift && start_kubelet "$run/real/kubelet" "$@" ;;
    unshared) shift && become_kubelet "$@" ;;
  esac
}
