apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: nodefit, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./examples/gitops/operator
  interval: 10m
  prune: true
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: node-profiles, namespace: flux-system}
spec:
  dependsOn: [{name: nodefit}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./examples/gitops/profiles
  interval: 10m
  prune: true # A profile that leaves Git restores its nodes.
  wait: true # Flux reads Ready and Stalled by itself.
