# SPDX-License-Identifier: MIT
# For `promtool test rules`. The board "good" has no trouble, and "bad" has every kind.
rule_files: [../../dist/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 30s
    input_series:
      - {series: 'stagetrace_latency_seconds_bucket{instance="good",process="OVERALL",le="0.5"}', values: 0+900x40}
      - {series: 'stagetrace_latency_seconds_bucket{instance="good",process="OVERALL",le="1"}', values: 0+900x40}
      - {series: 'stagetrace_latency_seconds_bucket{instance="good",process="OVERALL",le="+Inf"}', values: 0+900x40}
      - {series: 'stagetrace_frames_completed_total{instance="good",process="OVERALL"}', values: 0+900x40}
      - {series: 'stagetrace_frames_dropped_total{instance="good",process="OVERALL"}', values: 0+50x40}
      - {series: 'stagetrace_frames_late_total{instance="good",process="OVERALL"}', values: 0+50x40}
      - {series: 'stagetrace_lost_events_total{instance="good"}', values: 7+0x40}
      - {series: 'stagetrace_blind_seconds_total{instance="good"}', values: 20+0x40}
      - {series: 'stagetrace_processes{instance="good"}', values: 1+0x40}
      - {series: 'stagetrace_finding{instance="good",kind="healthy"}', values: 1+0x40}
      - {series: 'stagetrace_finding{instance="good",kind="drops",cause="rate"}', values: 1+0x40}
      - {series: 'up{instance="good",job="stagetrace"}', values: 1+0x40}

      - {series: 'stagetrace_latency_seconds_bucket{instance="bad",process="OVERALL",le="0.5"}', values: 0+800x40}
      - {series: 'stagetrace_latency_seconds_bucket{instance="bad",process="OVERALL",le="1"}', values: 0+900x40}
      - {series: 'stagetrace_latency_seconds_bucket{instance="bad",process="OVERALL",le="+Inf"}', values: 0+900x40}
      - {series: 'stagetrace_frames_completed_total{instance="bad",process="OVERALL"}', values: 0+900x20 18000+0x19}
      - {series: 'stagetrace_frames_dropped_total{instance="bad",process="OVERALL"}', values: 0+50x40}
      - {series: 'stagetrace_frames_late_total{instance="bad",process="OVERALL"}', values: 0+0x40}
      - {series: 'stagetrace_lost_events_total{instance="bad"}', values: 0+1x40}
      - {series: 'stagetrace_blind_seconds_total{instance="bad"}', values: 0+20x40}
      - {series: 'stagetrace_processes{instance="bad"}', values: 0+0x40}
      - {series: 'stagetrace_finding{instance="bad",kind="stall",cause="hung"}', values: 1+0x40}
      - {series: 'up{instance="bad",job="stagetrace"}', values: 0+0x40}
    promql_expr_test:
      - expr: count by (instance) (count by (instance, alertname) (ALERTS{alertstate="firing"}))
        eval_time: 19m
        exp_samples: [{labels: '{instance="bad"}', value: 8}]
