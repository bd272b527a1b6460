"""The live loop, its sources of evidence, notices and the journal."""
