"""Thin routes: each checks a role, calls a service and shapes the answer."""
