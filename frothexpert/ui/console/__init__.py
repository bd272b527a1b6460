"""The operator's console. Panels hold what is shown and what keys do; Textual hosts them."""
