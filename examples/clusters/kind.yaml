# kind create cluster --config examples/clusters/kind.yaml
# The mounts are for running nodefit as a Deployment; `nodefit apply` needs none. The socket is root on the host.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
# For the admission policy on Kubernetes 1.34 and 1.35. From 1.36 it is on by default.
# featureGates: {MutatingAdmissionPolicy: true}
# runtimeConfig: {admissionregistration.k8s.io/v1beta1: "true"}
nodes:
  - role: control-plane
    extraMounts: &engine
      # In the node, /var/run is a link to /run. Docker 29.5.1 copies no file to a container with a mount behind a link.
      - {hostPath: /var/run/docker.sock, containerPath: /run/docker.sock}
  - role: worker
    extraMounts: *engine
  - role: worker
    extraMounts: *engine
