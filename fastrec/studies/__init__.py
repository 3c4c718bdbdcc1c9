"""The papers' experiments on Ta-Feng, each beside its published table."""
