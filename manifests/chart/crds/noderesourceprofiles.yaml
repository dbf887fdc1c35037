apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderesourceprofiles.nodefit.dev
  annotations:
    # Raise this with every change: nodefit replaces only a CRD of a lower revision.
    nodefit.dev/revision: "4"
spec:
  group: nodefit.dev
  scope: Cluster
  names:
    kind: NodeResourceProfile
    listKind: NodeResourceProfileList
    plural: noderesourceprofiles
    singular: noderesourceprofile
    shortNames: [nrp]
    categories: [nodefit]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: CPU, type: string, jsonPath: ".spec['limits','total'].cpu"}
        - {name: Memory, type: string, jsonPath: ".spec['limits','total'].memory"}
        - {name: Priority, type: integer, priority: 1, jsonPath: .spec.priority}
        - {name: Merge Policy, type: string, priority: 1, jsonPath: .spec.mergePolicy}
        - {name: Matched, type: integer, priority: 1, jsonPath: .status.matchedNodes}
        - {name: Nodes, type: integer, jsonPath: .status.wonNodes}
        - {name: Sized, type: integer, jsonPath: .status.readyNodes}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: Gives the node containers that it selects a size, and makes their Nodes report it.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The size to give, and the nodes to give it to.
              type: object
              required: [nodeSelector]
              x-kubernetes-validations:
                - rule: has(self.kubeConfig) == has(oldSelf.kubeConfig)
                  message: kubeConfig is immutable; delete the profile and create it again
                - rule: "!has(self.unset) || self.unset.size() == 0 || has(self.mergePolicy) && self.mergePolicy == 'Merge'"
                  fieldPath: .unset
                  message: "only a profile that merges can unset a field; set mergePolicy: Merge"
                - rule: "!has(self.podView) || self.podView != 'Node' || !has(self.kubelet) || !has(self.kubelet.sync) || self.kubelet.sync != 'Never'"
                  fieldPath: .podView
                  message: "Node needs kubelet sync; use Host, or remove kubelet.sync: Never"
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' ||
                    !has(self.reserved) || !has(self.reserved.cpu) || has(self.cpuPinning) || has(self.total) && has(self.total.cpu) ||
                    has(self.limits) && has(self.limits.cpu) || has(self.capacity) && 'cpu' in self.capacity
                  fieldPath: .reserved.cpu
                  message: nothing sizes cpu; set limits.cpu, or remove this
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' ||
                    !has(self.reserved) || !has(self.reserved.memory) || has(self.total) && has(self.total.memory) ||
                    has(self.limits) && has(self.limits.memory) || has(self.capacity) && 'memory' in self.capacity
                  fieldPath: .reserved.memory
                  message: nothing sizes memory; set limits.memory, or remove this
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' ||
                    !has(self.reserved) || !has(self.reserved.ephemeral__dash__storage) ||
                    has(self.limits) && has(self.limits.disk) || has(self.capacity) && 'ephemeral-storage' in self.capacity
                  fieldPath: .reserved
                  message: nothing sizes ephemeral-storage; set capacity.ephemeral-storage, or remove its reservation
                - rule: >-
                    !has(self.reserved) || !has(self.reserved.cpu) || !has(self.limits) || !has(self.limits.cpu) ||
                    !isQuantity(string(self.reserved.cpu)) || !isQuantity(string(self.limits.cpu)) ||
                    quantity(string(self.reserved.cpu)).isLessThan(quantity(string(self.limits.cpu)))
                  fieldPath: .reserved.cpu
                  message: leaves no cpu for pods; keep less than limits.cpu
                - rule: >-
                    !has(self.reserved) || !has(self.reserved.memory) || !has(self.limits) || !has(self.limits.memory) ||
                    !isQuantity(string(self.reserved.memory)) || !isQuantity(string(self.limits.memory)) ||
                    quantity(string(self.reserved.memory)).isLessThan(quantity(string(self.limits.memory)))
                  fieldPath: .reserved.memory
                  message: leaves no memory for pods; keep less than limits.memory
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' ||
                    !has(self.kubelet) || !has(self.kubelet.evictionMemory) || string(self.kubelet.evictionMemory) == 'Auto' ||
                    has(self.limits) && has(self.limits.memory) || has(self.total) && has(self.total.memory)
                  fieldPath: .kubelet.evictionMemory
                  message: there is no size to measure it from; set limits.memory too
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' ||
                    !has(self.kubelet) || !has(self.kubelet.evictionDisk) || has(self.limits) && has(self.limits.disk)
                  fieldPath: .kubelet.evictionDisk
                  message: there is no size to measure it from; set limits.disk too
                - rule: >-
                    !has(self.kubelet) || !has(self.kubelet.sync) || self.kubelet.sync != 'Never' ||
                    !has(self.limits) || !has(self.limits.disk) && !has(self.limits.bandwidth)
                  fieldPath: .kubelet.sync
                  message: limits.disk and limits.bandwidth need kubelet sync; remove them, or use AllowNodeRestart
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' ||
                    !has(self.limits) || !has(self.limits.swap) || has(self.limits.memory) ||
                    has(self.total) && has(self.total.memory)
                  fieldPath: .limits.swap
                  message: swap comes on top of memory; set limits.memory too
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' && !(has(self.capacity) && 'cpu' in self.capacity) ||
                    !has(self.allocatable) || !has(self.allocatable.cpu) || has(self.capacity) && 'cpu' in self.capacity &&
                    (!isQuantity(string(self.allocatable.cpu)) || !isQuantity(string(self.capacity['cpu'])) ||
                    !quantity(string(self.allocatable.cpu)).isGreaterThan(quantity(string(self.capacity['cpu']))))
                  fieldPath: .allocatable.cpu
                  message: needs a capacity.cpu that is at least as large; set that, or use reserved
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' && !(has(self.capacity) && 'memory' in self.capacity) ||
                    !has(self.allocatable) || !has(self.allocatable.memory) || has(self.capacity) && 'memory' in self.capacity &&
                    (!isQuantity(string(self.allocatable.memory)) || !isQuantity(string(self.capacity['memory'])) ||
                    !quantity(string(self.allocatable.memory)).isGreaterThan(quantity(string(self.capacity['memory']))))
                  fieldPath: .allocatable.memory
                  message: needs a capacity.memory that is at least as large; set that, or use reserved
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' ||
                    !has(self.total) || !has(self.total.cpu) || !has(self.limits) || !has(self.limits.cpu)
                  fieldPath: .total.cpu
                  message: limits.cpu is given too; keep one of the two
                - rule: >-
                    has(self.mergePolicy) && self.mergePolicy == 'Merge' ||
                    !has(self.total) || !has(self.total.memory) || !has(self.limits) || !has(self.limits.memory)
                  fieldPath: .total.memory
                  message: limits.memory is given too; keep one of the two
              properties:
                nodeSelector:
                  description: A standard label selector over Nodes. {} selects every node.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      description: Labels that a Node must have, with these values.
                      type: object
                      maxProperties: 64
                      # Without the default, a label with no value would be dropped, and every node selected.
                      additionalProperties: {type: string, default: "", pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'}
                    matchExpressions:
                      description: Requirements that a Node must all meet.
                      type: array
                      maxItems: 64
                      items:
                        type: object
                        required: [key, operator]
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)
                            message: give values with In and NotIn, and none with Exists and DoesNotExist
                        properties:
                          key:
                            description: The label's key.
                            type: string
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          operator:
                            description: How the label relates to the values.
                            type: string
                            enum: [In, NotIn, Exists, DoesNotExist]
                          values:
                            description: The values for In and NotIn.
                            type: array
                            maxItems: 256
                            items: {type: string, pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'}
                priority:
                  description: A node reads the profiles that select it from the highest priority down. Ties go to the first name in order.
                  type: integer
                  format: int32
                  minimum: -2147483648
                  maximum: 2147483647
                  default: 0
                mergePolicy:
                  description: With Merge, the fields that this profile does not name come from the profiles beneath it. The default is Replace.
                  type: string
                  enum: [Replace, Merge]
                unset:
                  description: >-
                    With Merge, the fields that the profiles beneath this one may not give either, such as limits.swap, labels.zone
                    or taints.gpu:NoSchedule; or a whole section, such as capacity.
                  type: array
                  nullable: true
                  maxItems: 512
                  items:
                    type: string
                    maxLength: 400
                    x-kubernetes-validations:
                      - rule: >-
                          self.matches('^(limits([.](cpu|memory|swap|pids|disk|bandwidth))?|reserved([.](cpu|memory|ephemeral-storage))?)$') ||
                          self.matches('^(allocatable([.](cpu|memory))?|kubelet([.](sync|evictionMemory|evictionDisk|swapBehavior))?)$') ||
                          self.matches('^((capacity|labels)([.].+)?|taints([.].+:(NoSchedule|PreferNoSchedule|NoExecute))?)$') ||
                          self in ['cpuPinning', 'podView', 'shrinkPolicy', 'deletionPolicy']
                        message: is not a field that can be unset; write such as limits.swap, cpuPinning, labels.zone or taints.gpu:NoSchedule
                limits:
                  description: Enforced on each node's container, and shown as the Node's capacity. Removing one restores it.
                  type: object
                  nullable: true # Server-side apply leaves null where it removes the last field of a mapping.
                  properties:
                    cpu:
                      description: CPU time, such as 2 or 1500m. It pins nothing.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: >-
                            string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)m?$') &&
                            !quantity(string(self)).isLessThan(quantity('10m')) && !quantity(string(self)).isGreaterThan(quantity('100k'))
                          message: must be 10m to 100000 cores; write cores or millicores, such as 2 or 1500m
                    memory:
                      description: Memory, such as 2Gi.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$')
                          messageExpression: >-
                            type(self) == string && self.matches('^[0-9.]+ ?[kKmMgGtT]')
                            ? (self.endsWith('m') ? 'm means thousandths of a byte; write ' : 'is not a Kubernetes size; write ') +
                            self.find('^[0-9.]+ ?.').replace(' ', '').upperAscii() + 'i'
                            : 'is not a Kubernetes size; write one such as 512Mi or 2Gi'
                        - rule: >-
                            !string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$') ||
                            !quantity(string(self)).isLessThan(quantity('64Mi')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                          message: must be 64Mi to 1Pi; a bare number is bytes, so write a size such as 512Mi or 2Gi
                    swap:
                      description: Swap on top of memory. It is 0 when only memory is given.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$')
                          messageExpression: >-
                            type(self) == string && self.matches('^[0-9.]+ ?[kKmMgGtT]')
                            ? (self.endsWith('m') ? 'm means thousandths of a byte; write ' : 'is not a Kubernetes size; write ') +
                            self.find('^[0-9.]+ ?.').replace(' ', '').upperAscii() + 'i'
                            : 'is not a Kubernetes size; write one such as 512Mi or 2Gi'
                        - rule: >-
                            !string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$') ||
                            !quantity(string(self)).isLessThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                          message: must be 0 to 1Pi; a bare number is bytes, so write a size such as 512Mi or 2Gi
                    pids:
                      description: Processes and threads.
                      x-kubernetes-int-or-string: true
                      maxLength: 18
                      x-kubernetes-validations:
                        - rule: string(self).matches('^[0-9]+$') && int(self) >= 1 && int(self) <= 4194304
                          message: must be a whole number from 1 to 4194304
                    disk:
                      description: A file system of the node's own for images, layers and emptyDirs. A change restarts the node.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: >-
                            string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$') &&
                            !quantity(string(self)).isLessThan(quantity('512Mi')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                          message: must be 512Mi to 1Pi; a bare number is bytes, so write a size such as 2Gi
                    bandwidth:
                      description: Bits a second in each direction, such as 50M.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: >-
                            string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)[kMG]?$') &&
                            !quantity(string(self)).isLessThan(quantity('1M')) && !quantity(string(self)).isGreaterThan(quantity('100G'))
                          message: must be 1M to 100G; write bits a second, such as 50M or 1G
                total:
                  description: Shared by the nodes that take their CPU or memory from this profile, in place of that limit.
                  type: object
                  nullable: true
                  properties:
                    cpu:
                      description: CPU time, such as 4; or a share of the engine's host, such as 50%.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: >-
                            string(self).matches('^(100|[1-9][0-9]?)%$') ||
                            string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)m?$') &&
                            !quantity(string(self)).isLessThan(quantity('10m')) && !quantity(string(self)).isGreaterThan(quantity('100k'))
                          message: must be 10m to 100000 cores, such as 2 or 1500m; or a whole number from 1% to 100%
                    memory:
                      description: Memory, such as 8Gi; or a share of the engine's host, such as 50%.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: >-
                            string(self).matches('^(100|[1-9][0-9]?)%$') ||
                            string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$') &&
                            !quantity(string(self)).isLessThan(quantity('64Mi')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                          message: must be 64Mi to 1Pi, such as 512Mi or 2Gi; or a whole number from 1% to 100%
                    scope:
                      description: With Selected it is a ceiling, and the limits that selected nodes have come off it first. The default is Won.
                      type: string
                      enum: [Won, Selected]
                cpuPinning:
                  description: Confines the nodes to certain CPUs of the engine's host.
                  type: object
                  properties:
                    cpus:
                      description: The pool, in cpuset syntax, such as "4-63". The default is all the engine's CPUs.
                      type: string
                      maxLength: 1024
                      x-kubernetes-validations:
                        - rule: self.matches('^[0-9]+(-[0-9]+)?(,[0-9]+(-[0-9]+)?)*$')
                          message: is not a CPU list; write numbers and ranges, such as "0-3,8"
                    cpusPerNode:
                      description: Gives each node its own slice of this many CPUs. Without it, all share the pool.
                      type: integer
                      minimum: 1
                      maximum: 8192
                    whenExhausted:
                      description: With no free slice, Refuse stalls the node, and Share gives it the least-shared CPUs.
                      type: string
                      enum: [Refuse, Share]
                      default: Refuse
                reserved:
                  description: Kept from pods, in place of the kubelet's own reservations. Only for a resource that the node's profiles size.
                  type: object
                  nullable: true
                  properties:
                    cpu:
                      description: CPU to keep, such as 100m.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: >-
                            string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)m?$') &&
                            !quantity(string(self)).isLessThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('100k'))
                          message: must be 0 to 100000 cores; write cores or millicores, such as 2 or 1500m
                    memory:
                      description: Memory to keep, such as 256Mi.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$')
                          messageExpression: >-
                            type(self) == string && self.matches('^[0-9.]+ ?[kKmMgGtT]')
                            ? (self.endsWith('m') ? 'm means thousandths of a byte; write ' : 'is not a Kubernetes size; write ') +
                            self.find('^[0-9.]+ ?.').replace(' ', '').upperAscii() + 'i'
                            : 'is not a Kubernetes size; write one such as 512Mi or 2Gi'
                        - rule: >-
                            !string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$') ||
                            !quantity(string(self)).isLessThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                          message: must be 0 to 1Pi; a bare number is bytes, so write a size such as 512Mi or 2Gi
                    ephemeral-storage:
                      description: Disk to keep, such as 1Gi.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$')
                          messageExpression: >-
                            type(self) == string && self.matches('^[0-9.]+ ?[kKmMgGtT]')
                            ? (self.endsWith('m') ? 'm means thousandths of a byte; write ' : 'is not a Kubernetes size; write ') +
                            self.find('^[0-9.]+ ?.').replace(' ', '').upperAscii() + 'i'
                            : 'is not a Kubernetes size; write one such as 512Mi or 2Gi'
                        - rule: >-
                            !string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$') ||
                            !quantity(string(self)).isLessThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                          message: must be 0 to 1Pi; a bare number is bytes, so write a size such as 512Mi or 2Gi
                capacity:
                  description: >-
                    What the Node advertises, with no limit on the container: pods, ephemeral-storage, and extended resources
                    such as nvidia.com/gpu. cpu and memory override the limits, and need the admission policy.
                  type: object
                  nullable: true
                  maxProperties: 16
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    maxLength: 32
                    pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[mkMGTP])?$
                  x-kubernetes-validations:
                    - rule: >-
                        self.all(k, k in ['cpu', 'memory', 'pods', 'ephemeral-storage'] || k.contains('/') && !k.contains('kubernetes.io/'))
                      message: use cpu, memory, pods, ephemeral-storage, or an extended resource such as example.com/gpu
                    - rule: >-
                        self.all(k, k == 'cpu' || (type(self[k]) == int ? self[k] >= 0 : !self[k].endsWith('m')))
                      message: only cpu may end in m, and nothing may be negative; write a size such as 20Gi, or a whole number
                    - rule: >-
                        !('cpu' in self) || isQuantity(string(self['cpu'])) &&
                        !quantity(string(self['cpu'])).isLessThan(quantity('10m')) &&
                        !quantity(string(self['cpu'])).isGreaterThan(quantity('100k'))
                      message: cpu must be 10m to 100000 cores; write cores or millicores, such as 64 or 1500m
                    - rule: >-
                        ['memory', 'ephemeral-storage'].all(k, !(k in self) || !isQuantity(string(self[k])) ||
                        !quantity(string(self[k])).isLessThan(quantity('64Mi')))
                      message: memory and ephemeral-storage must be at least 64Mi; a bare number is bytes, so write a size such as 20Gi
                    - rule: >-
                        !('pods' in self) || isQuantity(string(self['pods'])) && quantity(string(self['pods'])).isInteger() &&
                        quantity(string(self['pods'])).asInteger() >= 1 && quantity(string(self['pods'])).asInteger() <= 100000
                      message: pods must be a whole number from 1 to 100000
                allocatable:
                  description: What the Node advertises as allocatable, for a cpu or memory that capacity overrides. Pods are not held to it.
                  type: object
                  nullable: true
                  properties:
                    cpu:
                      description: Such as 15890m.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)m?$
                    memory:
                      description: Such as 60Gi.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$
                labels:
                  description: Put on each Node, beside its own. Selectors see the Node without them.
                  type: object
                  nullable: true
                  maxProperties: 256
                  additionalProperties: {type: string, default: "", pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'}
                  x-kubernetes-validations:
                    - rule: "!('kubernetes.io/hostname' in self)"
                      message: kubernetes.io/hostname tells a node from the others; remove it
                taints:
                  description: Put on each Node, beside its own. Under Safe, a NoExecute taint waits until it would evict no pod.
                  type: array
                  nullable: true
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [key, effect]
                  items:
                    type: object
                    required: [key, effect]
                    properties:
                      key:
                        description: The taint's key.
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                        x-kubernetes-validations:
                          - rule: "!self.startsWith('node.kubernetes.io/') && self != 'nodefit.dev/unsized'"
                            message: is put on and taken off by a controller; use a key of your own
                      value: {type: string, pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$', description: The taint's value.}
                      effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute], description: What it does to pods that do not tolerate it.}
                kubelet:
                  description: How the node's kubelet is told of its size.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        !has(self.sync) || self.sync != 'Never' ||
                        (!has(self.evictionMemory) || string(self.evictionMemory) == 'Auto') && !has(self.swapBehavior)
                      fieldPath: .sync
                      message: evictionMemory and swapBehavior need kubelet sync; remove them, or use WhenSupported
                  properties:
                    sync:
                      description: >-
                        WhenSupported shows the kubelet the size, and restarts it alone if need be, with pods left running.
                        AllowNodeRestart also restarts the node, and so its pods, where nothing less will do: for limits.disk, and on k3d.
                        The default is WhenSupported.
                      type: string
                      enum: [WhenSupported, Never, AllowNodeRestart]
                    evictionMemory:
                      description: >-
                        Pods are evicted when less memory than this is free. It comes off allocatable. The default is the kubelet's own.
                        Auto is 100Mi where no other profile and no setting of the kubelet gives a threshold, and the kubelet can be synced.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: string(self).matches('^(Auto|([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?)$')
                          messageExpression: >-
                            type(self) == string && self.matches('^[0-9.]+ ?[kKmMgGtT]')
                            ? (self.endsWith('m') ? 'm means thousandths of a byte; write ' : 'is not a Kubernetes size; write ') +
                            self.find('^[0-9.]+ ?.').replace(' ', '').upperAscii() + 'i'
                            : 'is not a Kubernetes size; write one such as 512Mi or 2Gi, or Auto'
                        - rule: >-
                            !string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$') ||
                            !quantity(string(self)).isLessThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                          message: must be 0 to 1Pi; a bare number is bytes, so write a size such as 512Mi or 2Gi
                    evictionDisk:
                      description: Pods are evicted when less of limits.disk than this is free. It comes off allocatable. The default is 10%.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: >-
                            string(self).matches('^[1-9][0-9]?%$') ||
                            string(self).matches('^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTP]i|[kMGTP])?$') &&
                            !quantity(string(self)).isGreaterThan(quantity('1Pi'))
                          message: must be a size such as 500Mi, or a whole number from 1% to 99%
                    swapBehavior:
                      description: LimitedSwap gives Burstable pods a share of the node's swap (cgroup v2). Left as it is by default.
                      type: string
                      enum: [NoSwap, LimitedSwap]
                podView:
                  description: With Node, containers that start from then on see the node's size. The default is Host.
                  type: string
                  enum: [Host, Node]
                shrinkPolicy:
                  description: Safe waits until requests, memory in use and processes fit. Force does not, and can kill pods. The default is Safe.
                  type: string
                  enum: [Safe, Force]
                deletionPolicy:
                  description: On deletion, Restore puts the nodes back, and Orphan leaves them sized for a later profile to adopt. The default is Restore.
                  type: string
                  enum: [Restore, Orphan]
                suspend:
                  description: Keeps the profile's nodes and changes nothing on them. Deleting the profile still restores them.
                  type: boolean
                  default: false
                kubeConfig:
                  description: The workload cluster whose nodes are meant. Without it, this cluster's own. Immutable.
                  type: object
                  required: [secretRef]
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: kubeConfig is immutable; delete the profile and create it again
                  properties:
                    secretRef:
                      description: A Secret with a kubeconfig that has inline credentials.
                      type: object
                      required: [namespace, name]
                      properties:
                        namespace:
                          description: The Secret's namespace.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        name:
                          description: The Secret's name. Cluster API calls it CLUSTER-kubeconfig.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        key:
                          description: The key that holds the kubeconfig.
                          type: string
                          maxLength: 253
                          pattern: ^[-._A-Za-z0-9]+$
                          default: value
                    server:
                      description: Replaces the Secret's server address, where that is out of reach.
                      type: string
                      maxLength: 2048
                      x-kubernetes-validations:
                        - rule: self.matches('^https://[^[:space:]?#@]+$')
                          message: is not a server address; write https://HOST:PORT
            status:
              description: What nodefit last saw.
              type: object
              default: {observedGeneration: -1}
              properties:
                matchedNodes: {type: integer, description: Nodes that the selector matches.}
                wonNodes: {type: integer, description: Matched nodes that take a field from this profile.}
                readyNodes: {type: integer, description: 'Won nodes that are limited, reported and held.'}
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
