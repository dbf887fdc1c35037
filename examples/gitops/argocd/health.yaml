# kubectl --namespace argocd patch configmap argocd-cm --patch-file examples/gitops/argocd/health.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd}
data:
  resource.customizations.health.nodefit.dev_NodeResourceProfile: |
    if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "waiting for nodefit"}
    end
    local conditions = {}
    for _, condition in ipairs(obj.status.conditions) do
      conditions[condition.type] = condition
    end
    local status = "Progressing"
    if conditions.Ready.status == "True" then
      status = "Healthy"
    elseif conditions.Stalled.status == "True" then
      status = "Degraded"
    elseif conditions.Ready.reason == "Suspended" then
      status = "Suspended"
    end
    return {status = status, message = conditions.Ready.message}
  # Without this, the sync waves between the two Applications do not wait for each other.
  resource.customizations.health.argoproj.io_Application: |
    local health = (obj.status or {}).health or {}
    return {status = health.status or "Progressing", message = health.message}
