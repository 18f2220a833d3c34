"""The exceptions that users see."""


class Error(Exception):
    """Base of every error that this package raises."""


class ArgumentError(Error, ValueError):
    """A shape, option or value is wrong."""


class DtypeError(Error, TypeError):
    """An argument has the wrong type or element type."""


class ToolchainError(Error):
    """A kernel could not be compiled, cached or loaded."""


class OutOfMemoryError(Error, MemoryError):
    """A buffer does not fit in memory."""


class DeviceError(Error):
    """OpenCL is missing, or a device failed."""
