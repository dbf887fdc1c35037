# Does what the admission plugin ExtendedResourceToleration does on EKS and GKE: a pod that asks for an extended
# resource, such as nvidia.com/gpu, tolerates the taint of that name.
kind: MutatingAdmissionPolicy
metadata:
  name: nodefit-tolerate-resources
  labels: {app.kubernetes.io/managed-by: nodefit}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  variables:
    - name: containers
      expression: "object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : [])"
    - name: resources
      expression: >-
        variables.containers.filter(c, has(c.resources) && has(c.resources.requests))
          .map(c, c.resources.requests.map(name, string(name)).join(' ')).join(' ').split(' ')
          .filter(name, name.contains('/') && !name.contains('kubernetes.io/'))
    - name: untolerated
      expression: >-
        variables.resources.filter(name,
          !has(object.spec.tolerations) || !object.spec.tolerations.exists(t, has(t.key) && t.key == name))
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          (has(object.spec.tolerations) || variables.untolerated.size() == 0 ? [] : [JSONPatch{op: 'add', path: '/spec/tolerations', value: []}])
          + variables.untolerated.map(name,
            JSONPatch{op: 'add', path: '/spec/tolerations/-', value: {'key': name, 'operator': 'Exists', 'effect': 'NoSchedule'}})
---
kind: MutatingAdmissionPolicyBinding
metadata:
  name: nodefit-tolerate-resources
  labels: {app.kubernetes.io/managed-by: nodefit}
spec:
  policyName: nodefit-tolerate-resources
