#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The product after it has left the checkout, by the Debian packages and by `make install`. Both
# come from a clone, which is deleted before anything runs. Nothing is installed on this system.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=project.sh
. "$HERE/project.sh"
# shellcheck source=../../tools/guests/guests.sh
. "$ROOT/tools/guests/guests.sh"

MADE=$(mktemp -d)
trap 'rm -rf "$MADE"' EXIT
VERSION=$(make -s -C "$ROOT" print-VERSION)
unset O MAKEFLAGS

# clone: leaves ./checkout, with the changes that are not yet committed too.
clone() {
	local git=(git --git-dir="$PWD/origin.git" --work-tree="$ROOT" -c user.name=test -c user.email=test@localhost)

	git init -q --bare origin.git
	"${git[@]}" add -A
	"${git[@]}" commit -q --no-gpg-sign --no-verify -m snapshot
	git clone -q "file://$PWD/origin.git" checkout
	rm -rf origin.git
}

# The first test that needs them builds them. Without optimisation, that takes half as long.
need_packages() {
	if [[ ! -d $MADE/deb ]]; then
		clone
		documented '^tools/deb\b' | head -n 1 >checkout/build-them
		(cd checkout && DEB_BUILD_OPTIONS='noopt noautodbgsym' sh build-them)
		mv checkout/build/deb "$MADE"
		rm -rf checkout
	fi
	mkdir build
	cp -r "$MADE/deb" build
}

# main_job: prints a script that traces a pipeline and ./app with the stagetrace on its PATH.
main_job() {
	cat <<-'END'
		set -e
		stagetrace record -o gst.stg -- gst-launch-1.0 -q fakesrc num-buffers=25 ! \
			identity name=slow sleep-time=20000 ! fakesink
		stagetrace report --format json gst.stg >gst.json
		stagetrace record -o app.stg -- ./app
		stagetrace report --format json app.stg >app.json
		stagetrace export app.stg -o trace.json
		stagetrace record -o py.stg -- /usr/bin/python3 -c 'import stagetrace
		stagetrace.Stage("shop", "post")(print)(stagetrace.report("app.stg")["lost_events"])'
		stagetrace report --format json py.stg >py.json
	END
}

expect_main_job_done() {
	expect_json gst.json 'overall.completed == 25 and stage("slow").minimum_latency >= 20'
	expect_json app.json '.lost_events == 0 and stage("decode").completed == 360'
	expect_json trace.json '.traceEvents | length > 360'
	expect_json py.json 'stage("post").completed == 1'
}

# run_main_job PREFIX [VARIABLE=VALUE...]: with no privilege, and no other variable.
run_main_job() {
	local user=()

	if ((EUID == 0)); then
		chmod 777 . ..
		user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	fi
	"${user[@]}" env -i HOME="$PWD" PATH="$1/bin:/usr/bin:/bin" "${@:2}" sh -c "$(main_job)"
	expect_main_job_done
}

test_an_install_from_a_clone_does_its_job_under_any_prefix_with_the_clone_gone() {
	local prefix="$PWD/some & any prefix"

	clone
	make -s -j"$(nproc)" -C checkout CFLAGS= PREFIX="$prefix" DESTDIR="$PWD/staged" install >/dev/null
	mv "staged$prefix" "$prefix"
	rm -rf checkout staged
	eval "cc -o app \"\$ROOT/examples/cameras.c\" -pthread \
		$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs stagetrace)"
	run_main_job "$prefix"
}

# expect_python_package PYTHON DIRECTORY: the package there marks stages with no recorder and with one.
expect_python_package() {
	local marks=("$1" -I -B -c "import runpy, sys; sys.path.insert(0, '$2'); sys.argv[1:] = ['plain']
runpy.run_path('$ROOT/selftests/python/marks.py', run_name='__main__')")

	test -f "$2/stagetrace/py.typed" -a -f "$2/stagetrace/_native.pyi"
	"${marks[@]}"
	stagetrace record --force -o python.stg -- "${marks[@]}"
	stagetrace report --format json python.stg >python.json
	expect_json python.json 'stage("post").completed == 11'
}

test_pip_installs_from_a_git_url_and_one_wheel_serves_the_oldest_and_the_newest_python() {
	local oldest newest pip=(-m pip --quiet --no-cache-dir --disable-pip-version-check)

	oldest=$("$ROOT/tools/conda" oldest-python)/bin/python || exit
	newest=$("$ROOT/tools/conda" newest-python)/bin/python || exit
	clone
	"$oldest" "${pip[@]}" install --no-index --target from-git "git+file://$PWD/checkout"
	"$newest" "${pip[@]}" wheel --no-index ./checkout
	rm -rf checkout
	"$oldest" "${pip[@]}" install --no-index --target from-wheel "stagetrace-$VERSION-cp38-abi3-"*.whl
	expect_python_package "$newest" from-git
	expect_python_package "$oldest" from-wheel
}

test_the_unpacked_packages_do_their_job_with_the_clone_gone() {
	local deb libraries

	need_packages
	for deb in build/deb/*.deb; do
		dpkg-deb -x "$deb" root
	done
	libraries=$PWD/root/usr/lib/$(cc -print-multiarch)
	cc -o app "$ROOT/examples/cameras.c" -Iroot/usr/include -L"$libraries" -lstagetrace -pthread
	run_main_job "$PWD/root/usr" LD_LIBRARY_PATH="$libraries"
	expect_python_package /usr/bin/python3 root/usr/lib/python3/dist-packages
}

test_lintian_finds_no_error_and_no_warning_in_packages_of_this_version() {
	need_packages
	expect_equal "$(dpkg-deb -f build/deb/stagetrace_*.deb Version)" "$VERSION"
	expect_match "$ROOT/CHANGELOG.md" "^## $VERSION\$"
	lintian --fail-on error,warning build/deb/*.changes
}

# Debian's headers are unpacked for the guest of this architecture, and DKMS is shown that kernel.
add_kernel() {
	local release

	"$ROOT/tools/guests/fetch" "$(uname -m | sed s/aarch64/arm64/)"
	guest_describe "$(uname -m | sed s/aarch64/arm64/)"
	release=$(basename "$(readlink "$kernel/build")")
	release=${release#linux-headers-}
	cp -al "$kernel/usr" headers 2>/dev/null || cp -a "$kernel/usr" headers
	cat <<-END
		release=$release
		mkdir -p '$kernel' /lib/modules/$release
		mount --bind headers '$kernel/usr' --mkdir
		ln -s '$kernel/usr/src/linux-headers-$release' /lib/modules/$release/build
		touch /boot/vmlinuz-$release
	END
}

test_apt_installs_the_packages_dkms_builds_the_module_and_a_purge_leaves_nothing() {
	need_sandbox
	need_packages
	cp "$ROOT"/{examples/cameras.c,kmod/edu.c} .
	main_job >main-job
	cat >steps <<-END
		$(add_kernel)
		sudo() { "\$@"; }
		echo 'APT::Get::Assume-Yes true;' >/etc/apt/apt.conf.d/yes
		# A container's image may tell dpkg to leave man pages out.
		rm -f /etc/dpkg/dpkg.cfg.d/docker*
		list() { find /etc /usr/bin /usr/include /usr/lib/* /usr/share/* /usr/src /var/lib/dkms /lib/modules/*/updates \
			-maxdepth 3 -name '*stagetrace*' 2>/dev/null || true; }
		list >before
		$(documented 'apt install .*build/deb' | head -n 1)

		stagetrace run -- /usr/bin/python3 -c "import stagetrace"
		/usr/bin/python3 -c "import stagetrace"
		cc -o app cameras.c \$(pkg-config --cflags --libs stagetrace) -pthread
		readelf -d app >app.dynamic
		chmod 777 .
		setpriv --reuid 65534 --regid 65534 --clear-groups env HOME=/tmp sh main-job
		gst-inspect-1.0 stagetrace
		man -w 1 stagetrace && man -w 5 stagetrace-config && man -w 3 stagetrace_begin
		stagetrace record --config /etc/stagetrace/config.json --print-config
		systemd-analyze verify stagetrace.service
		systemctl is-enabled stagetrace >enabled || true
		getent group stagetrace
		# systemd would refuse to start a dynamic user that has the name of a group.
		user=\$(sed -n 's/^User=//p' /lib/systemd/system/stagetrace.service)
		if getent group "\${user:-stagetrace}"; then exit 1; fi
		test -f /lib/udev/rules.d/60-stagetrace.rules

		modprobe --set-version \$release --show-depends stagetrace_sim >modules
		modinfo -k \$release -F vermagic stagetrace | grep "^\$release "
		mkdir driver && mv edu.c driver
		printf 'obj-m := edu.o\nccflags-y := -I/usr/src/stagetrace-$VERSION/include\n' >driver/Kbuild
		make -C /lib/modules/\$release/build M=/mnt/driver CONFIG_DEBUG_INFO_BTF_MODULES= \
			KBUILD_EXTRA_SYMBOLS=/var/lib/dkms/stagetrace/kernel-\$release-\$(uname -m)/module/Module.symvers
		modinfo -F depends driver/edu.ko >depends

		apt-get purge '*stagetrace*'
		list >after
	END
	"$SANDBOX" bash -ex steps
	expect_main_job_done
	expect_no_match app.dynamic 'R(UN)?PATH'
	expect_equal "$(cat enabled depends | xargs)" 'disabled stagetrace'
	expect_equal "$(grep -o 'updates/dkms/[a-z_]*' modules | xargs)" \
		'updates/dkms/stagetrace updates/dkms/stagetrace_sim'
	diff before after
}

only_for_release test_an_install_from_a_clone_does_its_job_under_any_prefix_with_the_clone_gone
tap_main "$@"
