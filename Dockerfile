# hack/image.sh builds this with no registry, from a builder that holds /image already.
ARG BUILDER=debian:12
FROM ${BUILDER} AS build
COPY . /src
WORKDIR /src
RUN test -d /image || { hack/install.sh build && cmake -S . -B build && cmake --build build --parallel 2 && \
    strip build/nodefit && hack/image-root.sh build/nodefit /image; }

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/nodefit"]
CMD ["run"]
