# podView: Node. We stand in for runc, so that each new container gets the node's meminfo, and the node's size for the
# limits that it lacks. containerd's base spec could do the same, but would need a restart of it at every resize.

pod_meminfo=$run/pod-meminfo
viewers=$run/viewers

# A mount over a file of /proc stops a user namespace from mounting its own, unless one whole /proc is left somewhere.
# A container whose /proc is masked could not do that before, and must not gain it. JSON escapes the quotes in a
# string, so no text of the user's can match these patterns.
add_mounts() {
  local added="{\"destination\":\"/proc/meminfo\",\"type\":\"bind\",\"source\":\"$pod_meminfo\""
  added="$added"',"options":["bind","ro","nosuid","nodev","noexec"]}'
  grep -q '"maskedPaths":\["' "$1" ||
    added="$added"',{"destination":"/.nodefit/proc","type":"proc","source":"proc","options":["nosuid","nodev","noexec"]}'
  sed "s|{\"destination\":\"/proc\",\"type\":\"proc\"[^}]*}|&,$added|" "$1" >"$1.new" && mv "$1.new" "$1"
}

is_unlimited() { [ "$1" = "$no_limit" ] || [ ${#1} -ge 19 ]; }

# lend_limit RECORD VALUE: a record holds a container's cgroup file, and what we last left in it. Any other limit there
# is the pod's own. systemd lifts ours whenever it reloads, and it is then lent again.
lend_limit() {
  local file last now
  read -r file last <"$1" || return 0
  if ! { read -r now _ <"$file"; } 2>/dev/null || { [ "$now" != "$last" ] && ! is_unlimited "$now"; }; then
    rm -f "$1"
  elif [ "$now" != "$2" ] && echo "$2" 2>/dev/null >"$file"; then
    read -r now _ <"$file"
    echo "$file $now" >"$1"
  fi
}

# lend_limits [CONTAINER_ID]
lend_limits() {
  local record memory="$no_limit" quota="$no_limit"
  [ -z "$pod_view" ] || [ -z "$memory_kib" ] || memory=$((memory_kib * 1024 - memory_kib * 1024 % 65536))
  [ -z "$pod_view_millicpu" ] || quota=$((pod_view_millicpu * 100))
  for record in "$viewers/${1:-}"*; do
    case $record in
      *"$memory_file") lend_limit "$record" "$memory" ;;
      *"$quota_file") lend_limit "$record" "$quota" ;;
    esac
  done
}

enrol() {
  local name file
  for name in "$memory_file" "$quota_file"; do
    find_pods_cgroup "$name" || continue
    for file in "$pods"/*/*"$1"*/"$name" "$pods"/*/*/*"$1"*/"$name"; do
      [ ! -e "$file" ] || echo "$file none" >"$viewers/$1-$name"
    done
  done
  lend_limits "$1"
}

# run_runc ARGUMENT...: `create` leaves the container waiting, so its limits are in place before its program starts.
# No failure of ours may keep a container from starting.
run_runc() {
  local word before='' bundle='' real="$run/real/runc"
  [ -x "$real" ] || real=$runc
  case " $* " in *' create '*) ;; *) exec "$real" "$@" ;; esac
  for word; do
    [ "$before" != --bundle ] || bundle=$word
    before=$word
  done
  { [ -e "$pod_meminfo" ] && add_mounts "$bundle/config.json"; } 2>/dev/null || true
  "$real" "$@"
  (load_settings "$(text_of "$settings_file")" && enrol "$word") 2>/dev/null || true
}

update_pod_view() {
  if [ -n "$pod_view" ]; then
    mkdir -p "$viewers"
    write_meminfo "$pod_meminfo" && chmod 644 "$pod_meminfo" && interpose "$runc" && lend_limits
  elif [ -e "$pod_meminfo" ]; then
    withdraw "$runc"
    lend_limits
    cat /proc/meminfo >"$pod_meminfo" # Running containers keep their mount.
    rm -rf "$pod_meminfo" "$viewers"
  fi
}

# Prints why containers do not start through the runc that we know, if they do not.
pod_view_obstacle() {
  case $own_command in *crio.sock* | *cri-dockerd.sock*) echo 'its runtime is not containerd' && return ;; esac
  [ -x "$runc" ] || { echo 'it has no runc' && return; }
  text_of "$containerd_config" | tr -d "\"'" | awk -v runc="$runc" '
    $1 ~ /^\[/ { ofRunc = $1 ~ /runtimes\.runc\.options/ }
    $1 ~ /default_runtime_name$/ || (ofRunc && $1 == "BinaryName") {
      if ($3 != "" && $3 != "runc" && $3 != runc) { print "its containerd starts containers with " $3; exit }
    }'
}
