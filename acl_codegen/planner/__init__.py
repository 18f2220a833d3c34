"""Turns a layer and a shape into a kernel call, without a compiler or a clock."""
