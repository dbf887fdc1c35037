# Puts back the figures that a Node's mark lists, whenever its status is written:
#   nodefit.dev/mark: v1 owner=UID capacity:cpu=1500m allocatable:cpu=1400m swap=
# It reads the mark of the incoming object, so that one request can change the mark and the figures together.
# It only assigns, so running it twice changes nothing; and it is one mutation, so it cannot half apply.
kind: MutatingAdmissionPolicy
metadata:
  name: nodefit-hold-capacity
  labels: {app.kubernetes.io/managed-by: nodefit}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes/status]
  matchConditions:
    - name: marked
      expression: >-
        has(object.metadata.annotations) && 'nodefit.dev/mark' in object.metadata.annotations &&
        object.metadata.annotations['nodefit.dev/mark'].startsWith('v1 ')
  variables:
    - name: entries
      expression: object.metadata.annotations['nodefit.dev/mark'].split(' ').map(word, word.split('=')).filter(e, e.size() == 2)
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.entries.filter(e, e[1] != '' && (e[0].startsWith('capacity:') || e[0].startsWith('allocatable:'))).map(e,
            JSONPatch{op: 'add', path: '/status/' + e[0].split(':')[0] + '/' + jsonpatch.escapeKey(e[0].split(':')[1]), value: e[1]})
          + variables.entries.filter(e, e[0] == 'swap').map(e,
            JSONPatch{op: 'add', path: '/status/nodeInfo/swap', value: {'capacity': e[1] == '' ? 1 : quantity(e[1]).asInteger()}})
          + variables.entries.filter(e, e == ['swap', '']).map(e, JSONPatch{op: 'remove', path: '/status/nodeInfo/swap'})
---
kind: MutatingAdmissionPolicyBinding
metadata:
  name: nodefit-hold-capacity
  labels: {app.kubernetes.io/managed-by: nodefit}
spec:
  policyName: nodefit-hold-capacity
