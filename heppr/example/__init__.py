"""The example: simulated ROOT files, and configurations that run on them."""

from heppr.example.write import write_example

__all__ = ["write_example"]
