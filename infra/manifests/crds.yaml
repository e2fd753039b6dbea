# Written by "npm run generate".
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: osdclusters.spirula.dev
spec:
  group: spirula.dev
  scope: Namespaced
  names:
    kind: OsdCluster
    plural: osdclusters
    singular: osdcluster
    categories:
      - spirula
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: OSDs
          type: integer
          jsonPath: .status.osds
        - name: Up
          type: integer
          jsonPath: .status.up
        - name: Health
          type: string
          jsonPath: .status.ceph.health
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: The OSDs that Spirula runs for one Ceph cluster.
          required:
            - spec
          properties:
            spec:
              type: object
              properties:
                ceph:
                  type: object
                  properties:
                    rookCluster:
                      description: The name of a Rook CephCluster in this namespace.
                      type: string
                      maxLength: 253
                    monitors:
                      description: Monitor addresses, as host:port.
                      minItems: 1
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 253
                    secretName:
                      description: "With monitors: a Secret with the keys userID and userKey."
                      type: string
                      maxLength: 253
                  description: How to reach Ceph.
                  x-kubernetes-validations:
                    - rule: "has(self.rookCluster) ? !has(self.monitors) && !has(self.secretName) : has(self.monitors) && has(self.secretName)"
                      message: set either rookCluster, or both monitors and secretName
                image:
                  description: The Ceph image of the OSDs. Defaults to the Rook cluster's.
                  type: string
                imagePullPolicy:
                  description: The pull policy of that image. Defaults to the Rook cluster's.
                  type: string
                dataDirHostPath:
                  description: Where nodes keep OSD directories, sockets and crash reports. Defaults to the Rook cluster's, or /var/lib/rook.
                  type: string
                storage:
                  type: object
                  description: "Which disks become OSDs: a Rook CephCluster's spec.storage, unchanged."
                  x-kubernetes-preserve-unknown-fields: true
                placement:
                  type: object
                  description: Affinities and tolerations, under Rook's keys all, osd and prepareosd.
                  x-kubernetes-preserve-unknown-fields: true
                resources:
                  type: object
                  description: Requests and limits, under Rook's keys osd, osd-<class> and prepareosd.
                  x-kubernetes-preserve-unknown-fields: true
                network:
                  type: object
                  description: Rook's network settings. Defaults to the Rook cluster's.
                  x-kubernetes-preserve-unknown-fields: true
                annotations:
                  type: object
                  description: Pod annotations, under the keys all, osd and prepareosd. Defaults to the Rook cluster's.
                  x-kubernetes-preserve-unknown-fields: true
                labels:
                  type: object
                  description: Pod labels, under the keys all, osd and prepareosd. Defaults to the Rook cluster's.
                  x-kubernetes-preserve-unknown-fields: true
                priorityClassName:
                  description: The priority class of OSD pods. Defaults to the Rook cluster's.
                  type: string
                healthCheck:
                  type: object
                  description: Rook's livenessProbe and startupProbe, under the key osd. Defaults to the Rook cluster's.
                  x-kubernetes-preserve-unknown-fields: true
                logCollector:
                  type: object
                  description: Rook's rotation of log files, and the resources of its container. Defaults to the Rook cluster's.
                  x-kubernetes-preserve-unknown-fields: true
                security:
                  type: object
                  description: Rook's cephx, kms and keyRotation. Each defaults to the Rook cluster's.
                  x-kubernetes-preserve-unknown-fields: true
                policy:
                  type: object
                  description: Limits and automation. The manual lists its keys under Policy.
                  x-kubernetes-preserve-unknown-fields: true
                suspend:
                  description: Stops all automation. Running OSDs keep running.
                  type: boolean
                suspendOsds:
                  description: Stops all automation for these OSDs alone.
                  type: array
                  items:
                    type: integer
                    minimum: 0
                    maximum: 2147483647
                maintenance:
                  description: Nodes that are to be taken down. status.budget.drains says when each may be.
                  maxItems: 1000
                  type: array
                  items:
                    type: string
                    maxLength: 253
              required:
                - ceph
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status describes.
                  type: integer
                conditions:
                  description: Ready, Reconciling and Stalled, of which at most one is True. An OsdCluster also has those of health.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                waiting:
                  description: Present whenever Spirula is waiting for something.
                  type: object
                  properties:
                    reason:
                      type: string
                      description: One word that scripts can match.
                    message:
                      type: string
                      description: What is being waited for.
                    next:
                      type: string
                      description: What happens next, or what you can do.
                    since:
                      type: string
                      format: date-time
                      description: When this wait began.
                  required:
                    - reason
                    - message
                    - next
                    - since
                nodes:
                  description: Storage nodes.
                  type: integer
                osds:
                  description: OSDs that Spirula runs.
                  type: integer
                up:
                  description: Those that Ceph sees up.
                  type: integer
                in:
                  description: Those that Ceph sees in.
                  type: integer
                warnings:
                  description: Likely mistakes in the spec; the first 50.
                  type: array
                  items:
                    type: object
                    properties:
                      path:
                        type: string
                        description: The key in the spec.
                      message:
                        type: string
                        description: What is wrong, and the fix.
                    required:
                      - path
                      - message
                deviceSets:
                  description: Each device set, with its counts and its wait.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      wanted:
                        type: integer
                      osds:
                        type: integer
                      up:
                        type: integer
                      in:
                        type: integer
                      observedGeneration:
                        description: The generation of the spec that this status describes.
                        type: integer
                      conditions:
                        description: Ready, Reconciling and Stalled, of which at most one is True. An OsdCluster also has those of health.
                        type: array
                        items:
                          type: object
                          properties:
                            type:
                              type: string
                            status:
                              type: string
                              enum:
                                - "True"
                                - "False"
                                - Unknown
                            reason:
                              type: string
                            message:
                              type: string
                            observedGeneration:
                              type: integer
                            lastTransitionTime:
                              type: string
                              format: date-time
                          required:
                            - type
                            - status
                            - reason
                            - message
                            - observedGeneration
                            - lastTransitionTime
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys:
                          - type
                      waiting:
                        description: Present whenever Spirula is waiting for something.
                        type: object
                        properties:
                          reason:
                            type: string
                            description: One word that scripts can match.
                          message:
                            type: string
                            description: What is being waited for.
                          next:
                            type: string
                            description: What happens next, or what you can do.
                          since:
                            type: string
                            format: date-time
                            description: When this wait began.
                        required:
                          - reason
                          - message
                          - next
                          - since
                    required:
                      - name
                      - wanted
                      - osds
                      - up
                      - in
                image:
                  description: "The image for new OSDs: the last one on which an OSD has come up."
                  type: string
                update:
                  description: The rolling update, with its wait.
                  type: object
                  properties:
                    observedGeneration:
                      description: The generation of the spec that this status describes.
                      type: integer
                    conditions:
                      description: Ready, Reconciling and Stalled, of which at most one is True. An OsdCluster also has those of health.
                      type: array
                      items:
                        type: object
                        properties:
                          type:
                            type: string
                          status:
                            type: string
                            enum:
                              - "True"
                              - "False"
                              - Unknown
                          reason:
                            type: string
                          message:
                            type: string
                          observedGeneration:
                            type: integer
                          lastTransitionTime:
                            type: string
                            format: date-time
                        required:
                          - type
                          - status
                          - reason
                          - message
                          - observedGeneration
                          - lastTransitionTime
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - type
                    waiting:
                      description: Present whenever Spirula is waiting for something.
                      type: object
                      properties:
                        reason:
                          type: string
                          description: One word that scripts can match.
                        message:
                          type: string
                          description: What is being waited for.
                        next:
                          type: string
                          description: What happens next, or what you can do.
                        since:
                          type: string
                          format: date-time
                          description: When this wait began.
                      required:
                        - reason
                        - message
                        - next
                        - since
                    outdated:
                      description: OSDs that have yet to restart with the current settings.
                      type: integer
                    waves:
                      description: Waves finished in the running or last update.
                      type: integer
                    lastWaveAt:
                      type: string
                      format: date-time
                    restarting:
                      description: The OSDs of the wave that is under way.
                      type: array
                      items:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                    paused:
                      description: What was last seen paused. When that is resumed, Deployments that were edited by hand are put back.
                      type: object
                      properties:
                        all:
                          type: boolean
                        osds:
                          type: array
                          items:
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                      required:
                        - all
                        - osds
                    keyGeneration:
                      description: The last generation of cephx keys that every OSD and Spirula's services have reached.
                      type: integer
                    checked:
                      description: The Ceph version in the image that was last tried.
                      type: object
                      properties:
                        image:
                          type: string
                        version:
                          type: string
                      required:
                        - image
                        - version
                budget:
                  description: Which nodes may be drained.
                  type: object
                  properties:
                    observedGeneration:
                      type: integer
                    open:
                      type: boolean
                      description: The drain of any one node could begin now.
                    message:
                      type: string
                    drains:
                      description: Nodes with OSDs that are cordoned or in maintenance; the first 50.
                      type: array
                      items:
                        type: object
                        properties:
                          node:
                            type: string
                          allowed:
                            type: boolean
                            description: Its OSDs may be stopped.
                          message:
                            type: string
                          nooutUntil:
                            description: From then on, Ceph may mark them out.
                            type: string
                            format: date-time
                        required:
                          - node
                          - allowed
                          - message
                  required:
                    - observedGeneration
                    - open
                    - message
                troubles:
                  description: What is the matter with OSDs; the first 50.
                  type: array
                  items:
                    type: object
                    properties:
                      osd:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      kind:
                        type: string
                        description: One of Down, Flapping, CrashLooping, NearlyFull, DiskMissing, DiskFailing, PodStuck.
                      message:
                        type: string
                      next:
                        type: string
                        description: What Spirula will do, or what you can.
                      since:
                        type: string
                        format: date-time
                    required:
                      - osd
                      - kind
                      - message
                      - next
                      - since
                fsid:
                  description: The Ceph cluster that last answered.
                  type: string
                ceph:
                  description: The Ceph cluster as a whole.
                  type: object
                  properties:
                    health:
                      type: string
                      description: HEALTH_OK, HEALTH_WARN, HEALTH_ERR, or Unknown when Ceph does not answer.
                    error:
                      description: Why it is Unknown.
                      type: string
                    checks:
                      description: The codes of Ceph's health warnings that are not muted.
                      type: array
                      items:
                        type: string
                    pgsClean:
                      type: boolean
                    osds:
                      description: All its OSDs, whoever runs them.
                      type: integer
                    down:
                      description: Those that are down; the first 50.
                      type: array
                      items:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                    out:
                      description: Those that are out; the first 50.
                      type: array
                      items:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                    versions:
                      description: The Ceph versions that OSDs run.
                      type: array
                      items:
                        type: string
                  required:
                    - health
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 40 && !self.metadata.name.contains('.')
              message: the name must have at most 40 characters and no dot, because other names are made from it
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: osdnodes.spirula.dev
spec:
  group: spirula.dev
  scope: Namespaced
  names:
    kind: OsdNode
    plural: osdnodes
    singular: osdnode
    categories:
      - spirula
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Node
          type: string
          jsonPath: .spec.node
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: The disks and OSDs of one storage node. Spirula makes it, and it outlives its OsdCluster as the OSDs do.
          required:
            - spec
          properties:
            spec:
              type: object
              properties:
                cluster:
                  type: string
                  maxLength: 40
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  description: The OsdCluster.
                node:
                  type: string
                  description: The Node.
                reuse:
                  description: Ids of disks that may be taken although they are retired, are held for a failed OSD, or were refused for data in an unknown format. Spirula empties this once it has let them go.
                  maxItems: 256
                  type: array
                  items:
                    type: string
                    maxLength: 1024
                locate:
                  description: The slots whose LEDs are to be lit.
                  maxItems: 256
                  type: array
                  items:
                    type: string
                    maxLength: 256
              required:
                - cluster
                - node
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status describes.
                  type: integer
                conditions:
                  description: Ready, Reconciling and Stalled, of which at most one is True. An OsdCluster also has those of health.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                waiting:
                  description: Present whenever Spirula is waiting for something.
                  type: object
                  properties:
                    reason:
                      type: string
                      description: One word that scripts can match.
                    message:
                      type: string
                      description: What is being waited for.
                    next:
                      type: string
                      description: What happens next, or what you can do.
                    since:
                      type: string
                      format: date-time
                      description: When this wait began.
                  required:
                    - reason
                    - message
                    - next
                    - since
                clusterGeneration:
                  description: The generation of the OsdCluster that this status answers.
                  type: integer
                inventory:
                  description: The node's block devices, written by the agent.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                      path:
                        type: string
                        description: Its /dev name when it was last seen.
                      serial:
                        type: string
                      sizeBytes:
                        type: integer
                      name:
                        type: string
                        description: The kernel's name, such as sdb or dm-3.
                      type:
                        type: string
                        description: "lsblk's type: disk, part, lvm, mpath, crypt and so on."
                      parents:
                        type: array
                        items:
                          type: string
                        description: The names of the devices that it lies on.
                      links:
                        type: array
                        items:
                          type: string
                      rotational:
                        type: boolean
                      readOnly:
                        type: boolean
                      removable:
                        type: boolean
                      offline:
                        type: boolean
                      transport:
                        description: "How it is attached: sata, sas, nvme, usb, iscsi, nvme-tcp and so on."
                        type: string
                      zoned:
                        description: "Its zone model, if it has one: host-aware or host-managed."
                        type: string
                      model:
                        type: string
                      vendor:
                        type: string
                      signature:
                        description: The filesystem or other format on it.
                        type: string
                      partitionTable:
                        type: string
                      mountpoint:
                        type: string
                      probedAt:
                        description: When udev last examined it.
                        type: string
                        format: date-time
                      slot:
                        description: ENCLOSURE/SLOT, if the kernel knows an enclosure for it.
                        type: string
                    required:
                      - id
                      - path
                      - name
                      - type
                      - parents
                      - links
                disks:
                  description: Every disk, with its use or the reason it is not used.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                      path:
                        type: string
                        description: Its /dev name when it was last seen.
                      serial:
                        type: string
                      sizeBytes:
                        type: integer
                      use:
                        type: string
                        enum:
                          - data
                          - metadata
                          - skip
                      reason:
                        type: string
                      osdIds:
                        type: array
                        items:
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                        description: The OSDs that are on it now.
                      heldFor:
                        description: It is blank, and waits in case these failed OSDs are replaced.
                        type: array
                        items:
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                    required:
                      - id
                      - path
                      - use
                      - reason
                      - osdIds
                osds:
                  description: The OSDs on this node.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      uuid:
                        type: string
                      fsid:
                        type: string
                        description: The Ceph cluster that it belongs to.
                      mode:
                        type: string
                        enum:
                          - raw
                          - lvm
                      encrypted:
                        type: boolean
                      deviceClass:
                        type: string
                      location:
                        type: string
                        description: Its CRUSH location, such as "root=default host=n1".
                      initialWeight:
                        type: number
                      primaryAffinity:
                        type: number
                      node:
                        description: Absent for a portable OSD.
                        type: string
                      hostname:
                        description: The node's hostname label.
                        type: string
                      disk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      metadataDisk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      databaseBytes:
                        type: integer
                      walDisk:
                        description: The device of its WAL, if another tool gave it one apart from its database.
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      volumes:
                        description: The mappings of its logical volumes, if another tool named them.
                        type: array
                        items:
                          type: string
                      deviceSet:
                        type: string
                      setIndex:
                        type: integer
                      claims:
                        type: object
                        properties:
                          data:
                            type: string
                          metadata:
                            type: string
                          wal:
                            type: string
                        required:
                          - data
                      vaultKey:
                        description: The name in Vault of the LUKS key of its claims, if no Secret holds it.
                        type: string
                      topology:
                        description: The domain a portable OSD stays in.
                        type: object
                        properties:
                          key:
                            type: string
                          value:
                            type: string
                        required:
                          - key
                          - value
                      state:
                        type: string
                        enum:
                          - Starting
                          - Up
                          - Down
                          - Destroyed
                          - Orphaned
                        description: Orphaned means that Ceph no longer has this id with this uuid.
                      in:
                        type: boolean
                      message:
                        description: What is the matter with it, if anything, and what to do.
                        type: string
                      drift:
                        description: How it differs from the spec.
                        type: array
                        items:
                          type: object
                          properties:
                            setting:
                              type: string
                              enum:
                                - encryptedDevice
                                - metadataDevice
                                - databaseSizeMB
                                - osdsPerDevice
                                - deviceClass
                            has:
                              description: Absent if it has no metadata device.
                              type: string
                            wants:
                              description: Absent if the spec gives it no metadata device.
                              type: string
                          required:
                            - setting
                      heldBy:
                        description: The OsdOperation that holds it.
                        type: string
                      fate:
                        type: string
                        enum:
                          - SwapData
                          - SwapMetadata
                          - Rebuild
                          - Remove
                          - Keep
                      bay:
                        description: The by-path link, size and slot that its disk last had. A new disk is paired with it by the first two.
                        type: object
                        properties:
                          link:
                            type: string
                          sizeBytes:
                            type: integer
                          slot:
                            type: string
                    required:
                      - id
                      - uuid
                      - fsid
                      - mode
                      - encrypted
                      - location
                      - state
                      - in
                warnings:
                  description: Parts of the spec that find nothing on this node.
                  type: array
                  items:
                    type: object
                    properties:
                      path:
                        type: string
                        description: The key in the spec.
                      message:
                        type: string
                        description: What is wrong, and the fix.
                    required:
                      - path
                      - message
                prepare:
                  description: The running or last prepare Job.
                  type: object
                  properties:
                    job:
                      type: string
                    fsid:
                      type: string
                    generation:
                      type: integer
                      description: Of the OsdCluster. When that changes, items that have not begun are withdrawn.
                    startedAt:
                      type: string
                      format: date-time
                    finishedAt:
                      type: string
                      format: date-time
                    undo:
                      type: array
                      items:
                        type: string
                      description: The uuids of earlier failed attempts, whose remains the Job removes first.
                    localVolumes:
                      description: The node's PersistentVolumes whose paths may be links. The Job refuses a disk that one leads to.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          path:
                            type: string
                        required:
                          - name
                          - path
                    items:
                      type: array
                      items:
                        type: object
                        properties:
                          disk:
                            type: object
                            properties:
                              id:
                                type: string
                                description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                              path:
                                type: string
                                description: Its /dev name when it was last seen.
                              serial:
                                type: string
                              sizeBytes:
                                type: integer
                            required:
                              - id
                              - path
                          mode:
                            type: string
                            enum:
                              - raw
                              - lvm
                          encrypted:
                            type: boolean
                          deviceClass:
                            type: string
                          location:
                            type: string
                            description: Its CRUSH location, such as "root=default host=n1".
                          initialWeight:
                            type: number
                          primaryAffinity:
                            type: number
                          osds:
                            type: array
                            items:
                              type: object
                              properties:
                                uuid:
                                  type: string
                                keptId:
                                  type: integer
                                  minimum: 0
                                  maximum: 2147483647
                              required:
                                - uuid
                          metadataDisk:
                            type: object
                            properties:
                              id:
                                type: string
                                description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                              path:
                                type: string
                                description: Its /dev name when it was last seen.
                              serial:
                                type: string
                              sizeBytes:
                                type: integer
                            required:
                              - id
                              - path
                          databaseBytes:
                            description: For each OSD. Absent when a whole logical volume is used.
                            type: integer
                          overwrite:
                            description: The ids of the devices that are written even if they do not read as empty.
                            type: array
                            items:
                              type: string
                          state:
                            type: string
                            enum:
                              - Pending
                              - Writing
                              - Prepared
                              - Refused
                              - Failed
                              - Withdrawn
                            description: The Job records Writing before its first write. Refused and Withdrawn mean that nothing was written.
                          message:
                            type: string
                          log:
                            description: The end of ceph-volume's output, if it failed.
                            type: string
                          undone:
                            description: The Job removed what it had written.
                            type: boolean
                          passing:
                            description: It was refused for a cause that can end without udev examining the disk.
                            type: boolean
                        required:
                          - disk
                          - mode
                          - encrypted
                          - location
                          - osds
                          - state
                  required:
                    - job
                    - fsid
                    - generation
                    - startedAt
                    - undo
                    - items
                failures:
                  description: Disks that a prepare Job refused or failed on.
                  type: array
                  items:
                    type: object
                    properties:
                      disk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      metadataDisk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      kind:
                        type: string
                        enum:
                          - Refused
                          - Failed
                      message:
                        type: string
                      log:
                        type: string
                      at:
                        type: string
                        format: date-time
                      count:
                        type: integer
                      probedAt:
                        description: A disk that was refused for what it holds is tried again once udev has examined it anew.
                        type: string
                        format: date-time
                      passing:
                        description: It was refused for another cause, and is tried again like one that failed.
                        type: boolean
                      osds:
                        type: array
                        items:
                          type: object
                          properties:
                            uuid:
                              type: string
                            keptId:
                              type: integer
                              minimum: 0
                              maximum: 2147483647
                          required:
                            - uuid
                        description: Attempts that never ran, and may have left something in Ceph or on the disk.
                      dirty:
                        type: boolean
                        description: Something of those attempts may still be on the disk.
                      overwrite:
                        description: The ids of the devices whose unknown content spec.reuse gave up.
                        type: array
                        items:
                          type: string
                      retry:
                        description: It is tried again at once, because spec.reuse asked for it.
                        type: boolean
                    required:
                      - disk
                      - kind
                      - message
                      - at
                      - count
                      - osds
                      - dirty
                retired:
                  description: Replaced and removed disks. They are not taken again, even if blank.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                      path:
                        type: string
                        description: Its /dev name when it was last seen.
                      serial:
                        type: string
                      sizeBytes:
                        type: integer
                      removed:
                        description: It was removed, and not replaced.
                        type: boolean
                      forgotten:
                        description: It was blank when the node's records were lost, so it may have been removed.
                        type: boolean
                    required:
                      - id
                      - path
                notHeld:
                  description: The ids of blank disks that spec.reuse has let go as new OSDs, although an OSD has failed.
                  type: array
                  items:
                    type: string
                survey:
                  description: The last reading of the disks' labels, for an adoption, after a disaster, or to find a disk whose id has changed.
                  type: object
                  properties:
                    job:
                      type: string
                    osds:
                      type: array
                      items:
                        type: object
                        properties:
                          uuid:
                            type: string
                          mode:
                            type: string
                            enum:
                              - raw
                              - lvm
                          encrypted:
                            type: boolean
                          disk:
                            type: object
                            properties:
                              id:
                                type: string
                                description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                              path:
                                type: string
                                description: Its /dev name when it was last seen.
                              serial:
                                type: string
                              sizeBytes:
                                type: integer
                            required:
                              - id
                              - path
                          metadataDisk:
                            type: object
                            properties:
                              id:
                                type: string
                                description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                              path:
                                type: string
                                description: Its /dev name when it was last seen.
                              serial:
                                type: string
                              sizeBytes:
                                type: integer
                            required:
                              - id
                              - path
                          databaseBytes:
                            type: integer
                          walDisk:
                            description: The device of its WAL, if another tool gave it one apart from its database.
                            type: object
                            properties:
                              id:
                                type: string
                                description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                              path:
                                type: string
                                description: Its /dev name when it was last seen.
                              serial:
                                type: string
                              sizeBytes:
                                type: integer
                            required:
                              - id
                              - path
                          volumes:
                            description: The mappings of its logical volumes, if another tool named them.
                            type: array
                            items:
                              type: string
                          unsupported:
                            description: Why Spirula could not look after it.
                            type: string
                        required:
                          - uuid
                          - mode
                          - encrypted
                  required:
                    - job
                    - osds
                surveyedFor:
                  description: A digest of the OSDs and disks that were last matched up by their labels.
                  type: string
                located:
                  description: What was last done for spec.locate.
                  type: object
                  properties:
                    slots:
                      type: array
                      items:
                        type: string
                    error:
                      type: string
                  required:
                    - slots
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: osdoperations.spirula.dev
spec:
  group: spirula.dev
  scope: Namespaced
  names:
    kind: OsdOperation
    plural: osdoperations
    singular: osdoperation
    categories:
      - spirula
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Action
          type: string
          jsonPath: .spec.action
        - name: OSDs
          type: string
          jsonPath: .spec.target.osds
        - name: Node
          type: string
          jsonPath: .spec.target.node
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A request to act on OSDs, and the record of what was done.
          required:
            - spec
          properties:
            spec:
              type: object
              properties:
                cluster:
                  type: string
                  maxLength: 40
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "cannot be changed: create another OsdOperation"
                  description: The OsdCluster, in this namespace.
                action:
                  type: string
                  enum:
                    - Replace
                    - Rebuild
                    - Remove
                    - CopyAndRemove
                    - Fill
                    - Restart
                    - Shell
                    - Reconfigure
                    - Wipe
                    - Adopt
                    - Release
                    - ForecastReplace
                    - ForecastRebuild
                    - ForecastRemove
                    - ForecastCopyAndRemove
                    - ForecastReconfigure
                    - ForecastWipe
                    - ForecastAdopt
                    - ForecastRelease
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "cannot be changed: create another OsdOperation"
                  description: Replace swaps disks and keeps the ids. Rebuild makes OSDs again on their own disks, as the spec now asks. Remove takes OSDs out for good, and CopyAndRemove first copies their data straight to new ones. Fill gives OSDs their share of the data. Restart, Shell and Reconfigure stop one OSD safely, and start it again. Wipe erases a disk that no OSD uses. Adopt takes OSDs from Rook, and Release hands them back. The forecasts change nothing.
                target:
                  type: object
                  properties:
                    osds:
                      description: OSD ids. Replace and Rebuild need every OSD of a disk.
                      minItems: 1
                      maxItems: 256
                      type: array
                      items:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                    node:
                      description: Every OSD on this node, or on the one device named.
                      type: string
                      minLength: 1
                      maxLength: 253
                    device:
                      description: "With node: a disk's name, link or serial. Every OSD with its data or database there is meant."
                      type: string
                      minLength: 1
                      maxLength: 1024
                    deviceSet:
                      description: The OSDs of this set. For Remove, only those beyond its count.
                      type: string
                      minLength: 1
                      maxLength: 253
                    uuids:
                      description: If set, each OSD must have one of these uuids, so that applying the operation twice cannot take the new disk.
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        maxLength: 36
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "cannot be changed: create another OsdOperation"
                    - rule: "[has(self.osds), has(self.node), has(self.deviceSet)].exists_one(one, one)"
                      message: set one of osds, node and deviceSet
                    - rule: "!has(self.device) || has(self.node)"
                      message: device needs node
                  description: What to act on.
                with:
                  type: object
                  properties:
                    node:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: The node of the new OSDs.
                    device:
                      description: A disk's name, link or serial. Without it, every new OSD of the node is meant.
                      type: string
                      minLength: 1
                      maxLength: 1024
                  required:
                    - node
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "cannot be changed: create another OsdOperation"
                  description: "For CopyAndRemove: where the data goes."
                cancel:
                  description: Restores what was there before. Refused once the phase is Destroying.
                  type: boolean
                acceptDegraded:
                  description: Goes ahead without a full drain, once every PG is active and has min_size complete copies elsewhere.
                  type: boolean
                pace:
                  description: The most PGs that may be moving at once. It overrides policy.pace.
                  type: integer
                  minimum: 1
                  maximum: 100000
                anyTime:
                  description: Lets the data move now, whatever policy.windows says.
                  type: boolean
                gather:
                  description: "For Fill: also takes in every other OSD that is waiting to be filled."
                  type: boolean
                weight:
                  description: "For Fill: the CRUSH weight that each OSD ends with. The default is its size in TiB."
                  type: number
                  minimum: 0.0001
                  maximum: 10000
                growOnly:
                  description: "For Reconfigure: only uses the rest of an enlarged disk, whatever else differs from the spec."
                  type: boolean
                seconds:
                  description: "For Shell: when it ends by itself. The default is 3600."
                  type: integer
                  minimum: 10
                  maximum: 86400
                holds:
                  description: "For Wipe: what may be erased, as status.contents of a ForecastWipe words it. A retired disk needs none."
                  type: string
                  maxLength: 4096
                paused:
                  description: Holds the operation where it is, and its own backfill with it.
                  type: boolean
                keepData:
                  description: Remove leaves disks and claims as they are, and saves dm-crypt keys.
                  type: boolean
                proposed:
                  description: Set by Spirula on the removal of a node that left the spec, or the replacement of a failed disk.
                  type: boolean
                approved:
                  description: Lets a proposed operation begin.
                  type: boolean
              required:
                - cluster
                - action
                - target
              x-kubernetes-validations:
                - rule: (has(self.proposed) && self.proposed) == (has(oldSelf.proposed) && oldSelf.proposed)
                  message: "proposed cannot be changed: create another OsdOperation"
                - rule: (has(self.keepData) && self.keepData) || !(has(oldSelf.keepData) && oldSelf.keepData)
                  message: keepData cannot be taken back
                - rule: "!(has(self.keepData) && self.keepData) || self.action.endsWith('Remove')"
                  message: keepData is only for Remove
                - rule: "!(self.action in ['Adopt', 'Release']) || !(has(self.target.osds) || has(self.target.device) || (has(self.proposed) && self.proposed))"
                  message: Adopt and Release take a whole node or device set, and are never proposed
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status describes.
                  type: integer
                conditions:
                  description: Ready, Reconciling and Stalled, of which at most one is True. An OsdCluster also has those of health.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                waiting:
                  description: Present whenever Spirula is waiting for something.
                  type: object
                  properties:
                    reason:
                      type: string
                      description: One word that scripts can match.
                    message:
                      type: string
                      description: What is being waited for.
                    next:
                      type: string
                      description: What happens next, or what you can do.
                    since:
                      type: string
                      format: date-time
                      description: When this wait began.
                  required:
                    - reason
                    - message
                    - next
                    - since
                phase:
                  description: Where the operation is.
                  type: string
                  enum:
                    - Pending
                    - Draining
                    - Stopping
                    - Closing
                    - Verifying
                    - Destroying
                    - Wiping
                    - Purging
                    - ReadyForSwap
                    - Provisioning
                    - Filling
                    - Weighting
                    - Working
                    - Starting
                    - Moving
                    - Cancelling
                    - Completed
                    - Cancelled
                    - Refused
                    - Failed
                forecast:
                  description: What was expected before it began.
                  type: object
                  properties:
                    verdict:
                      type: string
                      enum:
                        - Safe
                        - Degraded
                        - CannotDrain
                        - DoesNotFit
                        - TooFewCopies
                      description: Safe and Degraded go ahead, the second only because of acceptDegraded. The others are refusals.
                    message:
                      type: string
                    epoch:
                      type: integer
                      description: Of the OSD map that it was made from.
                    osds:
                      type: array
                      items:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      description: The OSDs that it is about.
                    pgs:
                      type: integer
                      description: PGs that get a copy or shard on another OSD.
                    pgIds:
                      type: array
                      items:
                        type: string
                      description: The first 1,000 of them.
                    bytes:
                      type: integer
                      description: What those copies and shards hold, before any compression.
                    fullest:
                      description: The OSD that is fullest afterwards, among those that these pools use.
                      type: object
                      properties:
                        osd:
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                        percent:
                          type: number
                      required:
                        - osd
                        - percent
                    freePercent:
                      type: number
                      description: How much of those OSDs is free afterwards.
                    unmetPools:
                      type: array
                      items:
                        type: object
                        properties:
                          pool:
                            type: string
                          size:
                            type: integer
                          placeable:
                            type: integer
                          pgs:
                            type: integer
                        required:
                          - pool
                          - size
                          - placeable
                          - pgs
                      description: Pools with PGs for which CRUSH then finds too few OSDs.
                    counted:
                      type: array
                      items:
                        type: string
                      description: The operations under way, which it takes as finished.
                  required:
                    - verdict
                    - message
                    - epoch
                    - osds
                    - pgs
                    - pgIds
                    - bytes
                    - freePercent
                    - unmetPools
                    - counted
                osds:
                  description: The OSDs, as they were when the operation took hold of them.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      uuid:
                        type: string
                      node:
                        description: For a portable OSD, where it last ran.
                        type: string
                      disk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      metadataDisk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      walDisk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      vaultKey:
                        description: The name in Vault of the LUKS key of its claims, if no Secret holds it.
                        type: string
                      claims:
                        type: object
                        properties:
                          data:
                            type: string
                          metadata:
                            type: string
                          wal:
                            type: string
                        required:
                          - data
                      encrypted:
                        type: boolean
                      fate:
                        type: string
                        enum:
                          - SwapData
                          - SwapMetadata
                          - Rebuild
                          - Remove
                          - Keep
                        description: Whether the OSD is removed, is made again on its disks, or gets a new data disk or metadata device.
                      retire:
                        description: The disks that are not to be taken again.
                        type: array
                        items:
                          type: object
                          properties:
                            id:
                              type: string
                              description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                            path:
                              type: string
                              description: Its /dev name when it was last seen.
                            serial:
                              type: string
                            sizeBytes:
                              type: integer
                          required:
                            - id
                            - path
                      crushHost:
                        type: string
                      sizeBytes:
                        type: integer
                      before:
                        type: object
                        properties:
                          up:
                            type: boolean
                          in:
                            type: boolean
                          replicas:
                            type: integer
                          crushWeight:
                            type: number
                          reweight:
                            description: Its override weight, unless that was 0 or 1.
                            type: number
                          destroyed:
                            type: boolean
                        required:
                          - up
                          - in
                          - replicas
                        description: What a cancel restores.
                      outEpoch:
                        description: An OSD map epoch in which it was out. Older PG statistics prove nothing.
                        type: integer
                      keySecret:
                        description: "Under keepData: the Secret that holds its dm-crypt key."
                        type: string
                      wipeBegun:
                        description: A Job may have erased something, so keepData comes too late.
                        type: boolean
                      wipe:
                        type: object
                        properties:
                          state:
                            type: string
                            enum:
                              - Done
                              - Failed
                          message:
                            description: What was left as it is, or why the Job failed.
                            type: string
                          at:
                            type: string
                            format: date-time
                          count:
                            type: integer
                        required:
                          - state
                          - at
                          - count
                      fill:
                        description: The Fill operation that gives its new disk another weight.
                        type: string
                      newUuid:
                        type: string
                      newDisk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                    required:
                      - id
                      - uuid
                      - encrypted
                      - fate
                      - before
                preview:
                  description: "For a forecast or a proposal: the OSDs that it would take."
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      uuid:
                        type: string
                      node:
                        description: For a portable OSD, where it last ran.
                        type: string
                      disk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      metadataDisk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      walDisk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      vaultKey:
                        description: The name in Vault of the LUKS key of its claims, if no Secret holds it.
                        type: string
                      claims:
                        type: object
                        properties:
                          data:
                            type: string
                          metadata:
                            type: string
                          wal:
                            type: string
                        required:
                          - data
                      encrypted:
                        type: boolean
                      fate:
                        type: string
                        enum:
                          - SwapData
                          - SwapMetadata
                          - Rebuild
                          - Remove
                          - Keep
                        description: Whether the OSD is removed, is made again on its disks, or gets a new data disk or metadata device.
                      retire:
                        description: The disks that are not to be taken again.
                        type: array
                        items:
                          type: object
                          properties:
                            id:
                              type: string
                              description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                            path:
                              type: string
                              description: Its /dev name when it was last seen.
                            serial:
                              type: string
                            sizeBytes:
                              type: integer
                          required:
                            - id
                            - path
                      crushHost:
                        type: string
                      sizeBytes:
                        type: integer
                      before:
                        type: object
                        properties:
                          up:
                            type: boolean
                          in:
                            type: boolean
                          replicas:
                            type: integer
                          crushWeight:
                            type: number
                          reweight:
                            description: Its override weight, unless that was 0 or 1.
                            type: number
                          destroyed:
                            type: boolean
                        required:
                          - up
                          - in
                          - replicas
                        description: What a cancel restores.
                      outEpoch:
                        description: An OSD map epoch in which it was out. Older PG statistics prove nothing.
                        type: integer
                      keySecret:
                        description: "Under keepData: the Secret that holds its dm-crypt key."
                        type: string
                      wipeBegun:
                        description: A Job may have erased something, so keepData comes too late.
                        type: boolean
                      wipe:
                        type: object
                        properties:
                          state:
                            type: string
                            enum:
                              - Done
                              - Failed
                          message:
                            description: What was left as it is, or why the Job failed.
                            type: string
                          at:
                            type: string
                            format: date-time
                          count:
                            type: integer
                        required:
                          - state
                          - at
                          - count
                      fill:
                        description: The Fill operation that gives its new disk another weight.
                        type: string
                      newUuid:
                        type: string
                      newDisk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                    required:
                      - id
                      - uuid
                      - encrypted
                      - fate
                      - before
                moves:
                  description: "For Adopt and Release: the OSDs, each with the image that it keeps."
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      uuid:
                        type: string
                      fsid:
                        type: string
                        description: The Ceph cluster that it belongs to.
                      mode:
                        type: string
                        enum:
                          - raw
                          - lvm
                      encrypted:
                        type: boolean
                      deviceClass:
                        type: string
                      location:
                        type: string
                        description: Its CRUSH location, such as "root=default host=n1".
                      initialWeight:
                        type: number
                      primaryAffinity:
                        type: number
                      node:
                        description: Absent for a portable OSD.
                        type: string
                      hostname:
                        description: The node's hostname label.
                        type: string
                      disk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      metadataDisk:
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      databaseBytes:
                        type: integer
                      walDisk:
                        description: The device of its WAL, if another tool gave it one apart from its database.
                        type: object
                        properties:
                          id:
                            type: string
                            description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                          path:
                            type: string
                            description: Its /dev name when it was last seen.
                          serial:
                            type: string
                          sizeBytes:
                            type: integer
                        required:
                          - id
                          - path
                      volumes:
                        description: The mappings of its logical volumes, if another tool named them.
                        type: array
                        items:
                          type: string
                      deviceSet:
                        type: string
                      setIndex:
                        type: integer
                      claims:
                        type: object
                        properties:
                          data:
                            type: string
                          metadata:
                            type: string
                          wal:
                            type: string
                        required:
                          - data
                      vaultKey:
                        description: The name in Vault of the LUKS key of its claims, if no Secret holds it.
                        type: string
                      topology:
                        description: The domain a portable OSD stays in.
                        type: object
                        properties:
                          key:
                            type: string
                          value:
                            type: string
                        required:
                          - key
                          - value
                      image:
                        type: string
                    required:
                      - id
                      - uuid
                      - fsid
                      - mode
                      - encrypted
                      - location
                      - image
                kept:
                  description: "For Fill, Restart, Shell and Reconfigure: the OSDs."
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      uuid:
                        type: string
                      node:
                        type: string
                      weight:
                        description: The CRUSH weight that it is to get.
                        type: number
                      weightBefore:
                        description: "For Fill: the CRUSH weight that it had."
                        type: number
                      upFrom:
                        description: The epoch of its last boot before the operation, if it was up.
                        type: integer
                    required:
                      - id
                      - uuid
                copy:
                  description: "For CopyAndRemove: how far the copy has come."
                  type: object
                  properties:
                    disk:
                      description: The disk that spec.with named when it was first seen.
                      type: object
                      properties:
                        id:
                          type: string
                          description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                        path:
                          type: string
                          description: Its /dev name when it was last seen.
                        serial:
                          type: string
                        sizeBytes:
                          type: integer
                      required:
                        - id
                        - path
                    successors:
                      description: The new OSDs.
                      type: array
                      items:
                        type: object
                        properties:
                          id:
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                          uuid:
                            type: string
                          node:
                            type: string
                          weight:
                            description: The CRUSH weight that it is to get.
                            type: number
                          weightBefore:
                            description: "For Fill: the CRUSH weight that it had."
                            type: number
                          upFrom:
                            description: The epoch of its last boot before the operation, if it was up.
                            type: integer
                        required:
                          - id
                          - uuid
                    outcome:
                      description: Drained means that an old disk died too early.
                      type: string
                      enum:
                        - Copied
                        - Drained
                    fill:
                      description: The Fill operation that uses the rest of larger disks.
                      type: string
                change:
                  description: "For Reconfigure: what is to change."
                  type: object
                  properties:
                    database:
                      description: Where its database is to be, and how large.
                      type: object
                      properties:
                        disk:
                          description: Its metadata device. Without one, the database moves onto the data disk.
                          type: object
                          properties:
                            id:
                              type: string
                              description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                            path:
                              type: string
                              description: Its /dev name when it was last seen.
                            serial:
                              type: string
                            sizeBytes:
                              type: integer
                          required:
                            - id
                            - path
                        bytes:
                          type: integer
                        overwrite:
                          description: The device is written even if it does not read as empty.
                          type: boolean
                        localVolumes:
                          description: PersistentVolumes whose paths may lead to the device.
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                              path:
                                type: string
                            required:
                              - name
                              - path
                    grow:
                      description: Its disk has been enlarged.
                      type: object
                      properties:
                        diskBytes:
                          type: integer
                        osds:
                          type: integer
                          description: How many OSDs share the disk.
                      required:
                        - diskBytes
                        - osds
                    deviceClass:
                      type: string
                changed:
                  description: "For Reconfigure: what its Job has done."
                  type: object
                  properties:
                    database:
                      description: Where the database is now, if that has changed.
                      type: object
                      properties:
                        disk:
                          type: object
                          properties:
                            id:
                              type: string
                              description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                            path:
                              type: string
                              description: Its /dev name when it was last seen.
                            serial:
                              type: string
                            sizeBytes:
                              type: integer
                          required:
                            - id
                            - path
                        bytes:
                          type: integer
                    grown:
                      type: boolean
                    error:
                      description: Why the Job stopped early.
                      type: string
                pod:
                  description: "For Shell: the pod to run commands in, once it is ready."
                  type: string
                disk:
                  description: "For Wipe: the disk."
                  type: object
                  properties:
                    id:
                      type: string
                      description: "What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached."
                    path:
                      type: string
                      description: Its /dev name when it was last seen.
                    serial:
                      type: string
                    sizeBytes:
                      type: integer
                  required:
                    - id
                    - path
                contents:
                  description: "For Wipe: what was read on the disk."
                  type: object
                  properties:
                    holds:
                      type: string
                      description: What is on the disk, in words.
                    osds:
                      type: array
                      items:
                        type: string
                      description: The uuids of the OSDs whose labels or volumes are on it.
                    onlyCeph:
                      type: boolean
                      description: It holds nothing but what is left of those OSDs.
                  required:
                    - holds
                    - osds
                    - onlyCeph
                steps:
                  description: Each phase entered, with its time and its grounds.
                  type: array
                  items:
                    type: object
                    properties:
                      phase:
                        type: string
                        enum:
                          - Pending
                          - Draining
                          - Stopping
                          - Closing
                          - Verifying
                          - Destroying
                          - Wiping
                          - Purging
                          - ReadyForSwap
                          - Provisioning
                          - Filling
                          - Weighting
                          - Working
                          - Starting
                          - Moving
                          - Cancelling
                          - Completed
                          - Cancelled
                          - Refused
                          - Failed
                      at:
                        type: string
                        format: date-time
                      message:
                        type: string
                    required:
                      - phase
                      - at
                      - message
                published:
                  description: How many of the steps the bus has acknowledged.
                  type: integer
                progress:
                  description: "While draining: the PGs and bytes that have yet to move."
                  type: object
                  properties:
                    pgsLeft:
                      type: integer
                    bytesLeft:
                      type: integer
                    bytesTotal:
                      type: integer
                    movedAt:
                      description: When either last fell.
                      type: string
                      format: date-time
                    finishAt:
                      description: An estimate, from the rate so far.
                      type: string
                      format: date-time
                  required:
                    - pgsLeft
                steering:
                  description: "Set while pg-upmap entries decide which PGs move: under a pace, a window, a pause or a copy."
                  type: string
                  enum:
                    - Pinning
                    - Pinned
                    - Redirecting
                steeredAt:
                  description: When it began to write those entries.
                  type: string
                  format: date-time
                heldPgs:
                  description: The PGs that its OSDs may have held. Each must report that it has left them before they are stopped.
                  type: array
                  items:
                    type: string
                pinned:
                  description: The PGs that it has given a pg-upmap entry.
                  type: array
                  items:
                    type: string
                unpinned:
                  description: The last PGs whose entries it has removed.
                  type: array
                  items:
                    type: string
                redirected:
                  description: The PGs that it has given a pg-upmap-items entry, so that they stay where they are.
                  type: array
                  items:
                    type: string
                choosesPgs:
                  description: "For Fill: it chooses the PGs of the new OSDs, because CRUSH would also move data between the old ones."
                  type: boolean
                pinning:
                  description: Those of the pinned or redirected PGs whose entries Ceph has not yet confirmed. They are sent again.
                  type: array
                  items:
                    type: string
                holdsBackfill:
                  description: It has set Ceph's norebalance flag while it writes pg-upmap entries, and will unset it.
                  type: boolean
                holdsBalancer:
                  description: It has switched Ceph's balancer off until Ceph agrees to the destroy, and will switch it on again.
                  type: boolean
                cryptClose:
                  description: Written by crypt-close.
                  type: object
                  properties:
                    state:
                      type: string
                      enum:
                        - Running
                        - Closed
                        - Withdrawn
                    failures:
                      type: integer
                    message:
                      type: string
                    failedAt:
                      type: string
                      format: date-time
                  required:
                    - state
                cancelRefused:
                  description: Why a cancel was not honoured.
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadplacements.spirula.dev
spec:
  group: spirula.dev
  scope: Namespaced
  names:
    kind: WorkloadPlacement
    plural: workloadplacements
    singular: workloadplacement
    categories:
      - spirula
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Keeps workloads of its namespace on a set of nodes. Deleting it restores the earlier values.
          required:
            - spec
          properties:
            spec:
              type: object
              properties:
                rules:
                  minItems: 1
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      workloads:
                        minItems: 1
                        maxItems: 64
                        type: array
                        items:
                          type: object
                          properties:
                            kind:
                              description: By default, any of the three.
                              type: string
                              enum:
                                - Deployment
                                - StatefulSet
                                - DaemonSet
                            names:
                              description: Any of these names, each matched whole.
                              minItems: 1
                              maxItems: 64
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 253
                            labels:
                              description: All of these labels, on the workload itself.
                              type: object
                              additionalProperties:
                                type: string
                              minProperties: 1
                            optional:
                              description: It is skipped with a note if it is absent or cannot move.
                              type: boolean
                          x-kubernetes-validations:
                            - rule: has(self.names) || has(self.labels)
                              message: set names or labels
                        description: In this namespace, by names or labels.
                      to:
                        type: object
                        properties:
                          role:
                            type: string
                            enum:
                              - control-plane
                              - worker
                          roleLabel:
                            description: The label that marks the role, if not the usual one.
                            type: string
                            minLength: 1
                            maxLength: 317
                          labels:
                            description: Labels that a node must have.
                            type: object
                            additionalProperties:
                              type: string
                            minProperties: 1
                          tolerations:
                            description: Added to those of the workloads.
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                value:
                                  type: string
                                effect:
                                  type: string
                                tolerationSeconds:
                                  type: integer
                        x-kubernetes-validations:
                          - rule: has(self.role) || has(self.labels)
                            message: set role or labels
                          - rule: has(self.role) || !has(self.roleLabel)
                            message: roleLabel needs role
                        description: The nodes, by role or labels.
                    required:
                      - workloads
                      - to
                  description: These workloads, on those nodes.
                owners:
                  description: Rows that come before those of the built-in table of owners.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      workloads:
                        type: object
                        properties:
                          kind:
                            description: By default, any of the three.
                            type: string
                            enum:
                              - Deployment
                              - StatefulSet
                              - DaemonSet
                          names:
                            description: Any of these names, each matched whole.
                            minItems: 1
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 253
                          labels:
                            description: All of these labels, on the workload itself.
                            type: object
                            additionalProperties:
                              type: string
                            minProperties: 1
                          optional:
                            description: It is skipped with a note if it is absent or cannot move.
                            type: boolean
                        x-kubernetes-validations:
                          - rule: has(self.names) || has(self.labels)
                            message: set names or labels
                      field:
                        description: The resource through which they are placed.
                        type: object
                        properties:
                          apiVersion:
                            type: string
                            minLength: 1
                            maxLength: 253
                            pattern: ^[a-z0-9][-a-z0-9.]*\/[a-z0-9]+$
                            description: As group/version.
                          kind:
                            type: string
                            minLength: 1
                            maxLength: 253
                          plural:
                            type: string
                            maxLength: 63
                            pattern: ^[a-z][-a-z0-9]*$
                          clusterScoped:
                            type: boolean
                          name:
                            description: By default the one in the workload's owner references, or the only one.
                            type: string
                            minLength: 1
                            maxLength: 253
                          path:
                            type: string
                            minLength: 1
                            maxLength: 253
                            pattern: ^spec(\.[-\w]+)*$
                            description: Where it keeps placement, such as spec.infra.
                          style:
                            description: Pod (the default) has affinity and tolerations there, Rook has nodeAffinity.
                            type: string
                            enum:
                              - Pod
                              - Rook
                          inherits:
                            description: Setting it replaces a node affinity from elsewhere, which is copied in.
                            type: boolean
                        required:
                          - apiVersion
                          - kind
                          - plural
                          - path
                      operators:
                        description: The Deployment to stop while they are patched.
                        minItems: 1
                        maxItems: 8
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 253
                    required:
                      - workloads
                    x-kubernetes-validations:
                      - rule: has(self.field) || has(self.operators)
                        message: set field or operators
                deadlineSeconds:
                  description: A move that takes longer is rolled back. The default is 600.
                  type: integer
                  minimum: 1
                  maximum: 86400
                attempt:
                  description: Change it to try again after a rollback or a revert.
                  type: integer
                dryRun:
                  description: Checks, and fills status.preview. Nothing is changed.
                  type: boolean
              required:
                - rules
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status describes.
                  type: integer
                conditions:
                  description: Ready, Reconciling and Stalled, of which at most one is True. An OsdCluster also has those of health.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                waiting:
                  description: Present whenever Spirula is waiting for something.
                  type: object
                  properties:
                    reason:
                      type: string
                      description: One word that scripts can match.
                    message:
                      type: string
                      description: What is being waited for.
                    next:
                      type: string
                      description: What happens next, or what you can do.
                    since:
                      type: string
                      format: date-time
                      description: When this wait began.
                  required:
                    - reason
                    - message
                    - next
                    - since
                steps:
                  description: What was last decided and done, with times.
                  type: array
                  items:
                    type: object
                    properties:
                      reason:
                        type: string
                      at:
                        type: string
                        format: date-time
                      message:
                        type: string
                      warning:
                        type: boolean
                    required:
                      - reason
                      - at
                      - message
                published:
                  description: How many of the steps the bus has acknowledged.
                  type: integer
                phase:
                  description: Where it is.
                  type: string
                  enum:
                    - Checking
                    - Previewed
                    - Moving
                    - Placed
                    - RollingBack
                    - RolledBack
                    - Restoring
                phaseSince:
                  type: string
                  format: date-time
                planned:
                  description: A digest of the rules and owners that the phase is about.
                  type: string
                workloads:
                  description: Each workload, with its owner and its result.
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        type: string
                        enum:
                          - Deployment
                          - StatefulSet
                          - DaemonSet
                      name:
                        type: string
                      result:
                        type: string
                        enum:
                          - Pending
                          - Moved
                          - Absent
                          - Skipped
                          - Refused
                          - InGit
                          - Reverted
                          - RolledBack
                      message:
                        type: string
                      owner:
                        description: The field that places it, as in status.changes.
                        type: string
                      note:
                        type: string
                      nodes:
                        description: Where it is to run.
                        type: array
                        items:
                          type: object
                          properties:
                            matchExpressions:
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                    enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                      - Gt
                                      - Lt
                                  values:
                                    type: array
                                    items:
                                      type: string
                                required:
                                  - key
                                  - operator
                            matchFields:
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                    enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                      - Gt
                                      - Lt
                                  values:
                                    type: array
                                    items:
                                      type: string
                                required:
                                  - key
                                  - operator
                    required:
                      - name
                      - result
                changes:
                  description: Each field that is changed, with its earlier value.
                  type: array
                  items:
                    type: object
                    properties:
                      field:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                            minLength: 1
                            maxLength: 253
                          kind:
                            type: string
                            minLength: 1
                            maxLength: 253
                          plural:
                            type: string
                            maxLength: 63
                            pattern: ^[a-z][-a-z0-9]*$
                          namespace:
                            type: string
                          name:
                            type: string
                          uid:
                            type: string
                          entry:
                            description: "In a ClusterServiceVersion: the Deployment at which the path begins."
                            type: string
                          path:
                            type: string
                          style:
                            type: string
                            enum:
                              - Pod
                              - Rook
                        required:
                          - apiVersion
                          - kind
                          - plural
                          - namespace
                          - name
                          - uid
                          - path
                          - style
                      before:
                        type: object
                        properties:
                          nodeAffinity:
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                type: object
                                properties:
                                  nodeSelectorTerms:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                        matchFields:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                required:
                                  - nodeSelectorTerms
                              preferredDuringSchedulingIgnoredDuringExecution:
                                type: array
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                          tolerations:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                value:
                                  type: string
                                effect:
                                  type: string
                                tolerationSeconds:
                                  type: integer
                        description: What it held before this placement, and holds again after it.
                      from:
                        type: object
                        properties:
                          nodeAffinity:
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                type: object
                                properties:
                                  nodeSelectorTerms:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                        matchFields:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                required:
                                  - nodeSelectorTerms
                              preferredDuringSchedulingIgnoredDuringExecution:
                                type: array
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                          tolerations:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                value:
                                  type: string
                                effect:
                                  type: string
                                tolerationSeconds:
                                  type: integer
                        description: What it held before this attempt, and holds again after a rollback.
                      after:
                        type: object
                        properties:
                          nodeAffinity:
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                type: object
                                properties:
                                  nodeSelectorTerms:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                        matchFields:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                required:
                                  - nodeSelectorTerms
                              preferredDuringSchedulingIgnoredDuringExecution:
                                type: array
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                          tolerations:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                value:
                                  type: string
                                effect:
                                  type: string
                                tolerationSeconds:
                                  type: integer
                      added:
                        description: The tolerations that are there only for the move.
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            value:
                              type: string
                            effect:
                              type: string
                            tolerationSeconds:
                              type: integer
                      inherited:
                        type: object
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: object
                            properties:
                              nodeSelectorTerms:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                            enum:
                                              - In
                                              - NotIn
                                              - Exists
                                              - DoesNotExist
                                              - Gt
                                              - Lt
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                          - key
                                          - operator
                                    matchFields:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                            enum:
                                              - In
                                              - NotIn
                                              - Exists
                                              - DoesNotExist
                                              - Gt
                                              - Lt
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                          - key
                                          - operator
                            required:
                              - nodeSelectorTerms
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                      depth:
                        type: integer
                        description: How much of the path existed before.
                      operator:
                        description: The Deployment that is stopped for it.
                        type: string
                      gitOps:
                        description: The tool that owns the object. Spirula then does not patch it.
                        type: string
                      patch:
                        type: string
                        description: The change as a JSON patch.
                      appliedAt:
                        type: string
                        format: date-time
                    required:
                      - field
                      - before
                      - from
                      - after
                      - depth
                      - patch
                preview:
                  description: "Under dryRun: the changes that would be made."
                  type: array
                  items:
                    type: object
                    properties:
                      field:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                            minLength: 1
                            maxLength: 253
                          kind:
                            type: string
                            minLength: 1
                            maxLength: 253
                          plural:
                            type: string
                            maxLength: 63
                            pattern: ^[a-z][-a-z0-9]*$
                          namespace:
                            type: string
                          name:
                            type: string
                          uid:
                            type: string
                          entry:
                            description: "In a ClusterServiceVersion: the Deployment at which the path begins."
                            type: string
                          path:
                            type: string
                          style:
                            type: string
                            enum:
                              - Pod
                              - Rook
                        required:
                          - apiVersion
                          - kind
                          - plural
                          - namespace
                          - name
                          - uid
                          - path
                          - style
                      before:
                        type: object
                        properties:
                          nodeAffinity:
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                type: object
                                properties:
                                  nodeSelectorTerms:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                        matchFields:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                required:
                                  - nodeSelectorTerms
                              preferredDuringSchedulingIgnoredDuringExecution:
                                type: array
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                          tolerations:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                value:
                                  type: string
                                effect:
                                  type: string
                                tolerationSeconds:
                                  type: integer
                        description: What it held before this placement, and holds again after it.
                      from:
                        type: object
                        properties:
                          nodeAffinity:
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                type: object
                                properties:
                                  nodeSelectorTerms:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                        matchFields:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                required:
                                  - nodeSelectorTerms
                              preferredDuringSchedulingIgnoredDuringExecution:
                                type: array
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                          tolerations:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                value:
                                  type: string
                                effect:
                                  type: string
                                tolerationSeconds:
                                  type: integer
                        description: What it held before this attempt, and holds again after a rollback.
                      after:
                        type: object
                        properties:
                          nodeAffinity:
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                type: object
                                properties:
                                  nodeSelectorTerms:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                        matchFields:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                  - Gt
                                                  - Lt
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                              - key
                                              - operator
                                required:
                                  - nodeSelectorTerms
                              preferredDuringSchedulingIgnoredDuringExecution:
                                type: array
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                          tolerations:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                value:
                                  type: string
                                effect:
                                  type: string
                                tolerationSeconds:
                                  type: integer
                      added:
                        description: The tolerations that are there only for the move.
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            value:
                              type: string
                            effect:
                              type: string
                            tolerationSeconds:
                              type: integer
                      inherited:
                        type: object
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: object
                            properties:
                              nodeSelectorTerms:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                            enum:
                                              - In
                                              - NotIn
                                              - Exists
                                              - DoesNotExist
                                              - Gt
                                              - Lt
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                          - key
                                          - operator
                                    matchFields:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                            enum:
                                              - In
                                              - NotIn
                                              - Exists
                                              - DoesNotExist
                                              - Gt
                                              - Lt
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                          - key
                                          - operator
                            required:
                              - nodeSelectorTerms
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                      depth:
                        type: integer
                        description: How much of the path existed before.
                      operator:
                        description: The Deployment that is stopped for it.
                        type: string
                      gitOps:
                        description: The tool that owns the object. Spirula then does not patch it.
                        type: string
                      patch:
                        type: string
                        description: The change as a JSON patch.
                      appliedAt:
                        type: string
                        format: date-time
                    required:
                      - field
                      - before
                      - from
                      - after
                      - depth
                      - patch
                failure:
                  description: Why the last attempt was rolled back.
                  type: object
                  properties:
                    reason:
                      type: string
                    message:
                      type: string
                  required:
                    - reason
                    - message
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeevacuations.spirula.dev
spec:
  group: spirula.dev
  scope: Namespaced
  names:
    kind: NodeEvacuation
    plural: nodeevacuations
    singular: nodeevacuation
    categories:
      - spirula
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Node
          type: string
          jsonPath: .spec.node
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Fences a dead node in Ceph, and moves its RBD workloads elsewhere.
          required:
            - spec
          properties:
            spec:
              type: object
              properties:
                cluster:
                  type: string
                  maxLength: 40
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "cannot be changed: create another NodeEvacuation"
                  description: The OsdCluster, in this namespace, in whose Ceph to fence it.
                node:
                  type: string
                  minLength: 1
                  maxLength: 253
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "cannot be changed: create another NodeEvacuation"
                  description: The dead node.
                addresses:
                  description: Addresses of the node that its Node does not list, such as that on a storage network.
                  maxItems: 16
                  type: array
                  items:
                    type: string
                    maxLength: 45
                    x-kubernetes-validations:
                      - rule: isIP(self)
                        message: must be one IP address
                confirmed:
                  description: Your word that the node is off, or that every volume is detached from it.
                  type: string
                  enum:
                    - PoweredOff
                    - Detached
                restore:
                  description: Lifts the fence once the node has rebooted. Deleting this does the same.
                  type: boolean
                dryRun:
                  description: Checks, and says what would be done. Nothing is changed.
                  type: boolean
              required:
                - cluster
                - node
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status describes.
                  type: integer
                conditions:
                  description: Ready, Reconciling and Stalled, of which at most one is True. An OsdCluster also has those of health.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                waiting:
                  description: Present whenever Spirula is waiting for something.
                  type: object
                  properties:
                    reason:
                      type: string
                      description: One word that scripts can match.
                    message:
                      type: string
                      description: What is being waited for.
                    next:
                      type: string
                      description: What happens next, or what you can do.
                    since:
                      type: string
                      format: date-time
                      description: When this wait began.
                  required:
                    - reason
                    - message
                    - next
                    - since
                steps:
                  description: What was last decided and done, with times.
                  type: array
                  items:
                    type: object
                    properties:
                      reason:
                        type: string
                      at:
                        type: string
                        format: date-time
                      message:
                        type: string
                      warning:
                        type: boolean
                    required:
                      - reason
                      - at
                      - message
                published:
                  description: How many of the steps the bus has acknowledged.
                  type: integer
                phase:
                  description: Where it is.
                  type: string
                  enum:
                    - Fencing
                    - Fenced
                    - Restoring
                    - Restored
                    - Refused
                    - Previewed
                bootId:
                  description: The boot that is fenced.
                  type: string
                addresses:
                  description: The addresses on Ceph's blocklist.
                  type: array
                  items:
                    type: string
                writers:
                  description: The node's RBD clients, which are on the blocklist too.
                  type: array
                  items:
                    type: object
                    properties:
                      volume:
                        type: string
                        description: A PersistentVolume.
                      client:
                        type: string
                        description: The address and nonce by which Ceph knew the node's client of it.
                      kernel:
                        type: boolean
                        description: The client is Linux's RBD driver, and not rbd-nbd.
                      pods:
                        type: array
                        items:
                          type: string
                        description: The uids of the pods that are known to write through that client.
                    required:
                      - volume
                      - client
                      - kernel
                      - pods
                epoch:
                  description: An OSD map epoch that has them all.
                  type: integer
                outOfService:
                  description: It has set the out-of-service taint, and will take it off.
                  type: boolean
                returned:
                  description: The node has reported in since it got that taint, which therefore no longer confirms that it is off.
                  type: boolean
                moved:
                  description: The pods that it moved, or would move.
                  type: array
                  items:
                    type: string
                volumes:
                  description: Their PersistentVolumes, which it detaches from the node.
                  type: array
                  items:
                    type: string
                held:
                  description: The pods that move only once it is confirmed.
                  type: array
                  items:
                    type: string
                holds:
                  description: The same pods, each with the reason.
                  type: array
                  items:
                    type: object
                    properties:
                      pod:
                        type: string
                        description: Its namespace and name.
                      why:
                        type: string
                        description: Why the fence may not stop its writes.
                    required:
                      - pod
                      - why
                proposal:
                  description: The OsdOperation that proposes to remove its OSDs.
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: servicecanaries.spirula.dev
spec:
  group: spirula.dev
  scope: Namespaced
  names:
    kind: ServiceCanary
    plural: servicecanaries
    singular: servicecanary
    categories:
      - spirula
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Image
          type: string
          jsonPath: .spec.image
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Weight
          type: integer
          jsonPath: .status.weight
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Tries an image of one of Spirula's services on part of its work. It lives in the services' namespace.
          required:
            - spec
          properties:
            spec:
              type: object
              properties:
                service:
                  type: string
                  enum:
                    - watcher
                    - provisioner
                    - health-monitor
                    - remover
                    - crypt-close
                    - rescheduler
                    - rook-migrator
                    - maintainer
                  description: The service, after which it must be named.
                image:
                  type: string
                  maxLength: 512
                  pattern: ^\S+$
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "cannot be changed: delete it, and start another"
                  description: The image to try.
                steps:
                  default:
                    - 10
                    - 50
                    - 100
                  description: The percentage of keys that it gets in each step, rising.
                  x-kubernetes-validations:
                    - rule: self.isSorted()
                      message: must rise
                  minItems: 1
                  maxItems: 10
                  type: array
                  items:
                    type: integer
                    minimum: 1
                    maximum: 100
                shadow:
                  default: false
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "cannot be changed: delete it, and start another"
                  description: It only decides, on stable's facts, and can write nothing.
                  type: boolean
                replicas:
                  default: 1
                  description: Its pods. Read once, at the start.
                  type: integer
                  minimum: 1
                  maximum: 20
                limits:
                  default: {}
                  description: What it is judged by.
                  type: object
                  properties:
                    stepSeconds:
                      default: 120
                      description: The least time in each step.
                      type: integer
                      minimum: 1
                    minPasses:
                      default: 20
                      description: The least work that it must have done in each step.
                      type: integer
                      minimum: 1
                    errorPercent:
                      default: 5
                      description: How far its share of failed passes may exceed stable's.
                      type: integer
                      minimum: 0
                      maximum: 100
                    latencyRatio:
                      default: 3
                      description: How many times as long as stable's its passes may take.
                      type: number
                      minimum: 1
                    startSeconds:
                      default: 120
                      description: How long a pod may take to become ready.
                      type: integer
                      minimum: 1
                promote:
                  description: Skips the remaining steps, once it runs and nothing speaks against it.
                  type: boolean
                abort:
                  description: Rolls it back.
                  type: boolean
              required:
                - service
                - image
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status describes.
                  type: integer
                conditions:
                  description: Ready, Reconciling and Stalled, of which at most one is True. An OsdCluster also has those of health.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                waiting:
                  description: Present whenever Spirula is waiting for something.
                  type: object
                  properties:
                    reason:
                      type: string
                      description: One word that scripts can match.
                    message:
                      type: string
                      description: What is being waited for.
                    next:
                      type: string
                      description: What happens next, or what you can do.
                    since:
                      type: string
                      format: date-time
                      description: When this wait began.
                  required:
                    - reason
                    - message
                    - next
                    - since
                steps:
                  description: What was last decided and done, with times.
                  type: array
                  items:
                    type: object
                    properties:
                      reason:
                        type: string
                      at:
                        type: string
                        format: date-time
                      message:
                        type: string
                      warning:
                        type: boolean
                    required:
                      - reason
                      - at
                      - message
                published:
                  description: How many of the steps the bus has acknowledged.
                  type: integer
                phase:
                  description: Where it is.
                  type: string
                  enum:
                    - Starting
                    - Running
                    - Promoting
                    - Promoted
                    - RolledBack
                    - Refused
                since:
                  description: When that phase, or its last step, began.
                  type: string
                  format: date-time
                weight:
                  description: The percentage of keys that it has now.
                  type: integer
                weights:
                  description: Each step so far.
                  type: array
                  items:
                    type: object
                    properties:
                      percent:
                        type: integer
                      since:
                        type: string
                        format: date-time
                    required:
                      - percent
                      - since
                previousImage:
                  description: Stable's image when it began.
                  type: string
                stable:
                  description: Stable's work since it began.
                  type: object
                  properties:
                    passes:
                      type: integer
                    errors:
                      type: integer
                    meanMs:
                      type: integer
                  required:
                    - passes
                    - errors
                    - meanMs
                canary:
                  description: Its own. For a shadow, a pass is a decision.
                  type: object
                  properties:
                    passes:
                      type: integer
                    errors:
                      type: integer
                    meanMs:
                      type: integer
                  required:
                    - passes
                    - errors
                    - meanMs
                unserved:
                  description: Present while hints wait for it and it finishes none.
                  type: object
                  properties:
                    since:
                      type: string
                      format: date-time
                    passes:
                      type: integer
                  required:
                    - since
                    - passes
                differences:
                  description: Decisions in which the shadow differed.
                  type: integer
                unshared:
                  description: Decisions whose facts were too large to send to the shadow.
                  type: integer
                examples:
                  description: The last few differences.
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                      stable:
                        type: string
                      shadow:
                        type: string
                      at:
                        type: string
                        format: date-time
                    required:
                      - key
                      - stable
                      - shadow
                      - at
                verdict:
                  description: Why it was promoted, rolled back or refused, in one word.
                  type: string
          x-kubernetes-validations:
            - rule: self.metadata.name == self.spec.service
              message: the name must be that of the service
