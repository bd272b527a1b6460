"""The largest input that is taken. Anything past these is refused before work starts on it."""

TEXT_FILE_BYTES = 8_000_000  # knowledge, rules, scenarios, FCL and .fis
RULES = 10_000
NESTING = 32  # brackets and `not` in one condition
OBSERVATION_CHARACTERS = 2_000
NOTE_CHARACTERS = 2_000
IMAGE_PIXELS = 50_000_000
