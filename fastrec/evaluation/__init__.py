"""Protocols, metrics, significance and tuning."""
