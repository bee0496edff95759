"""What a building would have used: signatures, savings, lasting changes and alerts."""

from onlinefc.baselines.avoided_energy import Savings, savings
from onlinefc.baselines.bill_files import read_bills
from onlinefc.baselines.bills import Bills
from onlinefc.baselines.daily_alerts import alerts
from onlinefc.baselines.energy_signature import Signature, signature
from onlinefc.baselines.lasting_changes import changes
from onlinefc.baselines.weather import Weather, as_weather

__all__ = [
    "Bills",
    "Savings",
    "Signature",
    "Weather",
    "alerts",
    "as_weather",
    "changes",
    "read_bills",
    "savings",
    "signature",
]
