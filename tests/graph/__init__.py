from tests.support import require_modules

require_modules("onnx", "onnxruntime")
