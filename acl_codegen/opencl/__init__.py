"""Matrix multiplication on OpenCL devices. Emitting its source does not need pyopencl."""
