# Under an app of apps, the waves create the operator first and delete it last.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: nodefit
  namespace: argocd
  annotations: {argocd.argoproj.io/sync-wave: "0"}
spec:
  project: default
  source: {repoURL: "https://git.example.com/clusters.git", path: examples/gitops/operator}
  destination: {name: in-cluster}
  syncPolicy:
    automated: {prune: true}
    syncOptions: [ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: node-profiles
  namespace: argocd
  annotations: {argocd.argoproj.io/sync-wave: "1"}
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: {repoURL: "https://git.example.com/clusters.git", path: examples/gitops/profiles}
  destination: {name: in-cluster}
  syncPolicy:
    automated: {prune: true}
    syncOptions: [ServerSideApply=true]
