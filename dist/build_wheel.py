# SPDX-License-Identifier: MIT
"""pip's way to build the Python package (PEP 517).

The Makefile builds the package, and this only packs it. So pip fetches nothing, and needs only
make and a C compiler. One wheel serves CPython 3.8 and every later version.
"""

import base64
import hashlib
import io
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

METADATA = """\
Metadata-Version: 2.1
Name: stagetrace
Version: {version}
Summary: Mark the stages of a video or inference pipeline for stagetrace, and read its reports
License: MIT
Classifier: Operating System :: POSIX :: Linux
Classifier: Programming Language :: Python :: Implementation :: CPython
Classifier: Typing :: Typed
Requires-Python: >=3.8
"""

WHEEL = """\
Wheel-Version: 1.0
Generator: stagetrace
Root-Is-Purelib: false
Tag: {tag}
"""

# All that the Makefile reads on its way to the package.
SOURCES = ["LICENSES", "Makefile", "bpf", "dist", "features.mk", "include", "kmod"]
SOURCES += ["pyproject.toml", "selftests", "tools", "user"]


def make(*arguments):
    command = ["make", "--silent", "--no-print-directory", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def package_files():
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch, "site")
        # With no optional parts, it does not look for their libraries.
        make("-j4", f"O={scratch}/o", f"PYTHONDIR={site}", "DESTDIR=", "PARTS=", "install-python")
        paths = sorted(path for path in site.rglob("*") if path.is_file())
        return {str(path.relative_to(site)): path.read_bytes() for path in paths}


def record_line(name, data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    if sys.implementation.name != "cpython" or "t" in sys.abiflags:
        raise SystemExit("stagetrace needs a CPython that has the GIL")
    version = make("print-VERSION")
    tag = "cp38-abi3-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
    info = f"stagetrace-{version}.dist-info"
    files = package_files()
    files[f"{info}/METADATA"] = METADATA.format(version=version).encode()
    files[f"{info}/WHEEL"] = WHEEL.format(tag=tag).encode()
    files[f"{info}/LICENSE"] = Path("LICENSES/MIT.txt").read_bytes()
    record = "".join(record_line(*each) for each in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()

    name = f"stagetrace-{version}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, data in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = 0o100644 << 16
            wheel.writestr(member, data, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory, config_settings=None):
    version = make("print-VERSION")
    top = f"stagetrace-{version}"
    metadata = METADATA.format(version=version).encode()
    with tarfile.open(Path(sdist_directory, f"{top}.tar.gz"), "w:gz") as archive:
        for source in SOURCES:
            archive.add(source, f"{top}/{source}")
        member = tarfile.TarInfo(f"{top}/PKG-INFO")
        member.size = len(metadata)
        archive.addfile(member, io.BytesIO(metadata))
    return f"{top}.tar.gz"
