apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
