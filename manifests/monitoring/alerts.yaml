groups:
  - name: nodefit
    rules:
      - alert: NodefitNodeStalled
        expr: nodefit_node_stalled == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} cannot be sized without help; see kubectl get nrb -o wide."
      - alert: NodefitNodeNotSized
        expr: nodefit_node_ready == 0 unless nodefit_node_stalled == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} is still waiting for its size; see kubectl get nrb -o wide."
      - alert: NodefitDriftKeepsReturning
        expr: increase(nodefit_drift_repairs_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "Something keeps changing the limits of node {{ $labels.node }}."
      - alert: NodefitPoolStalled
        expr: nodefit_pool_stalled == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} needs help; see kubectl get pools -A -o wide."
      - alert: NodefitPoolLacksWorkers
        expr: nodefit_pool_ready_replicas < nodefit_pool_replicas unless nodefit_pool_stalled == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} is still waiting for workers; see kubectl get machines.nodefit.dev -A -o wide."
      - alert: NodefitHasNoLeader
        expr: absent(leader_election_master_status{name="nodefit"} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No nodefit replica leads, so drift is not repaired and new nodes are not sized.
