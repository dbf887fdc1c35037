apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodefit
  namespace: nodefit-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodefit
rules:
  - apiGroups: [nodefit.dev]
    resources: [noderesourceprofiles]
    verbs: [list, watch, patch] # patch is for the finalizer
  - apiGroups: [nodefit.dev]
    resources: [noderesourcebindings]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [nodefit.dev]
    resources: [machinesets]
    verbs: [list, watch, patch] # patch is for the finalizer, and for what Cluster Autoscaler reads
  - apiGroups: [nodefit.dev]
    resources: [machines]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [nodefit.dev]
    resources: [noderesourceprofiles/status, noderesourcebindings/status, machinesets/status, machines/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete] # patch is for labels, taints and cordons; delete for a pool's own workers
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [noderesourceprofiles.nodefit.dev, noderesourcebindings.nodefit.dev, machinesets.nodefit.dev, machines.nodefit.dev]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods, persistentvolumes]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    resourceNames: [nodefit-hold-capacity, nodefit-tolerate-resources]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodefit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodefit}
subjects:
  - {kind: ServiceAccount, name: nodefit, namespace: nodefit-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodefit-lease
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # RBAC cannot limit a plain create to a name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nodefit]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodefit-lease
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodefit-lease}
subjects:
  - {kind: ServiceAccount, name: nodefit, namespace: nodefit-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodefit-events
  namespace: default
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodefit-events
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodefit-events}
subjects:
  - {kind: ServiceAccount, name: nodefit, namespace: nodefit-system}
