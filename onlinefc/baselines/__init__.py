"""What a building would have used: signatures, savings, lasting changes and alerts."""

from onlinefc.baselines.avoided_energy import Savings, savings
from onlinefc.baselines.energy_signature import Signature, signature
from onlinefc.baselines.lasting_changes import changes

__all__ = ["Savings", "Signature", "changes", "savings", "signature"]
