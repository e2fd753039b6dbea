{{- if .Values.admissionPolicies.enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: spirula-own-node
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [spirula.dev], apiVersions: ['*'], operations: [UPDATE], resources: [osdnodes/status] }
  matchConditions:
    - name: agent
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:spirula-agent$')
  validations:
    - expression: >-
        has(request.userInfo.extra) && 'authentication.kubernetes.io/node-name' in request.userInfo.extra &&
        oldObject.spec.node in request.userInfo.extra['authentication.kubernetes.io/node-name']
      message: An agent may write only the status of the node that it runs on.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: spirula-requester
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [spirula.dev]
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [osdoperations, workloadplacements, nodeevacuations, servicecanaries]
  variables:
    - name: now
      expression: object.metadata.?annotations[?'spirula.dev/requester'].orValue('')
    - name: before
      expression: "oldObject == null ? '' : oldObject.metadata.?annotations[?'spirula.dev/requester'].orValue('')"
  validations:
    - expression: variables.now in ['', variables.before] || variables.now == request.userInfo.username
      messageExpression: "'The annotation spirula.dev/requester can only be left as it is, or set to your own name, ' + request.userInfo.username + '.'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: spirula-changed-by
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [spirula.dev], apiVersions: ['*'], operations: [UPDATE], resources: ['*'] }
  variables:
    - name: claim
      expression: object.metadata.?annotations[?'spirula.dev/changed-by'].orValue('')
    - name: prefix
      expression: string(object.metadata.generation) + ' '
  validations:
    # Only a claim that is made together with the generation that it names is ever believed, so any other does no harm.
    - expression: >-
        object.metadata.generation == oldObject.metadata.generation ||
        variables.claim == oldObject.metadata.?annotations[?'spirula.dev/changed-by'].orValue('') ||
        !variables.claim.startsWith(variables.prefix) || variables.claim == variables.prefix + request.userInfo.username
      message: The annotation spirula.dev/changed-by names another user as the author of this change. Leave it out.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: spirula-credentials
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [secrets] }
  matchConditions:
    - name: credentials
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:spirula-credentials'
  validations:
    # Kubernetes would fill a Secret of another type with the token of any account in the namespace.
    - expression: >-
        object.metadata.name in ['spirula-nats-users', 'spirula-nats-tls', 'spirula-webhook', 'spirula-audit-key'] &&
        object.type in ['Opaque', 'kubernetes.io/tls']
      message: The credentials service may create only the Secrets of Spirula's chart.
      reason: Forbidden
{{- range list "spirula-own-node" "spirula-requester" "spirula-changed-by" "spirula-credentials" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
