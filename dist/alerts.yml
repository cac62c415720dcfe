# SPDX-License-Identifier: MIT
# Prometheus rules. They expect the job to be named stagetrace. Set the latency to your own budget.
groups:
  - name: stagetrace
    rules:
      - alert: PipelineHasAFault
        expr: stagetrace_finding{kind=~"stall|bottleneck|waste|drops|latency|stream", cause!="rate"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} ({{ $labels.cause }}) at {{ $labels.pipeline }}/{{ $labels.module }} on {{ $labels.instance }} {{ $labels.stream }}"

      - alert: FramesAreLate
        expr: |
          histogram_quantile(0.99, sum by (instance, pipeline, stream, le)
            (rate(stagetrace_latency_seconds_bucket{process="OVERALL"}[5m]))) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "1% of the frames of {{ $labels.stream }} on {{ $labels.instance }} take over 500 ms"

      - alert: FramesAreDropped
        expr: |
          (rate(stagetrace_frames_dropped_total[5m]) - rate(stagetrace_frames_late_total[5m]))
            > 0.01 * rate(stagetrace_frames_completed_total[5m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.module }}/{{ $labels.process }} on {{ $labels.instance }} drops over 1% of {{ $labels.stream }}"

      - alert: StreamHasStalled
        expr: |
          sum by (instance, pipeline, stream) (rate(stagetrace_frames_completed_total{process="OVERALL"}[2m])) == 0
            and sum by (instance, pipeline, stream) (rate(stagetrace_frames_completed_total{process="OVERALL"}[1h])) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No frame of {{ $labels.stream }} gets through {{ $labels.pipeline }} on {{ $labels.instance }}"

      - alert: NothingIsTraced
        expr: stagetrace_processes == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No followed program is running on {{ $labels.instance }}"

      - alert: TracerLosesEvents
        expr: increase(stagetrace_lost_events_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "stagetrace on {{ $labels.instance }} loses events: {{ $labels.cause }}"

      - alert: TracerIsBlind
        expr: increase(stagetrace_blind_seconds_total[10m]) > 6
        labels: {severity: warning}
        annotations:
          summary: "stagetrace on {{ $labels.instance }} has its probes out for over 1% of the time: see --probe-rate"

      - alert: TracerIsDown
        expr: up{job="stagetrace"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "stagetrace on {{ $labels.instance }} does not answer"
