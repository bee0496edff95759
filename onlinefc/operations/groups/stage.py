"""The last stage of a run: the total of each group, stored as a series' forecast is."""

from collections.abc import Mapping

from onlinefc.forecasting import Outlook
from onlinefc.operations.groups.membership import note_members
from onlinefc.operations.groups.roster import Roster
from onlinefc.operations.messages import Messages
from onlinefc.operations.running.order import Done, Order
from onlinefc.operations.running.stored_forecaster import forecaster_named
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.forecasts import Archive, Forecast, common_zone
from onlinefc.operations.store.series import Ledger
from onlinefc.timebase import as_time


def issue_groups(database: Database, order: Order, roster: Roster, done: Done) -> None:
    """Add the groups to what is done."""
    messages, levels = Messages(), list(order.quantiles.values())

    def reissue(name: str, issued: int) -> Outlook:
        return forecaster_named(database, name).outlook(as_time(issued), draw=order.draw)

    with database.transaction(write=False):
        totals = done.tally.totals(roster, levels, reissue, messages)
    forecasts = {group: Forecast.of(total, order.quantiles) for group, total in totals.items()}
    with database.transaction():
        _store(database, roster, forecasts, dict(messages.errors), common_zone(list(done.zones)))
    done.messages.errors += messages.errors
    done.messages.warnings += messages.warnings
    for group, total in totals.items():
        done.show(order, group, forecasts[group], total)


def _store(
    database: Database,
    roster: Roster,
    forecasts: Mapping[str, Forecast],
    errors: Mapping[str, str],
    zone: str,
) -> None:
    ledger = Ledger(database)
    for group in sorted(roster.members.keys() - ledger.groups().keys()):
        ledger.add(group, zone, is_group=True)
    entries, progress, totals = ledger.groups(), [], {}
    for group, members in roster.members.items():
        entry, forecast = entries[group], forecasts.get(group)
        new = entry._replace(error=errors.get(group))
        if forecast and (entry.issued is None or forecast.issued >= entry.issued):
            new = new._replace(issued=forecast.issued)
            totals[entry.id] = members, forecast.issued
        if new != entry:
            progress.append(new)
    ledger.set_progress(progress)
    note_members(database, totals)
    Archive(database).add((entries[group], forecast) for group, forecast in forecasts.items())
