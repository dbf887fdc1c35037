# In your own repository, copy manifests/ and crds/ beside this, or name them by Git URL.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../manifests
patches:
  - target: {kind: Deployment, name: nodefit}
    # The socket's group: stat -c %g /var/run/docker.sock
    patch: |
      - {op: replace, path: /spec/template/spec/securityContext/supplementalGroups, value: [999]}
