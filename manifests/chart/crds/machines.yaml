apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machines.nodefit.dev
  annotations:
    # Raise this with every change: nodefit replaces only a CRD of a lower revision.
    nodefit.dev/revision: "1"
spec:
  group: nodefit.dev
  scope: Namespaced
  names:
    kind: Machine
    listKind: MachineList
    plural: machines
    singular: machine
    categories: [nodefit]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Pool, type: string, jsonPath: '.metadata.labels.nodefit\.dev/pool'}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: One worker of a pool, named as its container and its Node are. nodefit writes these; deleting one replaces its worker.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: a Machine cannot change; delete it instead}
              properties:
                providerID: {type: string, maxLength: 253}
                nodeLabels: {type: object, maxProperties: 64, additionalProperties: {type: string, maxLength: 63}}
            status:
              type: object
              default: {observedGeneration: -1, phase: Provisioning}
              properties:
                observedGeneration: {type: integer, format: int64}
                phase: {type: string, enum: [Provisioning, Running, Deleting, Failed]}
                since: {type: string, format: date-time, description: When it last joined or failed.}
                containerID: {type: string}
                volume: {type: string, description: The engine's volume on the container's /var.}
                sizeDigest: {type: string, description: Of the size that its container was made with.}
                mayHaveToken: {type: boolean, description: A token of its own may have yet to be revoked.}
                preparedAt: {type: string, format: date-time, description: When its container got a token.}
                mayBeJoining: {type: boolean, description: kubeadm may have been started.}
                joined: {type: boolean}
                nodeRef:
                  type: object
                  properties:
                    kind: {type: string}
                    name: {type: string}
                failures: {type: integer, description: How many attempts to join have failed in a row.}
                failureMessage: {type: string}
                conditions:
                  description: Ready, Reconciling and Stalled.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
