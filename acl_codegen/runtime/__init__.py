"""Everything that touches the host: detection, loading, memory and threads."""
