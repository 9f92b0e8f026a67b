"""Getting started with an unknown file: what it holds, and a configuration that runs on it."""

from heppr.starter.describe import describe_file
from heppr.starter.propose import propose_config

__all__ = ["describe_file", "propose_config"]
