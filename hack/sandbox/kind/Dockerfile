FROM nodefit.test/current-root
ARG PAUSE
COPY --chown=0:0 files/ /
COPY --chown=0:0 root/ /
COPY images.tar /
# kind's files expect upstream's paths. A node shares the host's kernel, so nothing that would configure it may start.
RUN mkdir -p /etc/kubernetes/manifests /opt/cni && ln -s /usr/lib/cni /opt/cni/bin && \
    ln -s /usr/bin/containerd /usr/local/bin/containerd && \
    sed -i -e '/base_runtime_spec/d' -e 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' \
      -e "s|sandbox_image = .*|sandbox_image = \"$PAUSE\"|" /etc/containerd/config.toml && \
    sed -i -E '/^(Limit|OOMScoreAdjust|ExecStartPre)/d' /etc/systemd/system/containerd.service && \
    echo ReadKMsg=no >>/etc/systemd/journald.conf && \
    systemctl reenable containerd kubelet undo-mount-hacks && \
    systemctl mask systemd-sysctl systemd-modules-load systemd-binfmt proc-sys-fs-binfmt_misc.automount \
      systemd-pstore systemd-random-seed systemd-remount-fs modprobe@.service timers.target getty.target getty-static console-getty && \
    { containerd 2>/dev/null & timeout 30 sh -c 'until ctr version >/dev/null 2>&1; do sleep 0.2; done' && \
      ctr --namespace k8s.io images import --local --no-unpack /images.tar && \
      kill $! && wait; } && rm /images.tar
ENV container=docker PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
STOPSIGNAL SIGRTMIN+3
# The last two words let this systemd start on a cgroup v1 host. On cgroup v2 it finds its hierarchy mounted already.
ENTRYPOINT ["/usr/local/bin/confine-node.sh", "/usr/local/bin/entrypoint", "/lib/systemd/systemd", \
            "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1", "systemd.unified_cgroup_hierarchy=0"]
