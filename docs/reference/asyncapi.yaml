# Written by "npm run generate".
asyncapi: 3.0.0
info:
  title: Spirula
  version: 0.1.0
  description: The messages on NATS. Readers must ignore fields that they do not know.
channels:
  events:
    address: spirula.events.{cluster}.{subject}.{verb}
    description: What was decided and done, as CloudEvents in the stream SPIRULA_EVENTS. Any number of taps can read it.
    parameters:
      cluster:
        description: The OsdCluster, or _ for an event that is about none.
      subject:
        description: cluster, node, osd, operation, placement, canary, service, change, decision or act.
      verb:
        description: What happened. For a decision, which rule made it. For an act, kubernetes or ceph.
    messages:
      events:
        contentType: application/cloudevents+json
        payload:
          $schema: http://json-schema.org/draft-07/schema#
          type: object
          properties:
            specversion:
              type: string
              const: "1.0"
            id:
              type: string
            source:
              type: string
            type:
              type: string
            subject:
              type: string
            time:
              type: string
            traceparent:
              description: W3C Trace Context. A request's trace id is its uid.
              type: string
            data:
              type: object
              properties:
                namespace:
                  type: string
                cluster:
                  type: string
                message:
                  type: string
                version:
                  type: string
                operation:
                  type: string
                action:
                  type: string
                osds:
                  type: array
                  items:
                    type: number
                node:
                  type: string
                osd:
                  type: number
                uuid:
                  type: string
                requester:
                  description: The Kubernetes user who asked, "spirula", or "unnamed".
                  type: string
                track:
                  type: string
                facts:
                  description: What a decision was made on, in outline.
                step:
                  description: What was decided.
                act:
                  description: The request to Kubernetes, or the command to Ceph.
                error:
                  description: Why an act failed. After a timeout it may have been carried out.
                  type: string
              required:
                - namespace
                - cluster
                - message
                - version
          required:
            - specversion
            - id
            - source
            - type
            - subject
            - time
            - data
  hints:
    address: spirula.work.{service}.{track}.{kind}.{namespace}.{name}
    description: '"Look at this key", in the work queue SPIRULA_WORK. It carries no facts. The name may have dots.'
    parameters:
      service:
        enum:
          - provisioner
          - health-monitor
          - remover
          - crypt-close
          - rescheduler
          - rook-migrator
          - maintainer
          - canary-controller
      track:
        enum:
          - stable
          - canary
      kind:
        enum:
          - cluster
          - sets
          - node
          - operation
          - history
          - update
          - budget
          - health
          - placement
          - evacuation
          - clients
          - canary
      namespace: {}
      name: {}
    messages:
      hints:
        contentType: application/json
        payload:
          $schema: http://json-schema.org/draft-07/schema#
          type: object
          properties:
            kind:
              type: string
              enum:
                - cluster
                - sets
                - node
                - operation
                - history
                - update
                - budget
                - health
                - placement
                - evacuation
                - clients
                - canary
            namespace:
              type: string
              pattern: ^[a-z0-9-]{1,63}$
            name:
              type: string
              pattern: ^[a-z0-9-]+(\.[a-z0-9-]+)*$
          required:
            - kind
            - namespace
            - name
  shadows:
    address: spirula.shadow.{service}
    description: Stable's decisions, for a shadow to make again, as gzipped JSON. They are not stored.
    parameters:
      service:
        enum:
          - provisioner
          - health-monitor
          - remover
          - crypt-close
          - rescheduler
          - rook-migrator
          - maintainer
          - canary-controller
    messages:
      shadows:
        contentType: application/gzip
        payload:
          $schema: http://json-schema.org/draft-07/schema#
          type: object
          properties:
            canary:
              type: string
            key:
              type: object
              properties:
                kind:
                  type: string
                  enum:
                    - cluster
                    - sets
                    - node
                    - operation
                    - history
                    - update
                    - budget
                    - health
                    - placement
                    - evacuation
                    - clients
                    - canary
                namespace:
                  type: string
                  pattern: ^[a-z0-9-]{1,63}$
                name:
                  type: string
                  pattern: ^[a-z0-9-]+(\.[a-z0-9-]+)*$
              required:
                - kind
                - namespace
                - name
            decider:
              type: string
            facts:
              type: string
              description: The decider's arguments, in devalue's encoding.
            step:
              type: string
              description: What stable decided, likewise.
          required:
            - canary
            - key
            - decider
            - facts
            - step
operations:
  events:
    action: send
    channel:
      $ref: "#/channels/events"
  hints:
    action: send
    channel:
      $ref: "#/channels/hints"
  shadows:
    action: send
    channel:
      $ref: "#/channels/shadows"
