# shellcheck shell=bash
# Background processes in the sandbox, and certificates for them.

# The engine's bridge, on which the API servers listen.
readonly BRIDGE_ADDRESS=172.31.250.1

# Only the network namespace is entered: `ip netns exec` would also hide the cgroups.
inside() { nsenter --net="/run/netns/$NODEFIT_SANDBOX" "$@"; }

# launch NAME COMMAND...: the command is kept, so that start_service can run it again.
launch() {
  printf '%s\0' "${@:2}" >"$SANDBOX_STATE/services/$1.command"
  start_service "$1"
}

start_service() {
  local base=$SANDBOX_STATE/services/$1 words
  mapfile -d '' words <"$base.command"
  setsid nsenter --net="/run/netns/$NODEFIT_SANDBOX" "${words[@]}" >>"$base.log" 2>&1 </dev/null &
  echo $! >"$base.pid"
}

# A dying process loses its command line at once, but holds its ports until its last thread has gone.
has_ended() { ! grep -qsP "^State:\t[^ZX]" /proc/"$1"/task/*/status; }

stop_service() {
  local file=$SANDBOX_STATE/services/$1.pid signal=KILL pid
  pid=$(<"$file")
  [[ $1 != dockerd ]] || signal=TERM
  # The number may be another process's by now. Each of ours has the state directory on its command line.
  if grep -qsF "$SANDBOX_STATE" "/proc/$pid/cmdline"; then
    kill -s $signal "$pid"
    for _ in {1..300}; do
      ! has_ended "$pid" || break
      sleep 0.1
    done
  fi
  rm "$file"
}

# wait_until SECONDS COMMAND...
wait_until() {
  local deadline=$((SECONDS + $1))
  shift
  until inside "$@" &>/dev/null; do
    ((SECONDS < deadline)) || die "gave up waiting for: $* (the logs are in $SANDBOX_STATE/services)"
    sleep 0.3
  done
}

new_key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1"; }

# new_authority DIRECTORY
new_authority() {
  mkdir -p "$1"
  new_key "$1/ca-key.pem"
  openssl req -x509 -key "$1/ca-key.pem" -subj "/CN=${1##*/}" -days 30 -out "$1/ca.pem"
}

# new_certificate DIRECTORY PREFIX SUBJECT: writes PREFIXcert.pem and PREFIXkey.pem, good for a client or a server.
new_certificate() {
  new_key "$1/$2key.pem"
  openssl req -x509 -key "$1/$2key.pem" -CA "$1/ca.pem" -CAkey "$1/ca-key.pem" -subj "$3" -days 30 \
    -addext basicConstraints=CA:FALSE -out "$1/$2cert.pem" \
    -addext "subjectAltName=IP:127.0.0.1,IP:$BRIDGE_ADDRESS,IP:10.96.0.1,DNS:kubernetes" 2>/dev/null
}
