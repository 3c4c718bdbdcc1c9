"""The methods that every fitted model answers. `Model` inherits them all."""
