"""The largest input that is taken. Anything past these is refused before work starts on it."""

TEXT_FILE_BYTES = 8_000_000  # knowledge, rules, scenarios, FCL and .fis
RULES = 10_000
NESTING = 32  # brackets and `not` in one condition
OBSERVATION_CHARACTERS = 2_000
NOTE_CHARACTERS = 2_000
IMAGE_PIXELS = 50_000_000
IMAGE_FILE_BYTES = 400_000_000
TABLE_CELLS = 10_000_000  # in a table that is held whole; replay takes a CSV of any length
TABLE_COLUMNS = 5_000
TABLE_LINE_CHARACTERS = 1_000_000
WORKBOOK_CELLS = 20_000_000  # in one sheet
WORKBOOK_BYTES = 1_000_000_000  # unpacked
REPLAY_CELLS = 1_000  # names in a table's column of cells
REPLAY_TEXTS = 200_000  # different observations, modes and ores in one replay
IMPORTED_VARIABLES = 1_000  # inputs and outputs, in FCL and .fis
IMPORTED_SETS = 500  # of one variable, in FCL and .fis
EXAMPLES = 20_000  # that one network is trained or scored on
FROTH_TYPES = 50  # in labelled data
NETWORK_INPUTS = 200  # columns of labelled data
