"""Commands, rich views, the console, figures and the report."""
