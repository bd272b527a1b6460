"""Runs the tests, set up on first use. Arguments go to pytest."""

import sys

import environment

arguments = ("-m", "pytest", "-n", "auto", *sys.argv[1:])
sys.exit(environment.run(*arguments, extras="[test]", folder=environment.ROOT))
