# A node with no systemd and no bash, whose commands are busybox's, as in the images of k3s and k0s.
ARG NODE
FROM ${NODE}
COPY --chown=0:0 root/ /
RUN for name in sh awk sed grep mount umount setsid unshare wget pidof; do ln -sf busybox "/usr/bin/$name"; done && \
    rm -r /usr/bin/bash /usr/bin/systemctl /usr/bin/findmnt /lib/systemd && mv /usr/sbin/runc /usr/bin/runc
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/bin
STOPSIGNAL SIGTERM
