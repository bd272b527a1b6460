"""Runs the tests, set up on first use. Arguments go to pytest."""

import os
import sys

import environment

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already use every core
arguments = ("-m", "pytest", "-n", "auto", *sys.argv[1:])
sys.exit(environment.run(*arguments, extras="[test]", folder=environment.ROOT))
