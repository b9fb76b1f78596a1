"""Costly feature acquisition (Shim et al., 2018): which tests to order, and when to stop."""
