"""Ahead-of-time output: folders of C that need no Python and no runtime."""
