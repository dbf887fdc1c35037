rule_files: [../../manifests/monitoring/alerts.yaml]
tests:
  - name: each alert fires for its own cause, and only after its delay
    interval: 1m
    input_series:
      - {series: 'nodefit_node_stalled{node="stuck"}', values: 1x20}
      - {series: 'nodefit_node_ready{node="stuck"}', values: 0x20}
      - {series: 'nodefit_node_stalled{node="blocked"}', values: 0x20}
      - {series: 'nodefit_node_ready{node="blocked"}', values: 0x20}
      - {series: 'nodefit_node_ready{node="fine"}', values: 1x20}
      - {series: 'nodefit_drift_repairs_total{node="fought"}', values: 0+1x20}
      - {series: 'nodefit_drift_repairs_total{node="fine"}', values: 0x10 1x10}
      - {series: 'nodefit_pool_stalled{pool="stuck"}', values: 1x20}
      - {series: 'nodefit_pool_replicas{pool="stuck"}', values: 2x20}
      - {series: 'nodefit_pool_ready_replicas{pool="stuck"}', values: 1x20}
      - {series: 'nodefit_pool_replicas{pool="slow"}', values: 2x20}
      - {series: 'nodefit_pool_ready_replicas{pool="slow"}', values: 1x20}
      - {series: 'nodefit_pool_replicas{pool="fine"}', values: 2x20}
      - {series: 'nodefit_pool_ready_replicas{pool="fine"}', values: 2x20}
      - {series: 'leader_election_master_status{name="nodefit"}', values: 1x10 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: NodefitNodeStalled}
      - {eval_time: 14m, alertname: NodefitNodeNotSized}
      - {eval_time: 12m, alertname: NodefitHasNoLeader}
      - eval_time: 20m
        alertname: NodefitNodeStalled
        exp_alerts:
          - exp_labels: {severity: warning, node: stuck}
            exp_annotations: {summary: Node stuck cannot be sized without help; see kubectl get nrb -o wide.}
      - eval_time: 20m
        alertname: NodefitNodeNotSized
        exp_alerts:
          - exp_labels: {severity: warning, node: blocked}
            exp_annotations: {summary: Node blocked is still waiting for its size; see kubectl get nrb -o wide.}
      - eval_time: 20m
        alertname: NodefitDriftKeepsReturning
        exp_alerts:
          - exp_labels: {severity: warning, node: fought}
            exp_annotations: {summary: Something keeps changing the limits of node fought.}
      - {eval_time: 14m, alertname: NodefitPoolLacksWorkers}
      - eval_time: 20m
        alertname: NodefitPoolStalled
        exp_alerts:
          - exp_labels: {severity: warning, pool: stuck}
            exp_annotations: {summary: Pool stuck needs help; see kubectl get pools -A -o wide.}
      - eval_time: 20m
        alertname: NodefitPoolLacksWorkers
        exp_alerts:
          - exp_labels: {severity: warning, pool: slow}
            exp_annotations:
              summary: Pool slow is still waiting for workers; see kubectl get machines.nodefit.dev -A -o wide.
      - eval_time: 20m
        alertname: NodefitHasNoLeader
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No nodefit replica leads, so drift is not repaired and new nodes are not sized.
