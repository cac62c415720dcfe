# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # pick sets variables by name, also for the caller
# "draw SEED" prints a script that records one trial, and sets:
#
#   family, fault  what was drawn
#   truth          a regular expression for "KIND CAUSE MODULE STREAM", with "-" for null
#
# The truth follows from what is planted and from the meaning of each finding in the manual. It gives
# a choice only where both answers are true. Times are in microseconds.

LENGTH=4
COSTLY_FILTER='geq=lum=X*sin(Y)*cos(X+N)'
ROLES=(detect track blur label scale embed count)

# between VARIABLE LOW HIGH. Bash's own RANDOM differs from version to version.
between() {
	state=$(((state * 1103515245 + 12345) % 2147483648))
	printf -v "$1" %d $(($2 + (state >> 12) % ($3 - $2 + 1)))
}

# pick VARIABLE CHOICE...
pick() {
	local index

	between index 2 $#
	printf -v "$1" %s "${!index}"
}

# chance PERCENT
chance() {
	local roll

	between roll 1 100
	((roll <= $1))
}

# percent VARIABLE LOW HIGH WHOLE
percent() {
	between "$1" "$2" "$3"
	printf -v "$1" %d $((${!1} * $4 / 100))
}

# draw_streams CHOICE...: how many, their rate, and the one that a fault may strike.
draw_streams() {
	pick streams "$@"
	if ((streams > 6)); then pick fps 10 12 15; else pick fps 15 20 25 30; fi
	period=$((1000000 / fps))
	between victim 0 $((streams - 1))
}

# plant KIND PLACE BUDGET: for the programs of fault.h. BUDGET is the time that a frame may take there.
plant() {
	local size onset=0

	percent size 150 300 "$3"
	if [[ $1 =~ hang|spin|stop|cross ]] || { [[ ! $1 =~ drift|lag|warmup ]] && chance 25; }; then
		between onset 800 1600
	fi
	[[ $1 != drop ]] || between size 2 8
	[[ $1 != drift ]] || percent size 125 160 "$3"
	[[ ! $1 =~ lag|warmup ]] || between size 450000 850000
	planted="$1 $2 $size $((onset * 1000))"
}

# expect_stage_fault MODULE STREAM: for the faults that fault_work() acts out.
expect_stage_fault() {
	case $fault in
	slow | probe | program) truth="bottleneck blocked $1 $2" ;;
	# On a busy machine it also waits for a CPU, and that may take longer.
	burn) truth="bottleneck (cpu|cpu_wait) $1 $2" ;;
	quota | heat) truth="bottleneck throttled $1 $2" ;;
	hang | spin) truth="stall hung $1 $2" ;;
	held) truth="bottleneck lock $1 $2" ;;
	cross | gcross) truth="stall deadlock $1 $2" ;;
	lock) truth="bottleneck (lock|shared) $1 -" ;;
	drop) truth="drops program $1 $2" ;;
	esac
}

# plant_throttling PLACE BUDGET: a stage that computes, and what keeps it from doing that fast enough.
plant_throttling() {
	local size share

	if [[ $fault == heat ]]; then
		pick share 40 50 60
		echo "heat $share"
		plant burn "$@"
		return
	fi
	# With a CPU to itself it would keep up.
	percent size 30 45 "$2"
	between share 10 15
	planted="burn $1 $size 0"
	echo "quota $share"
}

# Sets "line" to the source of stream $1, up to its raw pictures.
gstreamer_source() {
	local format=video/x-raw,format=I420,width=32,height=32,framerate=$fps/1 latency=100
	local film="videotestsrc is-live=true" strike='' protocol

	# One camera may be meant to be slower than the others.
	[[ $(($1 == victim))$fault != 1mixed ]] || format=${format/framerate=*/framerate=5/1}
	if [[ $(($1 == victim))$fault == 1keyframe ]]; then
		between latency $((fps * 28 / 10)) $((fps * 35 / 10))
		echo "send 'camera name=sender ! $format ! x264enc tune=zerolatency threads=1 key-int-max=$latency option-string=scenecut=0 ! rtph264pay config-interval=-1'"
		line="udpsrc name=cam$1 address=127.0.0.1 port=0 caps=application/x-rtp,media=video,clock-rate=90000,encoding-name=H264"
		line+=" ! rtpjitterbuffer latency=50 ! rtph264depay name=odd1 ! h264parse name=odd2 ! avdec_h264 name=odd3 max-threads=1"
		return
	fi
	case $source in
	camera) line="camera name=cam$1 ! $format" ;;
	live) line="$film name=cam$1 ! $format" ;;
	stored)
		line="videotestsrc name=cam$1 ! $format"
		[[ $fault == seeks ]] || return 0
		echo "film 20 $fps 320x240 libx264 -preset ultrafast -g 9999"
		line="filesrc name=cam$1 location=in.mkv ! matroskademux ! h264parse ! avdec_h264 name=odd max-threads=1"
		;;
	rtsp)
		pick protocol tcp udp
		case $(($1 == victim))$fault in
		1lose | 1delay) strike=:$fault protocol=udp ;;
		1jitter) between latency 600 1500 ;;
		1stop) film="$film num-buffers=$fps ! $format ! all. appsrc is-live=true format=time ! all. concat name=all" ;;
		esac
		served+=("'cam$1$strike=$film ! $format ! jpegenc ! rtpjpegpay name=pay0 mtu=400'")
		line="rtspsrc name=cam$1 location=rtsp://127.0.0.1:\$port/cam$1 protocols=$protocol latency=$latency"
		line+=" ! rtpjpegdepay ! jpegdec"
		;;
	esac
}

# Adds to "line" the element that is the fault, if it is one and belongs at place $1 of the victim.
gstreamer_insert() {
	local size

	case $1:$fault in
	"$spot:drop")
		between size 15 40
		line+=" ! identity name=odd drop-probability=0.$size"
		;;
	"$spot:hold")
		between size 500 900
		line+=" ! queue name=odd min-threshold-time=${size}000000 max-size-time=0"
		;;
	"$spot:backlog") line+=" ! queue name=odd max-size-time=0 ! work name=screen refresh=$period" ;;
	end:pool)
		between buffers 2 4
		line+=" ! work name=odd pool=$buffers"
		;;
	end:recorder)
		between size $((fps * 8 / 10)) $((fps * 3 / 2))
		line+=" ! x264enc tune=zerolatency threads=1 key-int-max=$size option-string=scenecut=0 ! h264parse"
		;;
	0:rate) line+=" ! videorate name=odd drop-only=true ! video/x-raw,framerate=$((fps * 2 / 3))/1" ;;
	0:repeats)
		between size 4 8
		line+=" ! videorate name=odd ! video/x-raw,framerate=$((fps * size))/1 ! work cost=$((period / 2))"
		;;
	end:discards) line+=" ! work cost=$((period * 3 / 2)) ! videorate name=odd drop-only=true ! video/x-raw,framerate=2/1" ;;
	end:lookahead)
		between size $((fps / 2)) "$fps"
		line+=" ! x264enc name=odd speed-preset=veryfast threads=1 rc-lookahead=$size"
		;;
	end:deadlock) line+=" ! tee name=fork ! queue max-size-buffers=5 ! fakesink fork. ! queue ! x264enc name=odd threads=1" ;;
	end:preroll) line+=" ! tee name=fork ! queue leaky=downstream ! fakesink fork. ! queue leaky=downstream ! valve name=odd drop=true" ;;
	esac
}

# Sets "join" and "source" to what the fault can happen in.
gstreamer_shape() {
	pick source camera camera live rtsp
	pick join none none compositor funnel matroskamux gather
	case $fault in
	lose | delay | jitter) source=rtsp ;;
	dim | drift | partner | backlog | pool | recorder | keyframe) source=camera ;;
	mixed | quota) pick source camera live ;;
	stop) pick source camera camera rtsp ;;
	paced | deadlock | seeks) source=stored ;;
	preroll | repeats | discards | rate) pick source camera live ;;
	slow | probe) ! chance 20 || source=stored ;;
	esac
	case $fault in
	none | slow | burn | hang | spin | stop | probe | lock | held | dim | heat) ;;
	partner) pick join matroskamux gather ;;
	*) join=none ;;
	esac
	if [[ $source == stored ]]; then
		draw_streams 1
	elif [[ $source == rtsp ]]; then
		draw_streams 1 2 2 3 4 4 6 8
	else
		draw_streams 1 1 2 3 4 4 6 8 12 16
	fi
	[[ ! $fault =~ lock|partner|mixed ]] || [[ $fault == deadlock ]] || ((streams > 1)) || draw_streams 2 3 4
	[[ $fault != quota ]] || draw_streams 1 1 2
	((streams > 1)) || join=none
}

# Adds stream $1 to "lines".
gstreamer_stream() {
	local stage cost line

	gstreamer_source "$1"
	for ((stage = 0; stage < depth; stage++)); do
		(($1 != victim)) || gstreamer_insert $stage
		percent cost 4 10 "$period"
		[[ $fault != seeks ]] || cost=100
		line+="${queues[stage]} ! work name=${ROLES[role + stage]}$1 cost=$cost"
	done
	(($1 != victim)) || gstreamer_insert end
	[[ -z $preview ]] || line+=" ! tee name=tee$1 ! queue ! fakesink name=view$1 async=false tee$1. ! queue"
	case $join:$(($1 == victim))$fault in
	none:1program) line+=" ! appsink name=take sync=false max-buffers=4 drop=$leaks" ;;
	none:1pool) line+=" ! appsink name=take sync=false enable-last-sample=false" ;;
	none:1recorder) line+=" ! splitmuxsink name=recorder location=part%d.mp4 max-size-time=2000000000" ;;
	none:*) line+=" ! fakesink name=out$1 $sink" ;;
	gather:*) line+=" ! queue ! join.sink_$1 split.src_$1 ! queue ! fakesink name=out$1 async=false" ;;
	matroskamux:*) line+=" ! queue ! join.video_$1" ;;
	*) line+=" ! queue ! join.sink_$1" ;;
	esac
	lines+=("$line")
}

gstreamer_plant() {
	local place=${ROLES[role + spot]}$victim camera=cam$victim stream="(-|cam$victim)" budget=$period

	if [[ $join != none && $fault =~ slow|burn|hang|probe ]] && chance 40; then
		place=net stream=- budget=$shared
	fi
	case $fault in
	slow | burn | hang | spin | probe | held | cross | gcross) plant "$fault" "$place" "$budget" ;;
	quota | heat) plant_throttling "$place" "$budget" ;;
	pool) plant keep program $((period * buffers)) ;;
	keyframe) planted="none $camera 0 0" ;;
	partner) plant lag "$camera" 0 ;;
	backlog) plant warmup screen 0 ;;
	seeks) planted="seek out0 $period 0" ;;
	lock)
		plant lock "${ROLES[role + spot]}*" $((period / streams))
		place="${ROLES[role + spot]}[0-9]+"
		;;
	program) plant slow program "$period" && place=program ;;
	stop | dim | drift) plant "$fault" "$camera" "$period" ;;
	drop) place=odd ;;
	esac
	expect_stage_fault "$place" "$stream"
	case $fault in
	stop) truth="stall starved $camera $stream" ;;
	dim) truth="bottleneck source $camera $stream" ;;
	drift) truth="latency drift $camera $stream" ;;
	lose) truth="drops network $camera $stream" ;;
	delay) truth="drops late ($camera|rtpjitterbuffer[0-9]+) $stream" ;;
	jitter) truth="latency buffering ($camera|rtpjitterbuffer[0-9]+) $stream" ;;
	hold) truth="latency buffering odd $stream" ;;
	lookahead) truth="latency lookahead odd $stream" ;;
	rate) truth="drops rate odd $stream" ;;
	repeats) truth="waste repeats odd $stream" ;;
	discards) truth="waste discarded odd $stream" ;;
	deadlock) truth="stall deadlock (odd|fork) $stream" ;;
	preroll) truth="stall preroll odd $stream" ;;
	pool) truth="bottleneck pool program $stream" ;;
	keyframe) truth="stall keyframe odd[1-3] $stream" ;;
	partner) truth="latency partner join .*" ;;
	backlog) truth="latency backlog odd $stream" ;;
	recorder) truth="latency buffering queue_video $stream" ;;
	seeks) truth="waste seeks odd $stream" ;;
	paced) truth="paced clock out0 $stream" ;;
	esac
}

draw_gstreamer() {
	local source join depth role spot stage queues=() preview='' sink=async=false leaks shared i
	local buffers
	local lines=() served=()

	pick fault none none none none none none slow slow slow slow burn hang hang hang stop stop dim dim lock probe \
		program drop lose delay jitter hold lookahead rate repeats discards deadlock preroll paced drift \
		mixed recorder pool held cross gcross spin quota heat keyframe partner backlog seeks
	gstreamer_shape
	between depth 1 3
	between role 0 4
	between spot 0 $((depth - 1))
	pick leaks true false
	for ((stage = 0; stage < depth; stage++)); do
		pick "queues[$stage]" '' ' ! queue' ' ! queue max-size-buffers=8' ' ! queue max-size-buffers=8 leaky=downstream'
		# A file would run through a leaky queue at full speed, which is a second fault.
		[[ $source != stored ]] || queues[stage]=${queues[stage]% leaky*}
		# A short queue in front of a sink that holds frames back would be a second fault too.
		[[ ! $fault =~ drift|jitter|partner ]] || queues[stage]=' ! queue max-size-time=0'
	done
	! chance 25 || [[ $fault =~ deadlock|preroll|lookahead|discards|pool|recorder|seeks ]] || preview=1
	case $fault in
	paced | drift | jitter) sink+=" sync=true" ;;
	deadlock | preroll | seeks) sink='' ;;
	esac
	shared=$period
	[[ $join != funnel ]] || shared=$((period / streams))
	[[ $join != matroskamux ]] || shared=$((period / streams))
	case $join in
	none) ;;
	gather) lines=("gather name=join ! queue max-size-buffers=4 ! work name=net cost=$((shared / 5)) ! scatter name=split") ;;
	# The stages before the mixer declare no latency, so it has to be told how long to wait.
	compositor) join+=" latency=200000000" ;;&
	*) lines=("$join name=join ! queue max-size-buffers=32 ! work name=net cost=$((shared / 10)) ! fakesink name=out async=false") ;;
	esac
	for ((i = 0; i < streams; i++)); do
		gstreamer_stream $i
	done
	gstreamer_plant
	((${#served[@]} == 0)) || echo "serve ${served[*]}"
	printf '%s' "record \"\$programs/launch\" $LENGTH '$planted'"
	printf ' \\\n\t"%s"' "${lines[@]}"
	echo
}

draw_library() {
	local depth role spot stage workers threads cost full stages=() place budget

	pick fault none none slow slow slow burn hang hang stop drop lock hog held cross quota heat
	draw_streams 1 2 3 4 4 6 8 12 16
	[[ $fault != lock && $fault != hog ]] || draw_streams 4 6 8
	[[ $fault != quota ]] || draw_streams 1 2
	between depth 2 4
	between role 0 3
	between spot 0 $((depth - 1))
	threads=$streams
	for ((stage = 0; stage < depth; stage++)); do
		pick workers 0 1 1 2 4
		((stage != spot)) || case $fault in
		burn | hog | held | quota | heat) workers=1 ;;
		lock) pick workers 2 4 ;;
		esac
		((workers == 0)) || threads=$workers
		percent cost 4 10 $((period * (threads < streams ? threads : streams) / streams))
		pick full wait drop
		stages+=("${ROLES[role + stage]}:$cost:$workers:$full")
		((stage != spot)) || place=${ROLES[role + stage]} budget=$((period * threads / streams))
	done
	case $fault in
	none) ;;
	stop) plant stop "cam$victim" "$period" && truth="stall starved capture (cam$victim$( ((streams > 1)) || echo '|-'))" ;;
	hog) plant hog "$place" "$period" && truth="stream hogs $place cam0" ;;
	lock) plant lock "$place" $((period / streams)) ;;
	quota | heat) plant_throttling "$place" "$budget" ;;
	*) plant "$fault" "$place" "$budget" ;;
	esac
	expect_stage_fault "$place" "(-$( ((streams > 1)) || echo '|cam0'))"
	echo "record \"\$programs/marked\" $LENGTH '$planted' $streams $period ${stages[*]}"
}

draw_ffmpeg() {
	local inputs=() filter codec output='-f matroska out.mkv' reader='read' stream i size

	pick fault none none none stop dim slow hang burn lookahead discards probing seeks
	draw_streams 1 1 1 2 3 4 9
	[[ ! $fault =~ burn|discards|probing|seeks ]] || draw_streams 1
	pick filter null hflip scale=32:24 hflip,negate
	pick codec mpeg4 'mjpeg -strict -1' 'libx264 -preset ultrafast -tune zerolatency'
	((victim == 0)) || reader+=" $((victim + 1))"
	stream="(-|cam$victim#0)"
	case $fault in
	stop) plant stop "cam$victim" "$period" && truth="stall starved $reader $stream" ;;
	dim) plant dim "cam$victim" "$period" && truth="bottleneck source $reader $stream" ;;
	slow | hang)
		plant "$fault" reader "$period"
		expect_stage_fault write '.*'
		filter+=,scale=64:48 codec=rawvideo output='-flush_packets 1 -f rawvideo reader'
		echo "mkfifo reader; \"\$programs/peer\" '$planted' reader <reader &"
		;;
	burn)
		percent size 150 300 "$period"
		echo "side=\$(side_that_takes $size '$COSTLY_FILTER')"
		filter+=",scale='\$side:\$side',$COSTLY_FILTER,scale=64:48" truth="bottleneck (cpu|cpu_wait) filter .*"
		;;
	lookahead)
		between size $((fps / 2)) "$fps"
		codec="libx264 -preset veryfast -rc-lookahead $size" truth="latency lookahead encode .*"
		;;
	discards)
		between size 20 40
		echo "film $((size + 1)) $fps 160x120 mpeg4"
		inputs=(-i in.mkv -ss "$size") truth="waste discarded filter .*"
		;;
	seeks)
		between size 20 40
		echo "film $((size + 1)) $fps 160x120 libx264 -preset ultrafast -g 9999"
		inputs=(-ss "$size" -i in.mkv) truth="waste seeks decode .*"
		;;
	probing)
		between size 2500 3500
		echo "broadcast $((LENGTH + 1)) $fps cam0"
		inputs=(-analyzeduration "${size}000" -f mpegts -i cam0) truth="stall probing read .*"
		;;
	esac
	for ((i = 0; i < streams; i++)); do
		[[ ! $fault =~ discards|seeks|probing ]] || break
		echo "feed $LENGTH '$planted' cam$i $period"
		inputs+=(-f yuv4mpegpipe -i "cam$i")
	done
	((streams == 1)) || filter="hstack=inputs=$streams,$filter"
	echo "record_ffmpeg -nostdin -v error -y ${inputs[*]} \\"
	echo "	-filter_complex_threads 1 -filter_complex '$filter' -threads 1 -c:v $codec $output"
}

draw() {
	local state=$((($1 * 2654435761 ^ $1 * $1 * 40503) % 2147483648)) planted='none - 0 0'
	local streams fps period victim

	between fps 0 1
	pick family gstreamer gstreamer gstreamer gstreamer library library ffmpeg
	truth='healthy - .*'
	"draw_$family"
}
