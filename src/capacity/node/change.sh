# The end of the script that nodefit runs in a node.
#
#   ping                                  exits 0 if the kubelet is healthy, and 1 if not
#   probe SCRIPT                          SCRIPT is the one that stays in the node
#   change SCRIPT SETTINGS restart|live   empty settings remove our files; then probes
#
# A change that fails puts the previous files back and prints the cause. It exits 3 if the kubelet broke, 4 if it did
# not come up in time, and 5 if a file could not be written.

our_files="$script $settings_file $launcher_files"

wanted_text() {
  case $1 in
    "$script") printf '%s' "${new_settings:+$new_script}" ;;
    "$settings_file") printf '%s' "$new_settings" ;;
    *) launcher_text "$1" ;;
  esac
}

previous_text() { text_of "$run/previous/${1##*/}"; }

# What an interrupted change left is not known to work.
keep_previous() {
  local file
  rm -rf "$run/previous"
  mkdir -p "$run/previous"
  for file in $our_files; do
    [ ! -e "$file" ] || $was_interrupted || cp "$file" "$run/previous"
  done
}

# put_all wanted_text|previous_text
put_all() {
  local file text changed="$was_interrupted"
  for file in $our_files; do
    text=$($1 "$file")
    [ "$text" != "$(text_of "$file")" ] || [ -z "$text" ] || continue
    [ -n "$text" ] || [ -e "$file" ] || continue
    put "$file" "$text" || return
    [ "$file" != "$script" ] || stop_follower
    case $launcher_files in *"$file"*) changed=true ;; esac
  done
  ! $changed || files_changed
}

# take_effect restart|live: the probe reads back what came of it.
take_effect() {
  load_settings "$(text_of "$settings_file")"
  prepare_next_start
  [ "$1-$(how_it_restarts)" = restart-alone ] || resize_live
  update_pod_view
  update_follower
}

tidy_up() {
  rm -rf "$home/unfinished" "$run/previous"
  [ ! -e "$settings_file" ] || return 0
  leave_nothing
  awk -v top="$run/" 'index($2, top) == 1 { print $2 }' /proc/mounts | xargs -r umount -l
  # A node whose restart is still to come must remember that it needs one.
  if [ "$1-$(how_it_restarts)" = restart-node ]; then rm -rf "$home"; else rm -rf "$home" "$run"; fi
}

change() {
  local error complaint='' began status=0
  new_script=$1 new_settings=$2 was_interrupted=false
  began=$(date +%s)
  [ ! -e "$home/unfinished" ] || was_interrupted=true
  keep_previous
  # It is empty, so that a node with a full disk can be restored.
  error=$({ mkdir -p "$home" && touch "$home/unfinished"; } 2>&1) || { echo "$error" && exit 5; }
  load_settings "$new_settings"
  error=$(put_all wanted_text 2>&1) || status=5
  [ $status != 0 ] || complaint=$(take_effect "$3" 2>&1) || true
  if [ $status = 0 ] && [ "$3" = restart ]; then restart_kubelet || status=$?; fi
  # With our files gone, a kubelet that does not recover must not block a deletion.
  if [ $status = 0 ] || { [ -z "$new_settings" ] && [ $status != 5 ]; }; then
    tidy_up "$3"
    say complaint "$complaint"
    return
  fi
  [ $status = 5 ] || error=$(kubelet_error "$began")
  { put_all previous_text && take_effect "$3"; } >/dev/null 2>&1 || true
  # A node that was too slow stays marked as unfinished, and its kubelet is restarted once it has more to run on.
  [ $status != 3 ] || restart_kubelet || true
  [ $status = 4 ] || tidy_up "$3"
  echo "$error"
  exit $status
}

# take_turn SECONDS: one run at a time, also when the operator that began an earlier one has been killed.
# It sleeps in the kernel: runs that polled would pile up in a starved node, and starve it further.
take_turn() {
  exec 9</etc
  flock -n 9 || timeout "$1" flock 9 >/dev/null 2>&1 || { echo 'an earlier change is still under way' >&2 && exit 1; }
}

case $1 in
  ping) is_healthy ;;
  probe)
    found=$(obstacle)
    if [ -n "$found" ]; then say obstacle "$found"; else take_turn 10 && probe "$2"; fi
    say end ''
    ;;
  change)
    take_turn 120
    change "$2" "$3" "$4"
    probe "$2"
    say end ''
    ;;
esac
