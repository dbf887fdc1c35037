# The stock Cluster Autoscaler, for pools that have `autoscaling`. nodefit's operator must be running.
# Use the image whose minor version is your cluster's.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cluster-autoscaler
  namespace: kube-system
  labels: {app.kubernetes.io/component: rbac}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cluster-autoscaler
  labels: {app.kubernetes.io/component: rbac}
rules:
  - {apiGroups: [nodefit.dev], resources: [machinesets], verbs: [get, list, watch]}
  - {apiGroups: [nodefit.dev], resources: [machinesets/scale], verbs: [get, patch, update]}
  - {apiGroups: [nodefit.dev], resources: [machines], verbs: [get, list, watch, patch, update]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, update]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
    verbs: [get, list, watch]
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaims, resourceslices], verbs: [get, list, watch]}
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cluster-autoscaler
  labels: {app.kubernetes.io/component: rbac}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-autoscaler}
subjects: [{kind: ServiceAccount, name: cluster-autoscaler, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-autoscaler
  namespace: kube-system
  labels: {app.kubernetes.io/component: rbac}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [create, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-autoscaler
  namespace: kube-system
  labels: {app.kubernetes.io/component: rbac}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cluster-autoscaler}
subjects: [{kind: ServiceAccount, name: cluster-autoscaler, namespace: kube-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cluster-autoscaler
  namespace: kube-system
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: cluster-autoscaler}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cluster-autoscaler}
    spec:
      serviceAccountName: cluster-autoscaler
      # It must not run on a worker that it may remove.
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      containers:
        - name: cluster-autoscaler
          image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.36.0
          command:
            - /cluster-autoscaler
            - --cloud-provider=clusterapi
            - --startup-taint=nodefit.dev/unsized
            - --leader-elect=false
            # The defaults are ten minutes each.
            - --scale-down-unneeded-time=1m
            - --scale-down-delay-after-add=1m
          env: [{name: CAPI_GROUP, value: nodefit.dev}]
