# SPDX-License-Identifier: MIT
# Judges a report against $truth, the lines that truth.h describes. It gives a line that starts with
# "wrong" for each false figure, and one that starts with "short" for each count that is too low.

def tally:
	map(select(.[4]) | .[3:] | map(tonumber / 1e6)) as $times
	| (map(.[2]) | group_by(.) | map({ key: .[0], value: length }) | from_entries) as $counts
	| { stage: .[0][0], stream: .[0][1], entered: (($counts.in // 0) - ($counts.none // 0)),
		left: ($counts.out // 0), drops: ($counts.drop // 0), doubts: ($counts.doubt // 0),
		least: ($times | map(.[0])), most: ($times | map(.[1])) };

def rows: .pipeline_profiles[] | .module_profiles[] | (.module_name | gsub(".*/|[ #][0-9]+$"; "")) as $stage
	| .process_profiles[] | select(.process_name != "PROBE") | .stream_profiles[] | .stage = $stage;
def total(figure): map(figure // 0) | add // 0;
# The tracer turns a counter into time, and so may be a little off.
def exceeds($limit): . != null and $limit != null and . > $limit * 1.001 + 0.02;

def judge($rows):
	"\(.stage) of \(.stream)" as $name | . as $true
	| ($rows | total(.completed)) as $completed | ($rows | total(.dropped)) as $dropped
	| ($rows | map(select(.timed > 0))) as $timed | ($timed | total(.timed)) as $count
	| (if $completed > .entered - .drops or $dropped > .drops + .doubts then "wrong"
		elif $completed < .left - $slack or $dropped < .drops - $slack then "short" else empty end
		| "\(.): \($name) has \($completed) frames and \($dropped) drops, of \($true.left) and \($true.drops)"),
	(select($count > 0) | ($timed | map(.minimum_latency) | min) as $minimum
		| ($timed | map(.maximum_latency) | max) as $maximum
		| ($timed | total(.latency * .timed)) as $sum
		# A frame that was inside at a kill may have ended unknown to the program.
		| select(.entered == (.most | length) + .drops + .doubts)
		| select((.least | min | exceeds($minimum)) or ($maximum | exceeds($true.most | max))
			or (.least | sort[:$count] | add | exceeds($sum))
			or ($sum | exceeds($true.most | sort[-$count:] | add)))
		| "wrong: \($name) took \($minimum) to \($maximum) ms, \($sum) in all, where the truth is"
			+ " \(.least | min) to \(.most | max), \(.least | add) to \(.most | add) in all");

[rows] as $rows
| [$truth | split("\n")[] | split(" ") | select(length > 2 and .[1] != "all")] | group_by(.[:2]) | map(tally)
| . as $tallies | map(.stage) as $stages
| (.[] | . as $true | judge($rows | map(select(.stage == $true.stage and .stream_name == $true.stream)))),
	# Nothing is lost but what the program drops itself.
	($rows[] | select(.dropped > 0 and (.stage | IN($stages[]) | not))
		| "wrong: \(.stage) of \(.stream_name) has \(.dropped) drops, for \(.losses | map(.cause))"),
	# Frames whose stream could not be told are no more than those that are missing from the others.
	($stages | unique[] as $stage | ($rows | map(select(.stage == $stage))) as $all
		| ($tallies | map(select(.stage == $stage))) as $true
		| select(($all | total(.completed)) > ($true | total(.entered - .drops))
			or ($all | total(.dropped)) > ($true | total(.drops + .doubts)))
		| "wrong: \($stage) has too many frames or drops in its streams \($all | map(.stream_name))")
