"""Races acl_codegen against other libraries: `python -m benchmarks --help`."""

import os

# The peers would otherwise report their use over the network when imported.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")
