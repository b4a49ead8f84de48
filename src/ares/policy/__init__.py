"""What a tool may do. `load_policy` enforces a policy in your own agent's loop."""

from ares.policy.files import load_policy

__all__ = ["load_policy"]
