apiVersion: v2
name: nodefit
description: Gives kind, k3d and minikube nodes a size, and makes Kubernetes believe it
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
