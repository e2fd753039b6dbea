# Teaches Argo CD the health of Spirula's resources:
#   kubectl patch configmap argocd-cm -n argocd --patch-file examples/gitops/argocd-health.yaml
# If argocd-cm has the key resource.customizations already, add this entry to it by hand.
data:
  resource.customizations: |
    spirula.dev/*:
      health.lua: |
        local healthOf = { Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded" }
        local status = obj.status or {}
        if status.observedGeneration == obj.metadata.generation then
          for _, condition in ipairs(status.conditions or {}) do
            if condition.status == "True" and healthOf[condition.type] then
              return { status = healthOf[condition.type], message = condition.message }
            end
          end
        end
        return { status = "Progressing", message = "Spirula has not answered this spec yet." }
