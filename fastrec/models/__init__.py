"""The models: one file each, on a small base class, and how they are saved."""
