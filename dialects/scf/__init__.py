"""Structured control flow that no role describes: parallel loops, and regions that just run."""
