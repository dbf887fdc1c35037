apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderesourcebindings.nodefit.dev
  annotations:
    # Raise this with every change: nodefit replaces only a CRD of a lower revision.
    nodefit.dev/revision: "4"
spec:
  group: nodefit.dev
  scope: Cluster
  names:
    kind: NodeResourceBinding
    listKind: NodeResourceBindingList
    plural: noderesourcebindings
    singular: noderesourcebinding
    shortNames: [nrb]
    categories: [nodefit]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Node, type: string, jsonPath: .spec.nodeName}
        - {name: Profile, type: string, jsonPath: .spec.profile}
        - {name: CPU, type: string, jsonPath: .spec.size.limits.cpu}
        - {name: Memory, type: string, jsonPath: .spec.size.limits.memory}
        - {name: Pinned, type: string, jsonPath: .spec.size.limits.cpus}
        - {name: Held By, type: string, jsonPath: .status.heldBy}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Fields From, type: string, priority: 1, jsonPath: .spec.sourcesSummary}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: One sized node, and how to restore it. nodefit writes these; deleting one restores its node.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The node, its resolved size, and what it was like before.
              type: object
              required: [clusterID, nodeName, size]
              x-kubernetes-validations:
                - rule: self.clusterID == oldSelf.clusterID && self.nodeName == oldSelf.nodeName
                  message: a binding cannot move to another node; delete it instead
              properties:
                clusterID: {type: string, maxLength: 64, description: The UID of the kube-system namespace of the node's cluster.}
                nodeName: {type: string, maxLength: 253, description: The Node's name.}
                profile: {type: string, description: The first of the profiles that the node takes a field from. Absent once orphaned.}
                sources:
                  description: The profile that gives or unsets each field; empty for one that is orphaned. Absent where one profile gives all.
                  type: object
                  additionalProperties: {type: string}
                sourcesSummary: {type: string, description: One line that says which profile gives which fields.}
                orphaned:
                  description: The fields that a deleted profile has left, spelt as in a profile. They lie beneath the profiles that merge.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                forced: {type: boolean, description: A command's --force holds for this size until the node has it.}
                engineID: {type: string, description: The engine of whose CPUs the node has a slice.}
                kubeConfig:
                  description: How to reach the node's cluster, copied from the profile.
                  type: object
                  properties:
                    server: {type: string, description: Replaces the Secret's server address.}
                    secretRef:
                      description: The Secret with the kubeconfig.
                      type: object
                      properties:
                        namespace: {type: string, description: The Secret's namespace.}
                        name: {type: string, description: The Secret's name.}
                        key: {type: string, description: The key that holds the kubeconfig.}
                size:
                  description: The size that the node is to have.
                  type: object
                  properties:
                    limits:
                      description: The container's limits, named as in the profile; and cpus, in cpuset syntax.
                      type: object
                      additionalProperties: {type: string}
                    reserved: {type: object, additionalProperties: {type: string}, description: Kept from pods.}
                    capacity: {type: object, additionalProperties: {type: string}, description: Advertised with no limit.}
                    allocatable: {type: object, additionalProperties: {type: string}, description: As in the profile.}
                    labels: {type: object, additionalProperties: {type: string}, description: As in the profile.}
                    taints:
                      description: As in the profile.
                      type: array
                      items: {type: object, additionalProperties: {type: string}}
                    podView: {type: string, enum: [Host, Node], description: As in the profile.}
                    kubelet:
                      description: As in the profile.
                      type: object
                      properties:
                        sync: {type: string, enum: [WhenSupported, Never, AllowNodeRestart], description: Whether to sync the kubelet.}
                        evictionMemory: {type: string, description: The hard eviction threshold.}
                        evictionDisk: {type: string, description: The same for the disk.}
                        swapBehavior: {type: string, enum: [NoSwap, LimitedSwap], description: Whether pods may swap.}
                refusal:
                  description: Why its profiles come to no size for this node. It keeps its previous size meanwhile.
                  type: object
                  properties:
                    reason: {type: string, description: The cause in one word.}
                    message: {type: string, description: The cause and its fix.}
                shrinkPolicy: {type: string, enum: [Safe, Force], default: Safe, description: As in the profile.}
                deletionPolicy: {type: string, enum: [Restore, Orphan], default: Restore, description: As in the profile.}
                suspend: {type: boolean, description: As in the profile.}
                originals:
                  description: What nodefit has changed, with the values that it found, for each container that the node has had.
                  type: array
                  items:
                    type: object
                    required: [containerID]
                    properties:
                      containerID: {type: string, minLength: 12, description: The container's full ID.}
                      engineID: {type: string, description: The engine that the container is on.}
                      limits:
                        description: The limits that were found. A value may be "unlimited".
                        type: object
                        additionalProperties: {type: string}
                      node:
                        description: The Node's figures that were found, such as capacity:cpu. An empty value was absent.
                        type: object
                        additionalProperties: {type: string}
                      kubeletSynced: {type: boolean, description: Whether files for kubelet sync may be in the container.}
            status:
              description: What nodefit last saw.
              type: object
              default: {observedGeneration: -1}
              properties:
                container: {type: string, description: The name of the node's container.}
                identity: {type: string, description: A digest of the run of the container in which the Node's machine ID was found.}
                heldBy: {type: string, description: 'What holds the figures: Policy, Kubelet, Policy+Kubelet, NotNeeded or Nothing.'}
                applied:
                  description: The last size that took effect whole. The node keeps it while a new one is refused.
                  type: object
                  properties:
                    limits:
                      description: The container's limits, named as in the profile; and cpus, in cpuset syntax.
                      type: object
                      additionalProperties: {type: string}
                    reserved: {type: object, additionalProperties: {type: string}, description: Kept from pods.}
                    capacity: {type: object, additionalProperties: {type: string}, description: Advertised with no limit.}
                    allocatable: {type: object, additionalProperties: {type: string}, description: As in the profile.}
                    labels: {type: object, additionalProperties: {type: string}, description: As in the profile.}
                    taints:
                      description: As in the profile.
                      type: array
                      items: {type: object, additionalProperties: {type: string}}
                    podView: {type: string, enum: [Host, Node], description: As in the profile.}
                    kubelet:
                      description: As in the profile.
                      type: object
                      properties:
                        sync: {type: string, enum: [WhenSupported, Never, AllowNodeRestart], description: Whether to sync the kubelet.}
                        evictionMemory: {type: string, description: The hard eviction threshold.}
                        evictionDisk: {type: string, description: The same for the disk.}
                        swapBehavior: {type: string, enum: [NoSwap, LimitedSwap], description: Whether pods may swap.}
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                  default: -1
                conditions:
                  description: Ready, Reconciling and Stalled, as kstatus defines them. Stalled means that a person is needed.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, lastTransitionTime]
                    properties:
                      type: {type: string, description: 'Ready, Reconciling or Stalled.'}
                      status: {type: string, enum: ["True", "False", Unknown], description: Whether the condition holds.}
                      reason: {type: string, description: The cause in one word.}
                      message: {type: string, description: The cause and its fix.}
                      observedGeneration: {type: integer, format: int64, description: The generation that was judged.}
                      lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
