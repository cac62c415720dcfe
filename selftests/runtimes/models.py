# SPDX-License-Identifier: MIT
"""models.py NAME...: write small models, of the kind that each name's suffix says."""

import pickle
import sys
import zipfile

import onnx_model

SCRIPT = """class Twice(Module):
  __parameters__ = []
  __buffers__ = []
  def forward(self: __torch__.Twice, value: int) -> int:
    if torch.lt(value, 0):
      ops.prim.RaiseException("negative")
    return torch.mul(value, 2)
"""


def write_torchscript(path):
    """As torch.jit.save() would, which takes seconds to import."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model/version", "3\n")
        archive.writestr("model/code/__torch__.py", SCRIPT)
        archive.writestr("model/constants.pkl", pickle.dumps((), 2))
        archive.writestr("model/data.pkl", b"\x80\x02c__torch__\nTwice\n)\x81}b.")


for name in sys.argv[1:]:
    if name.endswith(".pt"):
        write_torchscript(name)
    else:
        onnx_model.write(name, sides=(32, 32))
