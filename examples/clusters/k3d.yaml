# k3d cluster create --config examples/clusters/k3d.yaml
# The volume is for running nodefit as a Deployment; `nodefit apply` needs none. The socket is root on the host.
apiVersion: k3d.io/v1alpha5
kind: Simple
image: rancher/k3s:v1.35.5-k3s1 # An older default may lack the admission policy.
servers: 1
agents: 2
volumes:
  - volume: /var/run/docker.sock:/var/run/docker.sock
    nodeFilters: ["server:*", "agent:*"]
options:
  k3s:
    # With the admission policy, a k3d node is resized with no restart. These are for 1.34 and 1.35; from 1.36, remove them.
    extraArgs:
      - arg: --kube-apiserver-arg=feature-gates=MutatingAdmissionPolicy=true
        nodeFilters: ["server:*"]
      - arg: --kube-apiserver-arg=runtime-config=admissionregistration.k8s.io/v1beta1=true
        nodeFilters: ["server:*"]
