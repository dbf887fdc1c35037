apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - noderesourceprofiles.yaml
  - noderesourcebindings.yaml
  - machinesets.yaml
  - machines.yaml
