# A small process that stays in the node, and keeps what is shown in step with what is used. It needs no operator.

follower_runs() {
  local pid
  { read -r pid <"$run/follower"; } 2>/dev/null && grep -qs follow "/proc/$pid/cmdline"
}

needs_follower() { [ -n "$pod_view" ] || launcher_needs_follower; }

stop_follower() {
  ! follower_runs || kill "$(cat "$run/follower")"
  rm -f "$run/follower"
}

update_follower() {
  local tries=100
  needs_follower || { stop_follower && return; }
  ! follower_runs || return 0
  detach follow
  until follower_runs || [ $((tries -= 1)) = 0 ]; do sleep 0.02; done
}

follow_once() {
  flock 9
  load_settings "$(text_of "$settings_file")"
  [ -z "$pod_view" ] || { write_meminfo "$pod_meminfo" && lend_limits; }
  ! launcher_needs_follower || resize_live
}

follow() {
  echo $$ >"$run/follower"
  while sleep 2 || true; do (follow_once) 9</etc || true; done
}

# Makes the stats, the pods' cgroup and eviction follow the settings, under a kubelet that keeps running.
resize_live() {
  show_size_live
  size_pods_cgroup
}
