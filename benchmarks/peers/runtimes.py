"""Loads ONNX models, from a path or from bytes, importing nothing but the runtime asked for."""


def onnxruntime_session(model, threads, optimised_path=""):
    import onnxruntime as ort

    ort.disable_telemetry_events()
    ort.set_default_logger_severity(3)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.optimized_model_filepath = str(optimised_path)
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def openvino_request(model, threads):
    from openvino import Core

    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # it might choose bfloat16
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,  # it would pin the thread that everyone else runs on
    }
    core = Core()
    return core.compile_model(core.read_model(model), "CPU", settings).create_infer_request()


def network(name, path, threads, target=None):
    """A function from the model's input to its output."""
    if name == "onnxruntime":
        session = onnxruntime_session(path, threads)
        return lambda x: session.run(None, {"x": x})[0]
    if name == "openvino":
        request = openvino_request(path, threads)
        return lambda x: request.infer(x, share_inputs=True, share_outputs=True)[0]
    from acl_codegen import load_onnx

    return load_onnx(path, target=target, threads=threads)
