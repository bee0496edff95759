"""What a building would have used: signatures, savings, lasting changes and alerts."""

from onlinefc.baselines.energy_signature import Signature, signature

__all__ = ["Signature", "signature"]
