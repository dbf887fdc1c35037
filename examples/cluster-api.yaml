# Sizes the machines of the Cluster API cluster "dev", which uses the Docker provider. Apply it to the management
# cluster. A Deployment must be granted the Secret: see docs/guides/run-the-operator.md.
apiVersion: nodefit.dev/v1alpha1
kind: NodeResourceProfile
metadata:
  name: dev-machines
spec:
  kubeConfig:
    secretRef: {namespace: default, name: dev-kubeconfig}
  nodeSelector: {}
  limits: {cpu: 2, memory: 3Gi}
  reserved: {cpu: 100m, memory: 256Mi}
