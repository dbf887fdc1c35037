# Looks at a node's kubelet, and changes nothing.

# A starting kubelet opens its ports first, then sizes its pods' cgroup, and then opens this socket.
has_finished_starting() { grep -qs 'device-plugins/kubelet\.sock$' /proc/net/unix; }

# A kubelet may have its health port turned off or moved. It then need only run.
is_healthy() { has_finished_starting && { answers_healthz || { kubelet_runs && ! listens_on 2808; }; }; }

# The probe's output is keys and values, each ended by a NUL. A key may repeat.
say() { printf '%s\0%s\0' "$1" "$2"; }

say_file() { [ ! -f "$2" ] || say "$1" "$(cat "$2")"; }

say_configuration() {
  local word file
  printf '%s\n' "$own_command" | while IFS= read -r word; do say word "$word"; done
  if file=$(flag_value config); then say_file config "$file"; fi
  if file=$(flag_value config-dir) && [ -d "$file" ]; then
    find -L "$file" -name '*.conf' ! -name 90-nodefit.conf | LC_ALL=C sort | while IFS= read -r file; do
      say_file config "$file"
    done
  fi
  if word=$(disk_size); then say disk "$word"; fi
}

say_pods_cgroup() {
  ! find_pods_cgroup "$memory_file" || say_file pod_memory "$pods/$memory_file"
  ! find_pods_cgroup "$weight_file" || say_file pod_cpu "$pods/$weight_file"
}

# is_outdated SCRIPT: whether the files in the node are other than this release would write now.
is_outdated() {
  local file
  [ -s "$settings_file" ] || return 1
  [ "$(text_of "$script")" = "${1%"$newline"}" ] || return 0
  for file in $launcher_files; do
    [ "$(text_of "$file")" = "$(launcher_text "$file")" ] || return 0
  done
  return 1
}

is_in_effect() {
  { ! needs_follower || follower_runs; } && { [ -z "$pod_view" ] || is_interposed "$runc"; } && shows_size 2>/dev/null
}

is_of_first_release() { [ -s "$script" ] && [ "$(head -n 1 "$script")" != '#!/bin/sh' ]; }

# A kubelet that has yet to start will have the settings, and so has one that the first release's script started.
say_settings() {
  say_file settings "$settings_file"
  if kubelet_runs && ! is_of_first_release; then
    say_file started "$run/started"
    is_in_effect || say lapsed ''
  else
    say_file started "$settings_file"
  fi
}

# probe SCRIPT: SCRIPT is the one that this release leaves in a node.
probe() {
  local file
  load_settings "$(text_of "$settings_file")"
  find_own_command
  for file in /etc/ "$script" /etc/systemd/system/ $launcher_files; do
    [ ! -d "${file%/*}" ] || [ -w "${file%/*}" ] || say read_only "${file%/*}"
  done
  say restarts "$(how_it_restarts)"
  say pod_view_obstacle "$(pod_view_obstacle)"
  [ ! -e "$home/unfinished" ] || say interrupted ''
  ! is_outdated "$1" || say outdated ''
  [ ! -e "$run/restarted" ] || say restarted_ago $(($(date +%s) - $(stat -c %Y "$run/restarted")))
  ! is_healthy || say healthy ''
  say_settings
  say_configuration
  say_pods_cgroup
}
