# SPDX-License-Identifier: MIT
"""Stand-ins for the Python bindings that no registry has, and a program that uses each.

They have the names and the parameters of the vendors' own. A model takes 5 ms.
"""

import ctypes
import os
import sys
import threading

STAND_INS = {
    "tflite_runtime/interpreter.py": """
class Interpreter:
    def __init__(self, model_path=None, model_content=None): pass
    def invoke(self): work()
""",
    "rknnlite/api/__init__.py": """
class RKNNLite:
    def load_rknn(self, path): return 0
    def init_runtime(self, target=None, core_mask=0): return 0
    def inference(self, inputs, data_format=None): return [work()]
""",
    "tensorrt/__init__.py": """
class IExecutionContext:
    def execute_v2(self, bindings): return work() is None
    def execute_async_v3(self, stream_handle): return True
class ICudaEngine:
    def create_execution_context(self): return IExecutionContext()
class Runtime:
    def deserialize_cuda_engine(self, serialized_engine): return ICudaEngine()
""",
    "hailo_platform/pyhailort/pyhailort.py": """
class Completion:
    exception = None
class ConfiguredInferModel:
    def run_async(self, bindings, callback=None):
        job = Thread(target=lambda: (work(), callback and callback(completion_info=Completion())))
        job.start()
        return job
    def run(self, bindings, timeout): self.run_async(bindings).join()
class InferModel:
    def configure(self): return ConfiguredInferModel()
class VDevice:
    def create_infer_model(self, hef_source, name=""): return InferModel()
""",
    "ai_edge_litert/__init__.py": "__version__ = '99.0'",
    "ai_edge_litert/interpreter.py": "class Interpreter:\n    def run_somehow(self): pass",
}
COMMON = "from threading import Thread\nfrom time import sleep\ndef work(): sleep(0.005)\n"


def main():
    for path, text in STAND_INS.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write(COMMON + text)
    sys.path.insert(0, os.getcwd())

    import ai_edge_litert.interpreter  # noqa: F401
    import tensorrt
    from hailo_platform.pyhailort.pyhailort import VDevice
    from rknnlite.api import RKNNLite
    from tflite_runtime.interpreter import Interpreter

    lite = Interpreter(model_path="models/a.tflite")
    rknn = RKNNLite()
    assert rknn.load_rknn("b.rknn") == 0 and rknn.init_runtime() == 0
    hailo = VDevice().create_infer_model("c.hef").configure()
    engines = [tensorrt.Runtime().deserialize_cuda_engine(b"plan") for _ in range(3)]
    waited, queued, synced = (engine.create_execution_context() for engine in engines)
    cuda = ctypes.CDLL("./libcudart.so")
    done = threading.Semaphore(0)
    for _ in range(5):
        lite.invoke()
        rknn.inference(inputs=[])
        hailo.run([], 1000)
        hailo.run_async([], lambda completion_info: done.release())
        done.acquire()
        assert waited.execute_v2([]) and queued.execute_async_v3(stream_handle=7)
        assert synced.execute_async_v3(8)
        cuda.cudaStreamSynchronize(8)


main()
