# For the launchers that have busybox, and no init system to lean on.

answers_healthz() { http_proxy='' wget -q -O /dev/null http://127.0.0.1:10248/healthz 2>/dev/null; }

detach() { setsid /bin/sh "$script" "$1" </dev/null >/dev/null 2>&1 9<&- & }

# A node that was restored while it was stopped has been left empty settings.
remove_self_if_restored() {
  [ ! -s "$settings_file" ] || return 0
  # shellcheck disable=SC2086 # A list.
  rm -rf "$home" $launcher_files
  exit
}

files_changed() { true; }
