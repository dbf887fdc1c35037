#!/bin/bash
# Fills a folder with all that the image holds: the program, its libraries, and the public certificate authorities.
#
#   hack/image-root.sh BINARY FOLDER
set -euo pipefail
install -D --strip "$1" "$2/usr/bin/nodefit"
for file in $(ldd "$1" | grep -o '/[^ ]*') /etc/ssl/certs/ca-certificates.crt; do install -D "$file" "$2$file"; done
echo 'hosts: files dns' >"$2/etc/nsswitch.conf"
echo 'nodefit:x:65532:65532::/:/nonexistent' >"$2/etc/passwd"
