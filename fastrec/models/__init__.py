"""The models: one file each, on a base class that owns ids, filters, top-N and saving."""
