{{- range .Values.kubeconfigSecrets }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ printf "nodefit-%s" .name | quote }}
  namespace: {{ .namespace | quote }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .name | quote }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ printf "nodefit-%s" .name | quote }}
  namespace: {{ .namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ printf "nodefit-%s" .name | quote }}}
subjects:
  - {kind: ServiceAccount, name: nodefit, namespace: {{ $.Release.Namespace }}}
{{- end }}
