#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Metrics, as Debian's Prometheus and promtool see them.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/shop.sh"

need_prometheus() {
	type apt-get >/dev/null || skip "needs apt, to fetch Prometheus"
	PATH=$("$ROOT/tools/prometheus"):$PATH
}

get() {
	curl --noproxy '*' -sS --max-time 15 "$@"
}

test_the_figures_are_the_known_ones_and_promtool_accepts_any_name() {
	need_prometheus
	touch slow drop
	DOOR=$'a"b\\c\nd\xff\e' stagetrace record --no-dump --sample memory --metrics-file m.prom -- "$SHOP" 20 100 5
	promtool check metrics <m.prom
	grep -Fq 'stream="a\"b\\c\nd\\xff\\x1b"' m.prom
	expect_equal "$(metric m.prom events_total)" $((20 * EVENTS_A_TICK + 1))
	expect_equal "$(metric m.prom 'frames_completed_total.*"track".*"cam7"')" 20
	expect_equal "$(metric m.prom frames_dropped_total) $(metric m.prom frames_in_flight)" '1 0'
	expect_equal "$(metric m.prom 'latency_seconds_sum.*"detect"')" 0.175
	expect_equal "$(grep -E '"detect".*le="(0.003|0.005|0.075|0.1|\+Inf)"' m.prom | awk '{ print $NF }' | xargs)" '0 19 19 20 20'
	expect_equal "$(find . -name '*.stg')" ''
}

test_busy_seconds_and_counts_agree_with_the_report() {
	stagetrace record -o run.stg --metrics-file m.prom -- "$SHOP" 20 100
	report run.stg
	expect_json report.json "stage(\"detect\") | .completed / .capacity_fps - $(metric m.prom 'busy.*"detect"')
		| between(-1e-6; 1e-6)"
}

test_stream_labels_are_bounded_and_no_frame_is_missing_from_them() {
	stagetrace record --no-dump --metrics-file m.prom --metrics-streams 10 -- "$BIN/reconnect" 2000
	expect_equal "$(grep -c '^stagetrace_frames_completed_total' m.prom)" 11
	expect_equal "$(metric m.prom 'frames_completed_total')" $((2000 * 20 - 250))
	expect_equal "$(metric m.prom 'frames_dropped_total') $(metric m.prom 'frames_late_total')" '250 0'
}

test_only_a_file_of_metrics_is_replaced_without_force() {
	echo precious >m.prom
	expect_refusal 1 'm.prom exists: give --force' --no-dump --metrics-file m.prom
	expect_refusal 1 'cannot write no/m.prom' --no-dump --metrics-file no/m.prom
	stagetrace record --no-dump --force --metrics-file m.prom -- "$SHOP" 1 100
	stagetrace record --no-dump --metrics-file m.prom -- "$SHOP" 2 100
	expect_equal "$(metric m.prom events_total)" $((2 * EVENTS_A_TICK))
}

test_only_listening_needs_libmicrohttpd() {
	touch libmicrohttpd.so.12
	LD_LIBRARY_PATH=$PWD stagetrace record --no-dump --metrics-file m.prom -- "$SHOP" 1 100
	expect_equal "$(metric m.prom events_total)" "$EVENTS_A_TICK"
	LD_LIBRARY_PATH=$PWD expect_refusal 1 'needs libmicrohttpd; install it' --metrics-listen :9464
}

test_it_listens_on_loopback_and_stuck_scrapers_cost_no_event() {
	local port stuck

	port=$(free_port)
	start_shop 500 -o run.stg --metrics-listen ":$port"
	grep -q "0100007F:$(printf %04X "$port") 00000000:0000 0A" /proc/net/tcp
	expect_refusal 1 "cannot listen on :$port: Address already in use" --metrics-listen ":$port"
	for _ in {1..8}; do
		exec {stuck}<>"/dev/tcp/127.0.0.1/$port"
		printf 'GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n' >&$stuck
		exec {stuck}<>"/dev/tcp/127.0.0.1/$port"
		printf 'GET /met' >&$stuck
	done
	sleep 0.5
	get -D head "http://127.0.0.1:$port/metrics" >m.prom
	expect_match head 'Content-Type: text/plain; version=0.0.4'
	metric_reaches m.prom 'frames_in_flight' 48
	expect_equal "$(get -o /dev/null -w '%{http_code}' "http://127.0.0.1:$port/")" 404
	expect_equal "$(get -o /dev/null -w '%{http_code}' -d a "http://127.0.0.1:$port/metrics")" 405
	stop_shop
	report run.stg
	expect_json report.json "[.events, .lost_events] == [$TICKS * $EVENTS_A_TICK, 0]"
}

# query PORT EXPRESSION: into answer.json.
query() {
	get "http://127.0.0.1:$1/api/v1/query" --data-urlencode "query=$2" >answer.json 2>/dev/null
}

has_two_boards() {
	query "$1" 'count(rate(stagetrace_events_total[1m]) > 0)' && grep -Fq '"2"]' answer.json
}

# One board takes 4 ms and the other 45, so the fleet's p99 is in the bucket from 40 to 50 ms.
test_prometheus_scrapes_two_recorders_and_answers_for_the_fleet() {
	local ports=() latency port expression

	need_prometheus
	trap 'touch stop; tap_cleanup' EXIT
	for latency in 4 45; do
		ports+=("$(free_port)")
		rm -f ready
		stagetrace record --no-dump --metrics-listen ":${ports[-1]}" -- "$SHOP" 0 30 $latency &>/dev/null &
		wait_until test -e ready
	done
	cat >prometheus.yml <<-END
		global: {scrape_interval: 500ms}
		rule_files: ["$ROOT/dist/alerts.yml"]
		scrape_configs:
		- job_name: stagetrace
		  static_configs: [{targets: ["127.0.0.1:${ports[0]}", "127.0.0.1:${ports[1]}"]}]
	END
	port=$(free_port)
	prometheus --config.file=prometheus.yml --storage.tsdb.path=data \
		--web.listen-address="127.0.0.1:$port" &>prometheus.log &
	(wait_until has_two_boards "$port") || wait_until has_two_boards "$port"
	query "$port" 'histogram_quantile(0.99, sum by (le) (rate(stagetrace_latency_seconds_bucket{process="OVERALL"}[1m])))'
	expect_json answer.json '.data.result[0].value[1] | tonumber | between(0.04; 0.05)'

	# shellcheck disable=SC2016 # Grafana's variables
	jq -r '.panels[].targets[].expr' "$ROOT/dist/dashboard.json" |
		sed 's/\$__rate_interval/1m/g; s/\$instance\|\$pipeline/.*/g' >expressions
	while read -r expression; do
		query "$port" "$expression"
		expect_json answer.json '.status == "success"'
		[[ $expression == *stagetrace_sample* ]] || expect_json answer.json '.data.result != []'
	done <expressions
}

test_the_alerts_fire_on_trouble_and_not_otherwise() {
	need_prometheus
	promtool test rules "$HERE/alerts.yml"
}

tap_main "$@"
