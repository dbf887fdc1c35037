#!/bin/bash
# Fills a directory with all that the image holds: the program, its libraries, and the public certificate authorities.
#
#   hack/image-root.sh BINARY DIRECTORY
set -euo pipefail
install -D "$1" "$2/usr/bin/nodefit"
# A release's program is static, and has none.
for file in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*') /etc/ssl/certs/ca-certificates.crt; do install -D "$file" "$2$file"; done
echo 'hosts: files dns' >"$2/etc/nsswitch.conf"
echo 'nodefit:x:65532:65532::/:/nonexistent' >"$2/etc/passwd"
