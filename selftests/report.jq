# SPDX-License-Identifier: MIT
# Ways into `report --format json`. Each is an error when there is nothing to find.

def one(found; $what): [found] | if length == 1 then .[0] else error("\(length) of \($what)") end;

def modules: .pipeline_profiles[].module_profiles[];
def stages: modules.process_profiles[];
def stage($name): one(modules | select(.module_name == $name).process_profiles[]; $name);
def stage($name; $process):
	one(modules | select(.module_name == $name).process_profiles[]
		| select(.process_name == $process); $name);
def overall: one(.pipeline_profiles[].overall_profile | values; "OVERALL");
def stream($name): one(.stream_profiles[] | select(.stream_name == $name); $name);
def lost($cause): [.losses[] | select(.cause == $cause).frames] | add // 0;
def lost_packets($cause): [.losses[] | select(.cause == $cause).packets] | add // 0;
def bottleneck: one(.pipeline_profiles[]; "pipelines").bottleneck.module_name;
def between($low; $high):
	if . != null and . >= $low and . <= $high then true else "\(.) is not in \($low)..\($high)" end;
