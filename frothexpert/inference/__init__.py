"""The rule language, its checks, the experta engine, and explanations."""
