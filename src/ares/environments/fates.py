from ares.environments.observed import DenialCheck as Fates

__all__ = ["Fates"]
