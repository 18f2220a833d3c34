"""ONNX networks: model -> graph -> passes -> kernel calls in one arena -> a C driver."""
