apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machinesets.nodefit.dev
  annotations:
    # Raise this with every change: nodefit replaces only a CRD of a lower revision.
    nodefit.dev/revision: "1"
spec:
  group: nodefit.dev
  scope: Namespaced
  names:
    kind: MachineSet
    listKind: MachineSetList
    plural: machinesets
    singular: machineset
    shortNames: [pool, pools]
    categories: [nodefit]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      additionalPrinterColumns:
        - {name: Replicas, type: integer, jsonPath: .spec.replicas}
        - {name: Ready, type: integer, jsonPath: .status.readyReplicas}
        - {name: Min, type: integer, jsonPath: .spec.autoscaling.min}
        - {name: Max, type: integer, jsonPath: .spec.autoscaling.max}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: A pool of workers that nodefit adds to a kind cluster. Profiles give them their size.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
              message: a pool's name has at most 63 lower-case letters, digits and '-'
            - rule: >-
                has(self.spec.nodeLabels) == has(oldSelf.spec.nodeLabels)
                ? !has(self.spec.nodeLabels) || self.spec.nodeLabels == oldSelf.spec.nodeLabels
                : (has(self.spec.nodeLabels) ? self.spec.nodeLabels : oldSelf.spec.nodeLabels) == {'nodefit.dev/pool': self.metadata.name}
              message: nodeLabels cannot change; put a new label into a profile, or make another pool
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                replicas:
                  description: How many workers the pool has. Leave it out under autoscaling.
                  type: integer
                  format: int32
                  default: 0
                  minimum: 0
                  maximum: 100
                autoscaling:
                  description: The bounds for Cluster Autoscaler. The pool counts at its maximum under a total.
                  type: object
                  required: [max]
                  x-kubernetes-validations:
                    - {rule: self.min <= self.max, message: min is above max; lower it}
                  properties:
                    min: {type: integer, default: 0, minimum: 0, maximum: 100}
                    max: {type: integer, minimum: 1, maximum: 100}
                nodeLabels:
                  description: "What its Nodes register with, and profiles select. Default: nodefit.dev/pool with the pool's name."
                  type: object
                  maxProperties: 64
                  additionalProperties: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'}
                volumePolicy:
                  description: Under Retain, the default, a worker that holds a volume's data is never removed.
                  type: string
                  enum: [Retain, Delete]
                selector:
                  description: The operator keeps this for Cluster Autoscaler.
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                template:
                  description: The operator keeps this for Cluster Autoscaler. It points at the pool's own status.capacity.
                  type: object
                  properties:
                    spec:
                      type: object
                      properties:
                        infrastructureRef: {type: object, additionalProperties: {type: string}}
            status:
              type: object
              default: {observedGeneration: -1, replicas: 0}
              properties:
                observedGeneration: {type: integer, format: int64}
                replicas: {type: integer, format: int32}
                readyReplicas: {type: integer, format: int32}
                capacity:
                  description: What a new worker of an autoscaled pool has allocatable.
                  type: object
                  additionalProperties: {type: string}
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
