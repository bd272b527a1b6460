"""`python scripts/run.py …` is `frothexpert …`, set up on first use."""

import sys

import environment

sys.exit(environment.run("-m", "frothexpert", *sys.argv[1:]))
