# A node with the programs of k3s's image and no others, and today's containerd and runc.
ARG NODE
FROM ${NODE} AS older
FROM nodefit.test/current-root AS parts
COPY --chown=0:0 root/ /node/
COPY --from=older /usr/bin/kubelet /node/bin/
COPY --from=older /busybox.tar /node/
COPY --from=older /etc/kubernetes /node/etc/kubernetes
COPY --from=older /etc/cni /node/etc/cni
COPY --from=older /etc/containerd /node/etc/containerd
COPY programs assemble.sh /
RUN /assemble.sh

FROM scratch
COPY --from=parts /node /
ENV PATH=/bin:/bin/aux
