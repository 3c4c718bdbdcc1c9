"""An evaluation as one page in plain words, for a reader who is no data scientist."""
