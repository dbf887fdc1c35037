FROM nodefit.test/older-root
COPY --chown=0:0 root/ /
# A node shares the host's kernel, so nothing that would configure it may start.
RUN systemctl enable containerd.service kubelet.service && \
    systemctl mask systemd-sysctl.service systemd-modules-load.service systemd-binfmt.service \
      proc-sys-fs-binfmt_misc.automount systemd-pstore.service systemd-random-seed.service \
      systemd-remount-fs.service modprobe@.service timers.target getty.target console-getty.service
ENV container=docker PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
STOPSIGNAL SIGRTMIN+3
ENTRYPOINT ["/usr/local/bin/boot-node.sh"]
