"""One configuration class per kernel family, and its plan for a target."""
