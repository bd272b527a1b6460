"""From evidence to advice: the plant's levers and cells, and what may be advised on them."""
