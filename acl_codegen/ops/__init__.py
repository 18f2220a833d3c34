"""Operators: NumPy in, NumPy out."""
